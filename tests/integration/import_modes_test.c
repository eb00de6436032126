#include "integration/import.h"
#include "integration/outside.h"
#include "support/stage.h"

static const char *replaced(const char *text, const char *old, const char *new) {
    g_autoptr(GString) copy = g_string_new(text);
    expect(g_string_replace(copy, old, new, 0) > 0);
    return fmt("%s", copy->str);
}

static const char *export_versions(struct desk desk) {
    return run(desk, 0, LIST("export", "--versions")).out;
}

TEST(update_only_creates_nothing) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\nAB-1,10\nb,10\n", NULL);
    struct outcome done = import(desk, 0, "sku,price\nab-1,11\nb,12\nnew,0\n", LIST("--update-only"));
    expect_contains(done.out, "0 created, 1 updated");
    expect_contains(done.out, "2 by --update-only");
    expect_contains(done.err, "line 2: \"ab-1\" is not in the list, but \"AB-1\" is");
    expect_text(stored(desk), "AB-1 10.0000 CNY|b 12.0000 CNY");
}

TEST(delete_missing_is_previewed_and_reverted_with_its_batch) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,1\nb,2\nc,3\n", NULL);
    import(desk, 0, "sku,price\nb,2\n", LIST("--list=de"));
    const char *csv = "sku,price\na,2\nc,3\n";
    expect_contains(import(desk, 0, csv, LIST("--delete-missing", "--dry-run")).out, "b        deleted");
    struct outcome done = import(desk, 0, csv, LIST("--delete-missing"));
    expect_contains(done.out, "1 updated, 1 unchanged, 1 deleted");
    expect_text(stored(desk), "a 2.0000 CNY|b 2.0000 EUR|c 3.0000 CNY");
    run(desk, 0, LIST("revert", batch_of(done)));
    expect_price(price_get(desk.a, "a"), "1.00");
    expect_price(price_get(desk.a, "b"), "2.00");
}

TEST(delete_missing_keeps_products_whose_rows_were_left_out) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,1\nbad,1\nblank,1\ngone,1\nrefused,1\nother,1\n", NULL);
    const char *csv = "sku,price,shop\na,2,x\nbad,ten,x\nblank,,x\nrefused,0.001,x\nother,1,y\n";
    const char *const *flags = LIST("--delete-missing", "--skip-bad-rows", "--where=shop=x");
    expect_contains(import(desk, 0, fmt("%s,5,x\n", csv), flags).err, "Deleting nothing");
    assert_int_equal(count_prices(desk), 6);
    expect_contains(import(desk, 0, csv, flags).out,
                    "1 deleted; 1 row skipped for having no price, 2 for faults, 1 left out by --where.");
    expect_text(stored(desk),
                "a 2.0000 CNY|bad 1.0000 CNY|blank 1.0000 CNY|other 1.0000 CNY|refused 1.0000 CNY");
}

TEST(delete_missing_keeps_what_changed_after_the_comparison) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,1\nb,1\nchanged,1\ngone,1\n", NULL);
    struct proxy *proxy = proxy_start(desk.a->port);
    struct tap *write = proxy_hold_request(proxy, "PATCH /prices?batch=");
    struct process *process = import_through(desk, proxy, "sku,price\na,1\nb,1\n", LIST("--delete-missing"));
    tap_wait(write, 1);
    price_set(desk.a, "changed", "2");
    price_set(desk.a, "new", "3");
    tap_release(write);
    expect_contains(expect_exit(process_finish(process), 0).out, "1 deleted, 1 missing but kept");
    expect_text(stored(desk), "a 1.0000 CNY|b 1.0000 CNY|changed 2.0000 CNY|new 3.0000 CNY");
}

TEST(an_export_with_versions_overwrites_no_newer_price) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\nb,10\nc,10\n", NULL);
    const char *edited = replaced(export_versions(desk), "10.00", "11.00");
    price_set(desk.a, "a", "12");
    run(desk, 0, LIST("delete", "b"));
    import(desk, 5, edited, LIST("--dry-run"));
    struct outcome stopped = import(desk, 5, edited, LIST("--force", "--json"));
    expect_contains(stopped.err, "line 2: \"a\": it has changed since");
    expect_contains(stopped.err, "--skip-bad-rows");
    expect_contains(stopped.out, "\"result\":\"conflict\"");
    expect_text(stored(desk), "a 12.0000 CNY|c 10.0000 CNY");
    expect_contains(import(desk, 0, edited, LIST("--skip-bad-rows")).out, "2 for version conflicts");
    expect_text(stored(desk), "a 12.0000 CNY|c 11.0000 CNY");
}

TEST(a_version_is_checked_again_by_the_write) {
    struct desk desk = desk_start();
    struct proxy *proxy = proxy_start(desk.a->port);
    for (int skips = 0; skips <= 1; skips++) {
        import(desk, 0, "sku,price\na,10\nb,10\n", NULL);
        struct tap *write = proxy_hold_request(proxy, "PATCH /prices?batch=");
        struct process *process =
            import_through(desk, proxy, replaced(export_versions(desk), "10.00", "11.00"),
                           skips ? LIST("--skip-bad-rows") : NULL);
        tap_wait(write, 1);
        price_set(desk.a, "a", "12");
        tap_release(write);
        expect_exit(process_finish(process), skips ? 0 : 5);
        expect_text(stored(desk), fmt("a 12.0000 CNY|b %d.0000 CNY", 10 + skips));
    }
}

TEST(an_import_with_versions_survives_a_lost_answer_and_a_second_run) {
    struct desk desk = desk_start();
    import(desk, 0, catalogue(3000, "10"), NULL);
    const char *edited = replaced(export_versions(desk), "10.00", "11.00");
    struct proxy *proxy = proxy_start(desk.a->port);
    struct tap *last_part = proxy_hold_request(proxy, "\"p02000\"");
    struct process *first = import_through(desk, proxy, edited, NULL);
    tap_wait(last_part, 1);
    eventually(count_changes(desk) == 5000);
    process_signal(first, SIGKILL);
    tap_drop(last_part);

    struct tap *answer = proxy_hold_reply(proxy, "PATCH /prices?batch=");
    struct process *second = import_through(desk, proxy, edited, NULL);
    tap_wait(answer, 1);
    tap_drop(answer);
    struct outcome done = expect_exit(process_finish(second), 0);
    expect_contains(done.out, "1000 updated, 2000 unchanged");
    expect_contains(run(desk, 0, LIST("revert", batch_of(done))).out, "Reverted 3000 prices");
}

TEST(a_product_that_sql_has_edited_is_written_even_if_it_looks_unchanged) {
    struct db *db = db_shared();
    tables_create(db);
    tables_fill(db, FILLER_ROWS);
    struct stack stack = stack_start_on(db, cache_start(NULL), 1, LIST(SLOW_SWEEP, "PRICED_BINLOG=false"));
    struct desk desk = desk_of(stack);
    import(desk, 0, "sku,price\na,10\n", NULL);
    sql_update(db, "a", "11");
    expect_contains(import(desk, 0, "sku,price\na,10\n", NULL).out, "1 updated");
    expect_text(logged_changes(db, "a"), "api 10.0000\noutside 11.0000\napi 10.0000");
}

TEST(an_import_that_changes_nothing_still_waits_for_the_other_instances) {
    struct stack s = stage_start(3);
    stage_await_heartbeat(s.c);
    proxy_set(s.c->mysql, PROXY_BLACK_HOLE); // c keeps its lease for two seconds, and learns nothing
    stage_commit(s.b, s.db, "42", "10.00");
    instance_kill(s.b);

    struct outcome outcome = import(desk_of(s), 0, "sku,price\n42,10\n", LIST("--json"));
    assert_int_equal(instance_metric(s.c, "priced_lease_valid"), 0);
    expect_contains(outcome.out,
                    "{\"batch\":null,\"dry_run\":false,\"created\":0,\"updated\":0,\"unchanged\":1,");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_states"), 1);
}

TEST(the_summary_counts_new_sales_that_start_now_or_never_end) {
    struct desk desk = desk_start();
    const char *csv = "sku,price,sale price,sale_starts_at,sale_ends_at\n"
                      "a,10,9,,\n"
                      "b,10,9,2020-01-01T00:00:00Z,2099-01-01T00:00:00Z\n"
                      "c,10,9,,2099-01-01T00:00:00Z\n"
                      "d,10,9,2098-01-01T00:00:00Z,\n"
                      "e,10,9,2098-01-01T00:00:00Z,2099-01-01T00:00:00Z\n"
                      ",10,,,\n";
    const char *out = import(desk, 0, csv, NULL).out;
    expect_contains(out, "1 for having no id.\nNew sales: 3 starting now, 2 never ending.");
    expect_lacks(import(desk, 0, replaced(csv, ",10,", ",11,"), NULL).out, "New sales");
}

TEST(batches_are_listed_with_their_reasons_and_a_revert_can_be_forced) {
    struct desk desk = desk_start();
    import(desk, 0, "sku,price\na,10\nb,10\n", LIST("--batch=sat"));
    import(desk, 0, "sku,price\na,11\nb,11\n", LIST("--batch=sun", "--reason=night run"));
    expect(g_regex_match_simple("sun +2 +default +\\w+ +night run\n.* sat ",
                                run(desk, 0, LIST("batches")).out, 0, 0));
    expect_lacks(run(desk, 0, LIST("batches", "--limit=1", "--json")).out, "sat");
    expect(g_regex_match_simple("\nb .* 10.00 CNY +11.00 CNY .*night run",
                                run(desk, 0, LIST("batches", "sun")).out, 0, 0));
    run(desk, 3, LIST("batches", "mon"));

    run(desk, 0, LIST("set", "a", "12", "--reason=by hand", "--force"));
    run(desk, 0, LIST("delete", "b", "--reason=sold out"));
    expect_contains(run(desk, 5, LIST("revert", "sun")).err, "--force");
    run(desk, 0, LIST("revert", "sun", "--force", "--reason=wrong file"));
    expect_text(stored(desk), "a 10.0000 CNY|b 10.0000 CNY");
    expect(g_regex_match_simple("undo-sun +yes +wrong file\n.* yes +by hand\n",
                                run(desk, 0, LIST("history", "a")).out, 0, 0));
    expect_contains(run(desk, 0, LIST("history", "b")).out, "sold out");
}

// The writer dies after its commit, and has lost its lock, so the old price is back in Redis.
TEST(an_import_that_finds_a_price_unchanged_leaves_no_old_one_for_a_cut_off_instance) {
    struct stack s = stage_start(3);
    const char *old = cache_entry(s.cache, "42");
    stage_lose_mysql(s.c, PROXY_REFUSE);
    stage_commit(s.b, s.db, "42", "30.00");
    instance_kill(s.b);
    cache_command(s.cache, "DEL %s", cache_lock_key("42"));
    cache_command(s.cache, "SET %s %s", cache_entry_key("42"), old);
    expect_price(price_get(s.c, "42"), "100.00");

    struct outcome done = import(desk_of(s), 0, "product_id,regular_price,version\n42,30,1\n", NULL);
    expect_contains(done.out, "0 created, 0 updated, 1 unchanged");
    expect_lacks(done.out, "priced revert");
    expect_status(price_get(s.c, "42"), 503);
}
