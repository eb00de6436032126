#include "integration/import.h"

TEST(one_table_is_read_however_it_was_saved) {
    struct desk desk = desk_start();
    const char *const *files = LIST(
        "sku,price,currency\n007,1299.90,EUR\né,5,eur\n",
        "\ufeffSKU;Name;Preis\r\n007;\"two\r\nlines\";1.299,90 €\r\n;;\r\n\r\né;5\" disk;5,- €\r\n",
        "Price list, January\n\nProduct ID\tPrice (EUR)\tNote\n007\t1,299.90\t\xff\xfe\né\t5\t",
        "sep=;\rid;price_eur;\r=\"007\";1 299,9;\r é ;5;\r",
        "\"Item No.\",\"Unit Price\"\n\"007\",\"EUR 1,299.90\",\n\"é\",\"5 EUR\",\n\"é\",\"5.00 EUR\"\n");
    for (; *files; files++) {
        struct outcome done = import(desk, 0, *files, NULL);
        expect_text(stored(desk), "007 1299.9000 EUR|é 5.0000 EUR");
        run(desk, 0, LIST("revert", batch_of(done)));
        expect_text(stored(desk), "");
    }
}

TEST(it_says_which_columns_it_chose_and_asks_when_two_would_do) {
    struct desk desk = desk_start();
    const char *csv = "ID,SKU,Variant Price EUR,Variant Price USD\n1,hat,10,12\n";
    struct outcome asked = import(desk, 1, csv, NULL);
    expect_contains(asked.err, "\"ID\" or \"SKU\"; choose with --id-column");
    expect_contains(asked.err, "--price-column");
    expect_contains(import(desk, 0, csv, LIST("--id-column=sku", "--currency=usd")).err,
                    "\"SKU\" as the id, \"Variant Price USD\" as the price");
    expect_text(stored(desk), "hat 12.0000 USD");
    expect_contains(import(desk, 1, csv, LIST("--id-column=Code")).err, "no column \"Code\"");
    expect_contains(import(desk, 1, "a;b\n1;2\n", NULL).err, "are \"a\", \"b\"");
    import(desk, 0, "a;b\n1;2\n", LIST("--id-column=a", "--price-column=B"));
    expect_price(price_get(desk.a, "1"), "2.00");
}

TEST(every_bad_line_is_named_and_nothing_is_written) {
    struct desk desk = desk_start();
    struct outcome refused = import(desk, 1,
                                    "sku,name,price\r\n"
                                    "good,\"two\r\nlines\",1\r\n"
                                    "a,,ten\r\n"
                                    "\r\n"
                                    "b,,-1\r\n"
                                    ",,3\r\n"
                                    "c,,59,99\r\n"
                                    "good,,2\r\n"
                                    "d,,0.001\r\n"
                                    "e,,\033[2J\r\n",
                                    LIST("--currency=EUR"));
    for (const char *const *part = LIST(
             "line 4: the price \"ten\"", "line 6: the price \"-1\" is negative", "line 7: skipped",
             "line 8: the row has more cells", "line 9: \"good\" of line 2 gets a second, different price",
             "line 10: 0.0010 has more decimals", "line 11: the price \"\\x1b[2J\"", "6 faults");
         *part; part++)
        expect_contains(refused.err, *part);
    assert_int_equal(count_prices(desk), 0);
}

TEST(ids_that_all_became_decimal_numbers_are_refused) {
    struct desk desk = desk_start();
    expect_contains(import(desk, 1, "id,price\n1001.0,1\n1002.0,2\n", NULL).err, "line 2: every id");
    import(desk, 0, "id,price\n7.0,1\n7.1,2\n", NULL);
    expect_text(stored(desk), "7.0 1.0000 CNY|7.1 2.0000 CNY");
}

TEST(an_open_quote_cannot_hide_rows) {
    struct desk desk = desk_start();
    expect_contains(import(desk, 1, "sku,name,price\na,\"open,1\nb,\"shut\",2\n", NULL).err, "line 2: ");
    expect_contains(import(desk, 1, "sku,price,name\na,1,x\nb,2,\"open\nc,3,x\n", NULL).err, "line 3: ");
    assert_int_equal(count_prices(desk), 0);
}

TEST(what_only_the_service_knows_is_found_before_any_write) {
    struct desk desk = desk_start();
    expect_success(api(desk.a, "PUT", price_path("zzz"),
                       .body = json_fmt("{'regular_price':'9','currency':'USD','sales':[{'price':'8'}]}")));
    expect_contains(import(desk, 1, fmt("%szzz,5,EUR\n", catalogue(5000, "1")), NULL).err,
                    "line 5002: \"zzz\"");
    assert_int_equal(count_prices(desk), 1);
}

TEST(the_rest_of_the_file_or_a_flag_settles_1299) {
    struct desk desk = desk_start();
    struct outcome refused = import(desk, 1, "sku;price\na;1,299\nb;5\n", NULL);
    expect_contains(refused.err, "line 2: ");
    expect_contains(refused.err, "\"1,299\" marks thousands or decimals; give --decimal-mark");
    import(desk, 1, "sku;price\na;1,299\nb;5,50\nc;5.50\n", NULL);
    import(desk, 1, "sku;price\na;1,299\nb;5,50\n", NULL); // 1.299 yuan
    import(desk, 1, "sku;price\na;5,50\n", LIST("--decimal-mark=point"));
    import(desk, 0, "sku;price\na;1,299\nb;5.50\n", NULL);
    import(desk, 0, "sku;price\nc;1.299\nd;5,50\n", NULL);
    import(desk, 0, "sku;price\ne;1,290\n", LIST("--decimal-mark=comma"));
    import(desk, 0, "sku;price\nf;1.299\n", LIST("--list=kw"));
    expect_text(stored(desk),
                "a 1299.0000 CNY|b 5.5000 CNY|c 1299.0000 CNY|d 5.5000 CNY|e 1.2900 CNY|f 1.2990 KWD");
}

TEST(currencies_that_contradict_each_other_are_refused) {
    struct desk desk = desk_start();
    expect_contains(import(desk, 1, "sku,price\na,5 USD\n", LIST("--list=de")).err, "the list says EUR");
    expect_contains(import(desk, 1, "sku,price\na,$5\n", LIST("--currency=EUR")).err, "--currency says EUR");
    expect_contains(import(desk, 1, "sku,price,currency\na,5 AED,USD\n", NULL).err, "column says USD");
    expect_contains(import(desk, 1, "sku,price EUR\na,5 AED\n", NULL).err, "heading says EUR");
    expect_contains(import(desk, 1, "sku,price\na,5\n", LIST("--list=de", "--currency=USD")).err,
                    "is in EUR");
    expect_contains(import(desk, 1, "sku,price\na,$5\n", NULL).err, "would be in CNY; give --currency");
    expect_contains(import(desk, 1, "sku,price,price_list\na,5,de\n", NULL).err, "--list");
    expect_contains(import(desk, 1, "sku,price\na,5\n", LIST("--list=fr")).err, "no list \"fr\"");
    assert_int_equal(count_prices(desk), 0);

    import(desk, 0, "sku,price\na,160.00 AED\nb,¥10\nc,7 JPY\n", NULL);
    import(desk, 0, "sku,price\na,161\nc,¥8\n", NULL);
    expect_text(stored(desk), "a 161.0000 AED|b 10.0000 CNY|c 8.0000 JPY");
}

TEST(sale_columns_become_sales) {
    struct desk desk = desk_start();
    const char *csv = "SKU,Regular price,Sale price,Date sale price starts,Date sale price ends\n"
                      "parent,,,,\n"
                      "a,20,18,,\n"
                      "b,30,25,2099-01-01,2099-01-01\n"
                      "c,40,,,\n";
    expect_contains(import(desk, 1, csv, NULL).err, "--timezone");
    expect_contains(import(desk, 0, csv, LIST("--timezone=UTC")).out, "1 row skipped");
    expect_text(stored(desk), "a 20.0000 CNY 18.0000//|b 30.0000 CNY 25.0000/4070908800000/4070995200000|"
                              "c 40.0000 CNY");
    expect_price(price_get(desk.a, "a"), "18.00");

    // A file without sale columns keeps the sales, even a running one. An empty sale cell ends them.
    expect_contains(import(desk, 0, "sku,price,Promo\na,21,x\n", NULL).err, "not importing \"Promo\"");
    import(desk, 0, "sku,price,sale_price\nb,30,\nc,,35\n", NULL);
    expect_text(stored(desk), "a 21.0000 CNY 18.0000//|b 30.0000 CNY|c 40.0000 CNY 35.0000//");

    expect_contains(import(desk, 1, "sku,price,sale price\na,5,0\n", NULL).err, "give the product away");
    expect_contains(import(desk, 1, "sku,price,sale price\na,5,3\na,5,4\n", NULL).err, "overlaps");
    expect_contains(import(desk, 1, "sku,price,sale price\nnew,,3\n", NULL).err, "line 2: \"new\"");
}

TEST(a_struck_through_price_is_the_regular_one) {
    struct desk desk = desk_start();
    const char *csv = "ordernumber;price;pricegroup;pseudoprice\nA;24,99;EK;29,99\nB;5;EK;0\nB;4;H;0\n";
    expect_contains(import(desk, 1, csv, NULL).err, "--where");
    import(desk, 0, csv, LIST("--where=pricegroup=EK"));
    expect_text(stored(desk), "A 29.9900 CNY 24.9900//|B 5.0000 CNY");
}

TEST(another_encoding_is_asked_for_and_converted) {
    struct desk desk = desk_start();
    const char *csv = "sku;price\ncaf\xe9;5 \x80\n";
    expect_contains(import(desk, 1, csv, NULL).err, "--encoding");
    expect_contains(import(desk, 1, csv, LIST("--encoding=klingon")).err, "--encoding");
    import(desk, 0, csv, LIST("--encoding=windows-1252"));

    gsize size;
    const char *wide =
        scope_own(g_convert("sku\tprice\r\n茶\t8\r\n", -1, "UTF-16", "UTF-8", NULL, &size, NULL), g_free);
    const char *path = temp_file("wide.txt", "");
    expect(g_file_set_contents(path, wide, (gssize)size, NULL));
    expect_contains(run(desk, 1, LIST("import", path)).err, "--encoding UTF-16");
    run(desk, 0, LIST("import", path, "--encoding=UTF-16"));
    expect_text(stored(desk), "café 5.0000 EUR|茶 8.0000 CNY");
}

TEST(a_dry_run_shows_the_largest_moves_first_and_writes_nothing) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,100\nb,100\nc,100\nd,100\n", NULL);
    const char *csv = "sku,price\na,101\nb,10\nc,300\nd,100\ne,1\n";
    expect_text(
        import(desk, 0, csv, LIST("--dry-run", "--max-move=10")).out,
        "PRODUCT  MOVE     OLD         NEW\n"
        "b        -90.0%   100.00 CNY  10.00 CNY\n"
        "c        +200.0%  100.00 CNY  300.00 CNY\n"
        "a        +1.0%    100.00 CNY  101.00 CNY\n"
        "e        new      -           1.00 CNY\n"
        "Dry run, nothing written: 1 created, 3 updated, 1 unchanged; 0 rows skipped for having no price.\n");
    const char *json = import(desk, 0, csv, LIST("--dry-run", "--json", "--show=1", "--force")).out;
    expect_contains(json, "\"changes\":[{\"product_id\":\"b\"");
    expect_lacks(json, "\"c\"");
    assert_int_equal(count_changes(desk), 4);
}

TEST(unchanged_prices_make_no_history) {
    struct desk desk = desk_start();
    const char *csv = catalogue(1500, "5");
    import(desk, 0, csv, NULL);
    struct outcome again = expect_exit(priced_run(LIST("import", "-", "--json"), desk.environment, csv), 0);
    expect_contains(again.out,
                    "\"batch\":null,\"dry_run\":false,\"created\":0,\"updated\":0,\"unchanged\":1500");
    assert_int_equal(count_changes(desk), 1500);
}

TEST(each_finished_import_is_a_batch_of_its_own) {
    struct desk desk = desk_start();
    const char *first = batch_of(import(desk, 0, "sku,price\na,1\nb,1\n", NULL));
    import(desk, 0, "sku,price\na,2\nb,2\n", NULL);
    const char *third = batch_of(import(desk, 0, "sku,price\na,1\nb,1\n", NULL));
    assert_string_not_equal(first, third);
    price_set(desk.a, "b", "7");
    expect_contains(run(desk, 5, LIST("revert", third)).out, "\nb ");
    expect_text(stored(desk), "a 2.0000 CNY|b 7.0000 CNY");
    run(desk, 3, LIST("revert", "no-such-batch"));
}

TEST(a_killed_import_is_finished_by_a_second_run_and_reverted_as_a_whole) {
    struct desk desk = desk_start();
    const char *path = temp_file("prices.csv", catalogue(6000, "5"));
    struct proxy *proxy = proxy_start(desk.a->port);
    struct tap *last_part = proxy_hold_request(proxy, "\"p05000\"");
    struct process *first = process_start(
        LIST(priced_binary(), "import", path, fmt("--url=http://127.0.0.1:%d", proxy_port(proxy))),
        desk.environment, NULL);
    tap_wait(last_part, 1);
    eventually(count_prices(desk) == 5000);
    process_signal(first, SIGKILL);
    tap_drop(last_part);

    struct outcome second = run(desk, 0, LIST("import", path));
    expect_contains(second.out, "1000 created, 0 updated, 5000 unchanged");
    expect_contains(run(desk, 0, LIST("revert", batch_of(second))).out, "Reverted 6000 prices");
    assert_int_equal(count_prices(desk), 0);
}

TEST(a_lost_answer_is_asked_for_again_or_reported_as_unfinished) {
    struct desk desk = desk_start();
    struct proxy *proxy = proxy_start(desk.a->port);
    for (int retries = 0; retries <= 1; retries++) {
        struct tap *answer = proxy_hold_reply(proxy, "PATCH /prices?batch=");
        struct process *process = process_start(LIST(priced_binary(), "import", "-",
                                                     fmt("--url=http://127.0.0.1:%d", proxy_port(proxy)),
                                                     fmt("--retries=%d", retries)),
                                                desk.environment, fmt("sku,price\np%d,1\n", retries));
        tap_wait(answer, 1);
        if (retries == 0)
            proxy_set(proxy, PROXY_REFUSE); // or libcurl itself would send it again, on a new connection
        tap_drop(answer);
        struct outcome outcome = expect_exit(process_finish(process), retries ? 0 : 7);
        expect_contains(retries ? outcome.out : outcome.err, "priced revert import-");
        proxy_heal(proxy);
    }
    assert_int_equal(count_changes(desk), 2);
}

TEST(an_export_imports_back_unchanged_and_holds_no_formula) {
    struct desk desk = desk_start();
    for (const char *const *id = LIST("=1+1", "+1", "-1", "@a", "'a", "'007", " a", "a ", "007", "a,\"b\"",
                                      "a;=b", "1.5E+12", "=\"7\"", "价", "NULL");
         *id; id++)
        expect_success(
            api(desk.a, "PUT", price_path(*id), .body = json_fmt("{'price':'1.299','currency':'KWD'}")));
    expect_success(api(desk.a, "PUT", price_path("sales"),
                       .body = json_fmt("{'regular_price':'1299','currency':'JPY','sales':["
                                        "{'price':'0','ends_at':'2020-01-01T00:00:00.5Z'},"
                                        "{'price':'999','starts_at':'2021-01-01T00:00:00Z',"
                                        "'ends_at':'2099-01-01T00:00:00Z'},"
                                        "{'price':'5','starts_at':'2099-01-01T00:00:00Z'}]}")));
    const char *before = stored(desk);
    const char *csv = run(desk, 0, LIST("export")).out;
    expect(!g_regex_match_simple("^\"?[-=+@ ]", csv, G_REGEX_MULTILINE, 0));
    expect_contains(import(desk, 0, csv, NULL).out, "0 created, 0 updated, 16 unchanged");

    struct desk other = desk_start();
    import(other, 0, csv, LIST("--force"));
    expect_text(stored(other), before);
}

TEST(an_export_has_every_page_and_a_failed_one_keeps_the_old_file) {
    struct desk desk = desk_start();
    import(desk, 0, catalogue(2500, "5"), LIST("--list=de"));
    const char *path = temp_file("export.csv", "old");
    run(desk, 4, LIST("export", path, "--list=de", "--token=wrong"));
    expect_text(file_text(path), "old");
    run(desk, 0, LIST("export", path, "--list=de"));
    expect_contains(run(desk, 0, LIST("import", path, "--list=de")).out, "0 updated, 2500 unchanged");
}
