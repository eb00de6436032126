// Scheduled prices and named sales through `priced import`, `priced export` and POST /imports.
#include "integration/import.h"
#include "support/plans.h"
#include "support/stage.h"

#define MARCH "2090-03-01T00:00:00.000Z"
#define JULY "2090-07-01T00:00:00.000Z"
#define IN_MARCH "--starts-at=2090-03-01T00:00Z"

// The last column of `priced get --sales`.
static const char *plan_of(struct desk desk, const char *id) {
    const char *table = run(desk, 0, LIST("get", id, "--sales")).out;
    size_t column = (size_t)(strstr(table, "SALES") - table);
    const char *row = strchr(table, '\n') + 1;
    return g_strchomp((char *)fmt("%s", row + MIN(column, strlen(row))));
}

static struct reply *upload(struct desk desk, const char *query, const char *csv) {
    return api(desk.a, "POST", fmt("/imports?%s", query), .body = csv);
}

TEST(a_list_is_scheduled_and_nightly_files_leave_plans_alone) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\nb,20\n", NULL);
    const char *rise = "sku,price\na,11\nb,22\n";
    const char *const *flags = LIST("--starts-at=2090-03-01 01:00", "--timezone=Europe/Berlin");
    struct outcome dry = import(desk, 0, rise, list_join(flags, LIST("--dry-run")));
    expect_contains(dry.out, "+10.0%  10.00 CNY  10.00 CNY, regular 11.00 from " MARCH);
    expect_contains(import(desk, 0, rise, flags).out,
                    "Starting 2090-03-01 01:00:00 +01:00: 2 regular prices, 0 sales.");
    expect_contains(import(desk, 0, rise, flags).out, "0 updated, 2 unchanged");
    expect_price(price_get(desk.a, "a"), "10.00");
    expect_contains(run(desk, 0, LIST("get", "a", "--at=" MARCH)).out, "a        11.00");
    expect_contains(import(desk, 0, "sku,price,valid from\na,12," JULY "\n", NULL).err,
                    "scheduled for a time that the file lacks: 1");
    import(desk, 0, "sku,sale price\na,8\n", LIST("--sale-name=easter"));

    const char *plan = "8.00 (easter), regular 11.00 from " MARCH ", regular 12.00 from " JULY;
    for (const char *const *nightly =
             LIST("sku,price\na,9\n", "sku,price,sale price\na,10,\n", "sku,price,compare at price\na,9,\n",
                  "sku,price,valid from\na,10,2020-01-01\n", "sku,price,sale price,sale name\na,9,,\n",
                  "product_id,regular_price,currency,sale_price,sale_starts_at,sale_ends_at\na,10,CNY,,,\n");
         *nightly; nightly++) {
        expect_contains(import(desk, 0, *nightly, NULL).out, "1 updated");
        expect_text(plan_of(desk, "a"), plan);
    }
    import(desk, 0, "sku,price,sale price\na,10,9\n", NULL);
    expect_text(plan_of(desk, "a"), fmt("9.00, %s", plan));
    import(desk, 0, "sku,price,sale price\na,11,\n", LIST(IN_MARCH));
    expect_text(plan_of(desk, "a"), fmt("9.00, %s", plan));
}

TEST(a_file_of_sales_adds_to_those_that_are_there) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\n", NULL);
    const char *header = "sku,sale price,sale start,sale end\n";
    import(desk, 0, fmt("%sa,9,," MARCH "\n", header), NULL);
    import(desk, 0, fmt("%sa,8," JULY ",\n", header), NULL);
    expect_text(plan_of(desk, "a"), "9.00 until " MARCH ", 8.00 from " JULY);
    expect_status(upload(desk, "", fmt("%sa,7," JULY ",\n", header)), 200);
    expect_contains(import(desk, 0, fmt("%sa,7," JULY ",\n", header), NULL).out, "1 unchanged");
    expect_text(plan_of(desk, "a"), "9.00 until " MARCH ", 7.00 from " JULY);

    const char *batch = batch_of(import(desk, 0, "sku,sale price\na,6\n", LIST("--sale-name=x")));
    import(desk, 0, "sku,sale price,sale name\na,5,y\n", NULL);
    expect_text(plan_of(desk, "a"), "9.00 until " MARCH ", 6.00 (x), 5.00 (y), 7.00 from " JULY);
    import(desk, 0, "sku,price,sale price\na,10,\n", LIST("--sale-name=y"));
    run(desk, 0, LIST("revert", batch));
    expect_text(plan_of(desk, "a"), "9.00 until " MARCH ", 7.00 from " JULY);

    const char *many = "sku,sale price,sale name\n";
    for (int i = 0; i < 15; i++)
        many = fmt("%sa,5,n%d\n", many, i);
    expect_contains(import(desk, 1, many, LIST("--dry-run")).err, "more than 16 sales");
}

TEST(a_sale_that_is_removed_during_the_import_does_not_come_back) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price,sale price,sale end\na,10,9," MARCH "\n", NULL);
    struct proxy *proxy = proxy_start(desk.a->port);
    struct tap *write = proxy_hold_request(proxy, "PATCH /prices?batch");
    const char *july = "sku,sale price,sale start\na,8," JULY "\n";
    struct process *client = import_through(desk, proxy, july, NULL);
    tap_wait(write, 1);
    run(desk, 0, LIST("set", "a", "--no-sales"));
    tap_release(write);
    expect_contains(expect_exit(process_finish(client), 1).err, "run the import again");
    import(desk, 0, july, NULL);
    expect_text(plan_of(desk, "a"), "8.00 from " JULY);
}

TEST(guards_and_warnings_cover_what_is_planned) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\nb,10\n", NULL);
    expect_contains(import(desk, 1, "sku,price\na,1000\n", LIST(IN_MARCH)).err,
                    "regular 1000.00 from " MARCH);
    expect_contains(import(desk, 1, "sku,price,valid from\na,0," MARCH "\n", NULL).err, "would be zero");
    const char *with_new = "sku,price\na,12\nnew,5\n";
    expect_contains(import(desk, 1, with_new, LIST(IN_MARCH)).err, "\"new\": a new product");
    assert_int_equal(count_changes(desk), 2);
    import(desk, 0, with_new, LIST(IN_MARCH, "--update-only"));

    struct outcome sales = import(desk, 0, "sku,sale price\na,11\nb,11\n", LIST("--sale-name=x"));
    expect_contains(sales.err, "line 3: the sale of \"b\" at 11.00 will never be charged");
    expect_contains(sales.out, "not below the regular price: 1.");
    expect_contains(import(desk, 0, "sku,sale price,sale end\na,5,2020-01-01T00:00Z\n", NULL).err,
                    "already ended, and are not imported: 1");

    import(desk, 0, catalogue(12, "5"), LIST("--list=de"));
    g_autoptr(GString) file = g_string_new("sku,price\n");
    for (int i = 0; i < 12; i++)
        g_string_append_printf(file, "p%05d,5\n", i);
    import(desk, 0, catalogue(12, "6"), LIST("--list=default"));
    expect_contains(import(desk, 1, file->str, LIST(IN_MARCH)).err, "Give --list de");
}

TEST(an_upload_says_what_starts_when) {
    struct desk desk = desk_start();
    expect_status(upload(desk, "", "sku,price\na,10\n"), 200);
    struct reply *done = upload(desk, "starts_at=" MARCH "&sale_name=x", "sku,price,sale price\na,12,13\n");
    expect_field(expect_field(done, "/scheduled", "1"), "/sales_never_charged", "1");
    expect_field(done, "/starts", json_fmt("[{'starts_at':'" MARCH "','prices':1,'sales':1}]"));
    expect_text(plan_of(desk, "a"), "13.00 (x) from " MARCH ", regular 12.00 from " MARCH);
    expect_status(upload(desk, "starts_at=2020-01-01T00:00Z", "sku,price\na,12\n"), 400);

    const char *years = "sku,price,valid from\n";
    for (int year = 2082; year > 2070; year--)
        years = fmt("%sp%d,1,\np%d,2,%d-01-01T00:00Z\n", years, year, year, year);
    struct reply *dry = expect_field(upload(desk, "dry_run=true", years), "/scheduled", "12");
    expect_field(dry, "/starts/9/starts_at", "2080-01-01T00:00:00.000Z");
    expect_field(dry, "/changes/0/new/scheduled/0/regular_price", "2.00");
    expect_contains(import(desk, 0, years, NULL).out, "Starting later still: 2.");
}

static const char *rising_at(const char *id, int64_t unix_ms) {
    return fmt("sku,price,valid from\nb,11,\n%s,12,%s\n%s,13," MARCH "\n", id, time_text(unix_ms), id);
}

// On a machine so slow that the instant passes before the write is sent, the result must be the same.
TEST(a_price_that_begins_during_the_import_becomes_the_regular_one) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\nb,10\nc,10\n", NULL);
    struct tap *write = proxy_hold_request(desk.a->mysql, "/* lock rows */");
    int64_t soon = clock_wall_ms() + 300;
    struct call *call = api_begin(desk.a, "POST", "/imports", .body = rising_at("a", soon));
    tap_wait(write, 1);
    plan_await(soon);
    tap_release(write);
    expect_field(expect_status(call_finish(call), 200), "/updated", "2");

    struct proxy *proxy = proxy_start(desk.a->port);
    write = proxy_hold_request(proxy, "PATCH /prices?batch");
    soon = clock_wall_ms() + 500;
    struct process *client = import_through(desk, proxy, rising_at("c", soon), NULL);
    tap_wait(write, 1);
    plan_await(soon);
    tap_release(write);
    expect_contains(expect_exit(process_finish(client), 0).out, "1 updated, 1 unchanged");
    for (const char *const *id = LIST("a", "c"); *id; id++) {
        expect_price(price_get(desk.a, *id), "12.00");
        expect_text(plan_of(desk, *id), "regular 13.00 from " MARCH);
    }
}

TEST(an_export_restores_every_plan_also_after_a_boundary) {
    struct desk desk = desk_start();
    expect_success(plan_put(desk.a, "plain", "{'price':'5'}"));
    expect_success(plan_put(desk.a, "names",
                            "{'regular_price':'9','sales':[{'price':'8'},{'price':'7','name':'-A1'},"
                            "{'price':'6','name':'NULL'},{'price':'5','name':'007','starts_at':'" JULY
                            "'}]}"));
    const char *csv = "";
    int64_t soon = 0;
    // The export has to come before the boundary, however slow the machine is.
    for (int64_t delay = 300; !strstr(csv, ",,12.00,"); delay *= 2) {
        soon = clock_wall_ms() + delay;
        plan_put(desk.a, "timed",
                 fmt("{'regular_price':'10','sales':[{'price':'8','name':'x','ends_at':'%s'}],'scheduled':["
                     "{'regular_price':'12','starts_at':'%s'},{'regular_price':'13','starts_at':'" MARCH
                     "'}]}",
                     time_text(soon), time_text(soon)));
        csv = run(desk, 0, LIST("export", "--versions")).out;
    }
    expect_lacks(csv, ",-A1");
    eventually(strstr(stored(desk), "timed 12.0000"));
    const char *state = stored(desk);
    expect_contains(import(desk, 0, csv, NULL).out, "0 created, 0 updated, 3 unchanged");
    expect_contains(run(desk, 0, LIST("history", "timed", "--limit=1")).out,
                    "8.00 CNY on sale, regular 10.00  12.00 CNY");

    struct desk empty = desk_start();
    import(empty, 0, csv, LIST("--ignore-column=version"));
    expect_text(stored(empty), state);

    run(desk, 0, LIST("set", "plain", "6", IN_MARCH, "--sale=4", "--sale-name=extra"));
    run(desk, 0, LIST("set", "timed", "--no-scheduled"));
    expect_status(upload(desk, "ignore_column=version", csv), 200);
    expect_text(stored(desk), state);
}

TEST(nothing_is_imported_that_an_earlier_release_could_not_read) {
    struct desk desk = desk_start();
    db_query(desk.stack.db, "INSERT INTO price_instances (id, name, beat, lease_ms, epoch, applied) VALUES "
                            "(1, 'old', 1, 600000, 0, 0)");
    stage_await_heartbeat(desk.a);
    const char *csv = "sku,price,valid from\na,1,\na,2," MARCH "\n";
    expect_contains(import(desk, 5, csv, LIST("--dry-run")).err, "earlier release");
    import(desk, 5, csv, NULL);
    expect_problem(upload(desk, "dry_run=true", csv), 409, "upgrade_unfinished");
    expect_problem(upload(desk, "", csv), 409, "upgrade_unfinished");
    assert_int_equal(count_prices(desk), 0);
}
