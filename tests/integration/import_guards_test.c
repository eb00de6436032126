#include "integration/import.h"

static const char base[] = "sku,price,currency\na,10,EUR\nb,20,EUR\nc,30,EUR\n";

// Both a dry run and the real one stop, and nothing is written. Returns what the real one said.
static const char *expect_stop(struct desk desk, const char *csv, const char *const *flags) {
    int64_t changes = count_changes(desk);
    import(desk, 1, csv, list_join(LIST("--dry-run"), flags));
    const char *said = import(desk, 1, csv, flags).err;
    assert_int_equal(count_changes(desk), changes);
    expect_contains(said, "Nothing was imported");
    return said;
}

TEST(a_zero_or_a_large_move_stops_the_whole_file) {
    struct desk desk = desk_start();
    import(desk, 0, base, NULL);
    const char *said = expect_stop(desk, "sku,price\na,11\nb,200\nc,3000\n", NULL);
    expect_contains(said, "line 4: \"c\" would go from 30.00 EUR to 3000.00 EUR\nline 3: \"b\"");
    expect_contains(said, "2 of the prices would move more than 5 times");
    expect_contains(said, "--force");
    expect_stop(desk, "sku,price\na,1.99\n", LIST("--skip-bad-rows"));
    expect_contains(expect_stop(desk, "sku,price\na,0\n", LIST("--max-move=1000")),
                    "1 of the prices would be zero");
    expect_stop(desk, "sku,price\nnew,0\n", NULL);
    expect_stop(desk, "sku,price,sale price\na,10,1\n", NULL);
    expect_contains(expect_stop(desk, "sku,price\na,16\n", LIST("--max-move=1.5")), "than 1.5 times");

    import(desk, 0, "sku,price\na,50\nb,4\n", NULL);
    import(desk, 0, "sku,price\nc,3000\n", LIST("--max-move=100"));
    import(desk, 0, "sku,price\na,0\n", LIST("--force", "--reason=a gift & more"));
    import(desk, 0, "sku,price\na,0\n", NULL);
    expect_text(stored(desk), "a 0.0000 EUR|b 4.0000 EUR|c 3000.0000 EUR");
    expect_contains(run(desk, 0, LIST("history", "a", "--limit=1")).out, "yes     a gift & more");
}

TEST(the_summary_tells_a_guard_from_a_bad_file_and_has_the_worst_rows) {
    struct desk desk = desk_start();
    import(desk, 0, catalogue(30, "10"), NULL);
    const char *json = import(desk, 1, catalogue(30, "1000"), LIST("--json")).out;
    expect_contains(json, "\"result\":\"guarded\",\"guards\":{\"zeros\":0,\"moves\":30,");
    expect_contains(json, "\"flag\":\"--force\",\"worst\":[{\"product_id\":\"p00000\"");
    expect_lacks(json, "p00010");
    expect_contains(import(desk, 1, "sku,price\na,ten\n", LIST("--json", "--force")).out,
                    "\"result\":\"refused\"");
    for (const char *const *flag = LIST("--max-move=1", "--max-move=five", "--reason=a\nb", "--reason=\xff",
                                        fmt("--reason=%s", repeated("x", 201)));
         *flag; flag++)
        import(desk, 2, base, LIST(*flag));
}

TEST(a_change_of_currency_stops_the_import) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\n", NULL);
    expect_contains(expect_stop(desk, base, NULL), "1 of the prices would change their currency. Is --list");
    import(desk, 0, base, LIST("--force"));
    expect_text(stored(desk), "a 10.0000 EUR|b 20.0000 EUR|c 30.0000 EUR");
}

TEST(a_file_of_another_list_stops_unless_a_list_is_named) {
    struct desk desk = desk_start();
    const char *euros = "sku,price\n";
    const char *yuan = "sku,price\n";
    for (int i = 0; i < 20; i++) {
        euros = fmt("%sp%d,%d\n", euros, i, 10 + i);
        yuan = fmt("%sp%d,%d\n", yuan, i, 40 + i);
    }
    import(desk, 0, euros, LIST("--list=de"));
    import(desk, 0, yuan, NULL);
    expect_contains(expect_stop(desk, fmt("%snew,5\n", euros), NULL), "Give --list de");
    import(desk, 0, euros, LIST("--list=default"));
    expect_contains(import(desk, 0, euros, NULL).out, "20 unchanged");
}

TEST(delete_missing_may_not_remove_much_of_a_list) {
    struct desk desk = desk_start();
    import(desk, 0, catalogue(200, "5"), NULL);
    const char *const *flags = LIST("--delete-missing");
    expect_contains(expect_stop(desk, catalogue(179, "5"), flags), "remove 21 of the list's 200");
    expect_stop(desk, catalogue(0, "5"), flags);
    expect_contains(import(desk, 0, catalogue(180, "5"), flags).out, "20 deleted");
    import(desk, 0, catalogue(6, "5"), LIST("--delete-missing", "--force"));
    expect_contains(expect_stop(desk, catalogue(2, "5"), flags), "\"p00005\" would be deleted");
    import(desk, 0, catalogue(3, "5"), flags);
    assert_int_equal(count_prices(desk), 3);
}

TEST(a_price_that_changes_after_the_comparison_is_still_guarded) {
    struct desk desk = desk_start();
    import(desk, 0, base, NULL);
    struct proxy *proxy = proxy_start(desk.a->port);
    struct tap *write = proxy_hold_request(proxy, "PATCH /prices?batch=");
    struct process *process = import_through(desk, proxy, "sku,price\na,11\nb,21\n", LIST("--skip-bad-rows"));
    tap_wait(write, 1);
    price_set(desk.a, "a", "1000");
    tap_release(write);
    expect_contains(expect_exit(process_finish(process), 1).err, "line 2: \"a\" is too far");
    expect_text(stored(desk), "a 1000.0000 EUR|b 20.0000 EUR|c 30.0000 EUR");
}

TEST(a_dry_run_is_denied_like_the_real_run) {
    struct desk desk = desk_start();
    import(desk, 4, base, LIST("--dry-run", "--token=" READ_TOKEN));
    import(desk, 2, base, LIST("--dry-run", "--batch=undo-it"));
}

TEST(a_service_without_the_table_is_named_as_too_old) {
    struct desk desk = desk_start();
    struct proxy *proxy = proxy_start(desk.a->port);
    proxy_rewrite(proxy, "/prices/table", "/prices/other");
    struct outcome outcome = process_finish(import_through(desk, proxy, base, NULL));
    expect_contains(expect_exit(outcome, 6).err, "is older than this client");
}
