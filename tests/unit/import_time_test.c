// How a file's starts, scheduled prices and sale names are read.
#include "unit/import_input.h"

#define LATER "starts-at=2090-03-01T00:00Z"

TEST(future_rows_are_scheduled_and_the_latest_past_row_is_the_price) {
    const char *rows =
        "a,13,2091-01-01\na,10,2020-01-01\na,12,2090-01-01\na,9,2019-01-01\nb,5,\nb,6,2020-01-01\n"
        "c,7,2090-01-01\nc,7,2090-01-01\nd,8,1900-01-01\n";
    for (const char *const *heading = LIST("valid_from", "Gültig ab", "生效日期", "Effective date"); *heading;
         heading++)
        reads(fmt("sku,price,%s\n%s", *heading, rows), LIST("timezone=+01:00"),
              "a 10.00 then 12.00/2089-12-31T23:00 then 13.00/2090-12-31T23:00|b 6.00|c then "
              "7.00/2089-12-31T23:00|d 8.00");
    stops("sku,price,valid from\na,1,2090-01-01\na,2,2090-01-01\n", UTC, "price for the same time");
    stops("sku,price,valid from\na,1,2020-01-01\na,2,2020-01-01\n", UTC, "a second, different price");
    stops("sku,price,valid from\na,1,soon\n", UTC, "the start \"soon\" is not a date");
}

TEST(only_what_is_not_past_counts_towards_the_limits) {
    const char *prices = "sku,price,valid from\n";
    const char *sales = "sku,sale price,sale start,sale end\n";
    for (int year = 2000; year < 2020; year++) {
        prices = fmt("%sa,%d,%d-01-01\n", prices, year, year);
        sales = fmt("%sa,1,%d-01-01,%d-01-01\n", sales, year, year);
    }
    for (int year = 2070; year < 2086; year++) {
        prices = fmt("%sa,1,%d-01-01\n", prices, year);
        sales = fmt("%sa,1,%d-01-01,%d-01-01\n", sales, year, year);
    }
    expect_contains(read_file(prices, UTC).products, "a 2019.00 then 1.00/2070");
    expect_contains(read_file(sales, UTC).products, "a 1.00/2070");
    stops(fmt("%sa,1,2090-01-01\n", prices), UTC, "more than 16 scheduled prices");
    stops(fmt("%sa,1,2090-01-01,\n", sales), UTC, "more than 16 sales");
}

TEST(a_start_needs_a_zone_and_an_order_only_where_they_matter) {
    reads("sku,price,valid from\na,1,2020-01-01\nb,2,01/02/2020\n", NULL, "a 1.00|b 2.00");
    stops("sku,price,valid from\na,1,2090-01-01\n", NULL, "--timezone");
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *minute = g_date_time_format(now, "%F %R");
    stops(fmt("sku,price,valid from\na,1,%s\n", minute), NULL, "--timezone");

    stops("sku,price,valid from\na,1,01/02/2090\n", UTC, "--date-order");
    reads("sku,price,valid from\na,1,01/02/2090\nb,2,13/02/2020\n", UTC,
          "a then 1.00/2090-02-01T00:00|b 2.00");
    const char *unordered = "sku,price,valid from\na,1,01/02/2020\na,2,02/01/2020\n";
    stops(unordered, UTC, "a second, different price");
    reads(unordered, LIST("date-order=dmy"), "a 1.00");
}

TEST(a_start_that_may_be_the_sales_is_never_taken_for_the_prices) {
    const char *file = "sku,price,sale price,valid from\na,10,,2090-01-01\n";
    stops(file, UTC, "--starts-at-column");
    stops(file, LIST("ignore-sales", "timezone=UTC"), "--starts-at-column 'valid from'");
    reads(file, LIST("sale-start-column=valid from"), "a 10.00");
    reads(file, LIST("starts-at-column=valid from", "timezone=UTC"), "a then 10.00/2090-01-01T00:00");
    reads("sku,price,sale price,sale start,valid from\na,10,8,2090-02-01,2090-01-01\n", UTC,
          "a 8.00/2090-02-01T00:00/ then 10.00/2090-01-01T00:00");

    stops("sku,price,Alkaa\na,10,2090-01-01\n", UTC, "--starts-at-column 'Alkaa'");
    reads("sku,price,Alkaa\na,10,2090-01-01\n", LIST("starts-at-column=Alkaa", "timezone=UTC"),
          "a then 10.00/2090-01-01T00:00");
}

TEST(a_sale_without_dates_belongs_to_the_row_that_applies_now) {
    const char *header = "sku,price,sale price,price valid from\n";
    reads(fmt("%sa,9,,2019-01-01\na,10,8,2020-01-01\n", header), UTC, "a 10.00 8.00//");
    stops(fmt("%sa,10,8,2090-01-01\n", header), UTC, "its sale would start now");
    stops(fmt("%sa,9,8,2019-01-01\na,10,,2020-01-01\n", header), UTC, "a later one replaces");
    stops(fmt("%sa,10,,2020-01-01\na,9,8,2019-01-01\n", header), UTC, "a later one replaces");
}

TEST(a_future_price_that_should_end_stops_the_import) {
    const char *header = "sku,price,valid from,valid to\n";
    stops(fmt("%sa,8,2080-01-01,2080-01-07\n", header), UTC, "ends of future prices");
    reads(fmt("%sa,8,2020-01-01,2079-12-31\na,9,2080-01-01,9999-12-31\n", header), UTC,
          "a 8.00 then 9.00/2080-01-01T00:00");
}

TEST(starts_at_lets_nothing_change_before_its_time) {
    reads("sku,price,sale price\na,10,\n", LIST(LATER), "a then 10.00/2090-03-01T00:00");
    const char *file = "sku,price,sale price\na,10,8\n";
    stops(file, LIST(LATER), "--sale-name NAME");
    reads(file, LIST(LATER, "ignore-sales"), "a then 10.00/2090-03-01T00:00");
    reads(file, LIST(LATER, "sale-name=spring"),
          "a 8.00/2090-03-01T00:00//spring then 10.00/2090-03-01T00:00");
    stops("sku,price\na,1\n", LIST(LATER, "delete-missing"), "deletes at once");
    stops("sku,price\na,1\n", LIST("starts-at=2020-03-01T00:00Z"), "has passed");
    stops("sku,price\na,1\n", LIST("starts-at=2090-03-01"), "--timezone");
    stops("sku,price,valid from\na,1,2020-01-01\n", LIST(LATER), "both --starts-at and the column");
}

TEST(sales_of_different_names_may_overlap) {
    const char *header = "sku,sale price,sale name\n";
    reads(fmt("%sa,8,x\na,7,'NULL\na,6,NULL\n", header), NULL, "a 6.00// 7.00///NULL 8.00///x");
    reads(fmt("%sa,8,x\na,7,\n", header), LIST("sale-name=y"), "a 8.00///x 7.00///y");
    stops(fmt("%sa,8,x\na,7,x\n", header), NULL, "a second sale of the same name");
    stops(fmt("%sa,8,Black Friday\n", header), NULL, "the sale's name \"Black Friday\" must be");
    stops("sku,price\na,1\n", LIST("sale-name=x"), "no sales to name");
    stops("sku,sale price\na,1\n", LIST("sale-name=a/b"), "--sale-name takes");
}

TEST(an_exports_scheduled_price_stands_beside_the_present_one) {
    const char *header = "product_id,regular_price,scheduled_price,scheduled_starts_at\n";
    const char *file = fmt("%sa,10,11,2020-01-01T00:00Z\na,10,12,2090-01-01T00:00Z\n", header);
    reads(file, NULL, "a 11.00 then 12.00/2090-01-01T00:00");
    stops(file, LIST("ignore-column=scheduled_price"), "scheduled_starts_at");
    stops(fmt("%sa,10,11,\n", header), NULL, "needs its start");
    assert_int_equal(read_file(fmt("%sa,x,,\n", file), SKIP).bad, 3);
}
