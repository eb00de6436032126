// Which files are read, as what, and which are stopped.
#include "unit/import_input.h"

TEST(shopify_is_read_without_its_image_rows_and_other_markets) {
    const char *file =
        "Handle,Title,Published,Variant SKU,Variant Grams,Variant Price,Variant Compare At Price,"
        "Variant Barcode,Cost per item,Price / International,Status\n"
        "cap,Cap,FALSE,C1,15,20.00,25.00,401,9.00,22.00,active\ncap,,,,,,,,,,\n"
        "pin,Pin,TRUE,,2,3.00,,402,1.00,,active\nbag,Bag,TRUE,B1,300,40.00,,403,,,draft\n";
    reads(file, NULL, "B1 40.00|C1 25.00 20.00//");
    expect_contains(read_file(file, NULL).findings, "line 3: skipped for having no price");
    expect_contains(read_file(file, NULL).findings, "line 4: skipped for having no id");
    assert_int_equal(read_file(file, NULL).without_id, 1);
    stops("Handle,Variant SKU,Variant Price\ncap,,5\n", NULL, "--id-column");
}

TEST(woocommerce_is_read_in_three_languages) {
    for (const char *const *header = LIST(
             "ID,SKU,Published,Sold individually?,Date sale price starts,Date sale price ends,Sale "
             "price,Regular price",
             "ID,Artikelnummer,Veröffentlicht,Nur einzeln verkaufen?,\"Datum, an dem Angebotspreis beginnt\","
             "\"Datum, an dem Angebotspreis endet\",Angebotspreis,Regulärer Preis",
             "ID,SKU,已发布,单独出售？,促销开始日期,促销截止日期,促销价格,常规售价");
         *header; header++)
        reads(fmt("%s\n7,a,1,0,2031-05-01,2031-05-02,8,9\n8,b,0,0,,,4,5\n", *header), UTC,
              "a 9.00 8.00/2031-05-01T00:00/2031-05-03T00:00|b 5.00 4.00//");
}

TEST(the_exports_of_other_shop_systems_are_read) {
    static const char *const cases[][2] = {
        {"sku,weight,product_online,price,special_price,special_price_from_date,special_price_to_date,"
         "created_at,"
         "new_to_date,map_price,msrp_price,use_config_min_sale_qty\n"
         "a,7,1,9.000000,8.000000,5/1/31,2031-05-20 00:00:00,\"1/20/21, 3:04 PM\",1/1/60,7,12,0\n"
         "b,1,1,5,4,5/21/31,,,,,,1\n",
         "a 9.00 8.00/2031-05-01T00:00/2031-05-21T00:00|b 5.00 4.00/2031-05-21T00:00/"},
        {"Product ID;Active (0/1);Price tax excluded;Tax rules ID;Wholesale price;On sale (0/1);Discount "
         "amount;"
         "Discount to (yyyy-mm-dd);Ecotax;Unit price;Product available date;Show price (0 = No, 1 = Yes)\n"
         "3;1;30.00;1;12;1;0;2015-01-01;0.50;6.00;2090-01-01;1\n4;0;9.00;1;;0;;;;;;0\n",
         "3 30.00|4 9.00"},
        {"id;product_number;active;stock;price_net;price_gross;purchase_prices_net;tax_rate\nf0;a;1;3;10;11."
         "9;6;19\n",
         "a 11.90"},
        {"External ID,Internal Reference,Barcode,Sales Price,Cost,Can be Sold\nx.1,a,401,9.00,6.00,True\n",
         "a 9.00"},
        {"default_code,list_price,standard_price,sale_ok\na,9.0,6.0,True\n", "a 9.00"},
        {"handleId,fieldType,sku,price,surcharge,visible,discountMode,discountValue,cost\n"
         "h,Product,a,9.0,,true,PERCENT,0.0,4\n",
         "a 9.00"},
        {"Product ID [Non Editable],SKU,Price,Sale Price,On Sale,Visible\nf,a,9.00,0.00,No,Yes\n"
         "g,b,9.00,7.00,No,Yes\nh,c,9.00,7.00,Yes,No\n",
         "a 9.00|b 9.00|c 9.00 7.00//"},
        {"Token,Variation Name,SKU,Price,Online Sale Price,Sellable,Default Unit Cost,Price Pier,Tax - VAT "
         "(7%)\n"
         "T,Regular,a,9.00,8.00,N,4.00,9.50,Y\n",
         "a 9.00 8.00//"},
        {"item-name\tseller-sku\tprice\tquantity\topen-date\tproduct-id\tBusiness Price\n"
         "\"Big\" pot\ta\t9.00\t4\t2020-01-01 09:00:00 PST\tB01\t8.50\n",
         "a 9.00"},
        {"TemplateType=Home\tVersion=1\t\nSeller SKU\tStandard "
         "Price\tType\nitem_sku\tstandard_price\tfeed_product_type\n"
         "a\t9.00\tpot\n",
         "a 9.00"},
        {"id\timage_link\tprice\tsale_price\tsale_price_effective_date\texpiration_date\tunit_pricing_"
         "measure\n"
         "a\tx\t9.00 EUR\t8.00 EUR\t2031-05-01T00:00Z/2031-05-02T00:00Z\t2090-01-01\t750 ml\n",
         "a 9.00 8.00/2031-05-01T00:00/2031-05-02T00:00"},
        {"货号,现价,原价,成本价,库存\na,8,9,5,7\n", "a 9.00 8.00//"},
        {"Art.-Nr.;EAN;VK;EK;UVP;Aktionspreis;Gültig ab;Gültig "
         "bis\na;401;9,00;5,00;12,00;8,00;1.5.31;31.12.9999\n",
         "a 9.00 8.00/2031-05-01T00:00/"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        reads(cases[i][0], UTC, cases[i][1]);
}

TEST(ordinary_columns_do_not_stop_an_import) {
    static const char *const cases[][3] = {
        {"Weight", "8.50", ""},
        {"Stock", "1", "100"},
        {"Cost price", "6.00", ""},
        {"RRP", "12.00", "30.00"},
        {"List price", "12.00", ""},
        {"VAT", "19%", "0%"},
        {"Active", "yes", "no"},
        {"created_at", "2020-01-01", ""},
        {"Best before", "2090-01-01", ""},
        {"Valid from", "2020-01-01", ""},
        {"Valid to", "9999-12-31", "2090-01-01"},
        {"Discount", "0", "0%"},
        {"Price unit", "1.0", "Stk"},
        {"Price (USD)", "11.00", "22.00"},
        {"Price group", "3", "4"},
        {"Paino", "0.25", ""},
        {"Ostohinta2", "6.00", "12.00"},
        {"Varasto", "7", "250"},
        {"ALV", "24%", "14%"},
        {"Luotu", "3.4.2019", "5.6.2020"},
        {"Valuutta", "EUR", "EUR"},
        {"Items per box", "6", "12"},
        {"Zolltarifnummer", "69120021", ""},
        {"is_markdown", "1", ""},
        {"Discount allowed", "1", "0"},
        {"Special features", "5", "waterproof"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        reads(fmt("sku,price,%s\na,10,%s\nb,20,%s\n", cases[i][0], cases[i][1], cases[i][2]), NULL,
              "a 10.00|b 20.00");
}

TEST(a_column_that_could_change_the_charge_stops_the_import_until_it_is_ignored) {
    static const char *const cases[][4] = {
        {"Member price", "9", "18", "--price-column 'Member price'"},
        {"到手价", "9", "18", "--sale-price-column '到手价'"},
        {"Tarjous", "7.50", "", "--sale-price-column 'Tarjous'"},
        {"Rabatt %", "", "15", "line 3: the column \"Rabatt %\" is not read, and holds a discount"},
        {"Alennus", "15%", "", "a discount"},
        {"PE", "1", "100.00", "--where 'PE'=1"},
        {"New price date", "2090-01-01", "", "dates in the future"},
        {"Unit", "per 100", "", "a price unit"},
        {"Yksikkö", "1", "1000", "a price unit"},
        {"Voimassa", "2020-01-01", "1.7.2090",
         "line 3: the column \"Voimassa\" is not read, and holds dates in the future"},
        {"Active from", "", "70000", "dates in the future"},
        {"Valid until", "2020-01-01", "", "have passed"},
        {"Price approved", "yes", "no", "a switch"},
        {"Valuutta", "EUR", "SEK", "--currency-column 'Valuutta'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *file = fmt("sku,price,%s\na,10,%s\nb,20,%s\n", cases[i][0], cases[i][1], cases[i][2]);
        stops(file, SKIP, cases[i][3]);
        reads(file, LIST(fmt("ignore-column=%s", cases[i][0])), "a 10.00|b 20.00");
    }
}

TEST(each_flag_that_a_stop_names_leads_on_in_an_unknown_language) {
    const char *file = "Tuote;Hinta;Tarjoushinta;Alkaa;Päättyy;Käytössä;Julkaistu\n"
                       "a;10;8;1.5.2021;2.5.2021;kyllä;0\nb;20;15;;;ei;1\nc;30;;;;ei;1\n";
    const char *flags[8] = {"id-column=Tuote", "price-column=Hinta", "timezone=UTC"};
    static const char *const steps[][2] = {{"sale-price-column", "Tarjoushinta"},
                                           {"sale-start-column", "Alkaa"},
                                           {"sale-end-column", "Päättyy"},
                                           {"sale-switch-column", "Käytössä"}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        stops(file, flags, fmt("--%s '%s'", steps[i][0], steps[i][1]));
        flags[3 + i] = fmt("%s=%s", steps[i][0], steps[i][1]);
    }
    reads(file, flags, "a 10.00 8.00/2021-05-01T00:00/2021-05-03T00:00|b 20.00|c 30.00");
}

TEST(a_flag_of_a_known_shop_is_not_taken_for_a_switch) {
    reads("sku,store_view_code,price,special_price,vegan\na,,5,4,1\nb,,5,4,0\n", NULL,
          "a 5.00 4.00//|b 5.00 4.00//");
}

TEST(an_article_number_is_preferred_to_a_barcode) {
    reads("Barcode,Reference,Price\n401,a,5\n", NULL, "a 5.00");
    stops("EAN,Codice articolo,Prezzo\n401,a,5\n", NULL, "\"EAN\" or \"Codice articolo\"");
    reads("EAN,Name,Price\n401,a,5\n", NULL, "401 5.00");
}

TEST(a_stray_quote_never_swallows_rows) {
    reads("sku,name,price\na,\"Red\" pot,1\nb,pan,2\nc,lid 9\",3\n", NULL, "a 1.00|b 2.00|c 3.00");
    stops("sku,name,price\na,\"Red pot,1\nb,pan,2\nc,lid 9\",3\n", SKIP, "line 2: a cell opens a quote");
    stops("sku,price,name\na,1,\"Red pot\nc,3,lid 9\"\n", SKIP, "line 2: a cell opens a quote");
    stops("sku,name,price\n\"a,\"pot\",1\n", NULL, "stray quote");
    stops("sku,name,note,price\na,\"Red,,1\nb,pan,\",x\",2\n", SKIP, "line 2: a cell opens a quote");
    reads("sku,name,price\na,\"Red, big\nand, round\",1\n", NULL, "a 1.00");
}

TEST(shifted_and_cut_off_rows_are_never_read) {
    for (const char *const *file =
             LIST("sku,price,name\na,5.00,x\nb,7", "sku,name,price\na,x,5.00\nb,y,7",
                  "sku,price,note\nb,7,50,\na,5,x\n", "sku,name,price,note\na,x,5,\nb,Set of, 6,70,\n",
                  "name,sku,price\nx,a,5\nx,b,7\ny,z,b,7\n");
         *file; file++) {
        stops(*file, NULL, "line ");
        reads(*file, SKIP, "a 5.00");
    }
    reads("sku,name,price\na,x,5.00,\nb,y,7.00,", NULL, "a 5.00|b 7.00");
}

TEST(a_product_with_a_bad_row_is_skipped_whole) {
    struct result result = read_file("sku,price,sale price\na,5,4\na,5,x\nb,1,\nb,2,\nc,3,\nd,,\n",
                                     LIST("skip-bad-rows", "delete-missing"));
    expect_text(result.products, "c 3.00");
    for (int line = 2; line <= 5; line++)
        expect_contains(result.findings, fmt("line %d: ", line));
    assert_int_equal(result.bad, 4);
    assert_int_equal(result.left_out, 3);
    expect(!result.lost_ids);
    expect(read_file("name,sku,price\nx,a,1\ny\n", SKIP).lost_ids);
}

TEST(only_an_export_has_versions_and_several_currencies) {
    reads("product_id,regular_price,currency,version\na,1,USD,7\nb,2,EUR,\n", NULL, "a 1.00 v7|b 2.00");
    reads("sku,price,version\na,1,7\n", NULL, "a 1.00");
    stops("sku,price,currency\na,1,USD\n", NULL, "the list says EUR");
}

TEST(flags_settle_zero_sales_and_files_with_no_header) {
    const char *file = "sku,price,sale price\na,5,0\nb,5,4\n";
    stops(file, NULL, "--zero-sale none");
    reads(file, LIST("zero-sale=none"), "a 5.00|b 5.00 4.00//");
    reads(file, LIST("zero-sale=free"), "a 5.00 0.00//|b 5.00 4.00//");
    stops("a;1,50\nb;2,50\n", NULL, "--no-header");
    reads("a;1,50\nb;2,50\n", LIST("no-header", "id-column=1", "price-column=2"), "a 1.50|b 2.50");
}

TEST(a_file_may_hold_only_sales) {
    reads("sku,sale price\na,4\n", NULL, "a 4.00//");
    stops("sku,Hinta,sale price\na,5,4\n", NULL, "--price-column 'Hinta'");
}

TEST(other_dates_settle_the_day_and_the_month) {
    const char *file = "sku,price,sale price,sale start\na,5,4,02/03/2031\n";
    stops(file, UTC, "--date-order");
    reads(fmt("%sb,5,4,13/03/31\n", file), UTC,
          "a 5.00 4.00/2031-03-02T00:00/|b 5.00 4.00/2031-03-13T00:00/");
    stops(fmt("%sb,5,4,13/03/31\nc,5,4,03/13/31\n", file), UTC, "--date-order");
}

TEST(products_come_in_the_order_of_their_ids) {
    reads("sku,price\np-é,1\np-123456789b,2\np-,3\np-123456789a,4\np-z,5\np-,3\n", NULL,
          "p- 3.00|p-123456789a 4.00|p-123456789b 2.00|p-z 5.00|p-é 1.00");
}

TEST(a_character_may_cross_a_block_but_not_the_end_of_the_file) {
    const char *rows = repeated("\xb2\xe8,10\n\xb1\xad,5\n", 5000);
    reads(fmt("sku,price\n%s", rows), LIST("encoding=GB18030"), "杯 5.00|茶 10.00");
    stops(fmt("sku,price\n%s\xb2", rows), LIST("encoding=GB18030"), "--encoding");
    stops("\xb2", LIST("encoding=GB18030"), "--encoding");
}

TEST(a_time_zone_is_never_a_path) {
    for (const char *const *zone = LIST("/usr/share/zoneinfo/UTC", "Europe/../UTC", ":UTC", "UTC+8"); *zone;
         zone++)
        stops("sku,price\na,1\n", LIST(fmt("timezone=%s", *zone)), "is not a zone");
}

TEST(rows_past_the_limits_are_refused_and_long_files_are_not) {
    stops(fmt("sku,price\na,1%s\n", repeated(",", SHEET_MOST_CELLS)), NULL, "16,384 cells");
    stops(fmt("sku,price,name\na,1,%s", repeated("12345678", SHEET_LONGEST_ROW / 2)), NULL, "4 MiB");
    const char *row = fmt("a,\"%s\",1\r\n", repeated("1234567\n", SHEET_LONGEST_ROW / 20));
    reads(fmt("sku,name,price\r\n%sb,,2\r\n", repeated(row, 9)), NULL, "a 1.00|b 2.00");
}
