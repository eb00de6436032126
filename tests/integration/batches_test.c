// GET /batches and GET /batches/{batch}/changes, and the migration that they need.
#include "support/catalogue.h"

// Every batch as "name:changes", read two to a page.
static const char *batches(const struct instance *instance, const char *query) {
    const char *all = "";
    for (const char *after = ""; after;) {
        struct reply *page =
            expect_status(api(instance, "GET", fmt("/batches?limit=2%s%s", query, after)), 200);
        for (int i = 0; i < reply_count(page, "/batches"); i++)
            all = fmt("%s%s%s:%s", all, *all ? " " : "", reply_text(page, fmt("/batches/%d/batch", i)),
                      reply_text(page, fmt("/batches/%d/changes", i)));
        after =
            cJSON_IsTrue(reply_at(page, "/has_more")) ? fmt("&after=%s", reply_text(page, "/next")) : NULL;
    }
    return all;
}

TEST(batches_are_listed_newest_first_as_soon_as_they_are_written) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR"));
    expect_text(batches(s.b, ""), "");
    catalogue_fill(s.a, "?batch=sat&reason=nightly", 1200, "1");
    expect_text(batches(s.b, ""), "sat:1200");
    price_set(s.a, "alone", "1");
    catalogue_fill(s.a, "?batch=sun", 3, "2");
    catalogue_fill(s.a, "?batch=same", 3, "2");
    catalogue_fill(s.a, "?batch=dry&dry_run=true", 3, "9");
    catalogue_fill(s.a, "?batch=sat&list=de", 2, "1");
    catalogue_fill(s.a, "?batch=sat", 1, "3");
    expect_success(api(s.a, "POST", "/batches/sun/revert"));
    expect_text(batches(s.b, ""), "undo-sun:2 sun:3 sat:1203");
    expect_text(batches(s.a, "&list=de"), "sat:2");

    struct reply *page = api(s.b, "GET", "/batches", .token = READ_TOKEN);
    expect_field(page, "/next", "null");
    expect_field(page, "/batches/1/reason", "null");
    expect_field(page, "/batches/2/reason", "nightly");
    expect_field(page, "/batches/2/actor", "tester");
    expect_field(page, "/batches/2/lists", json_fmt("['de','default']"));
    expect_field(page, "/batches/2/started_at",
                 reply_text(api(s.a, "GET", "/changes"), "/changes/0/changed_at"));
    expect_status(api(s.a, "GET", "/batches", .token = NO_TOKEN), 401);
}

TEST(a_batch_shows_its_changes_newest_first) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR,us:USD"));
    catalogue_fill(s.a, "?batch=b&reason=why", 2, "1");
    catalogue_fill(s.a, "?batch=other", 2, "2");
    catalogue_fill(s.a, "?batch=b&list=de", 1, "3");
    struct reply *page = api(s.a, "GET", "/batches/b/changes?limit=2");
    expect_field(page, "/changes/0/list", "de");
    expect_field(page, "/changes/1", reply_text(api(s.a, "GET", "/products/p1/price/history"), "/changes/1"));
    page = api(s.a, "GET", fmt("/batches/b/changes?after=%s", reply_text(page, "/next")));
    expect(reply_count(expect_field(page, "/next", "null"), "/changes") == 1);
    expect(reply_count(api(s.a, "GET", "/batches/b/changes?list=default"), "/changes") == 2);
    expect_problem(api(s.a, "GET", "/batches/b/changes?list=us"), 404, "batch_not_found");
    expect_problem(api(s.a, "GET", "/batches/b%27/changes"), 400, "bad_request");
}

TEST(instances_that_count_at_once_count_each_change_once) {
    struct stack s = stack_start(2, NULL);
    catalogue_fill(s.a, "?batch=b", 5, "1");
    struct tap *counting = proxy_hold_request(s.a->mysql, "SET @from = NULL");
    catalogue_fill(s.b, "?batch=b", 5, "2");
    struct call *call = api_begin(s.a, "GET", "/batches");
    tap_wait(counting, 1);
    expect_text(batches(s.b, ""), "b:10");
    tap_release(counting);
    expect_field(call_finish(call), "/batches/0/changes", "10");
}

TEST(a_batch_leaves_the_list_when_pruning_cuts_it_and_its_name_can_be_used_again) {
    struct stack s = stack_start(1, LIST("PRICED_HISTORY_DAYS=7", "PRICED_LISTS=de:EUR"));
    catalogue_fill(s.a, "?batch=gone", 2, "1");
    catalogue_fill(s.a, "?batch=cut", 2, "2");
    catalogue_fill(s.a, "?batch=cut&list=de", 2, "2");
    catalogue_fill(s.a, "?batch=whole", 2, "3");
    expect_text(batches(s.a, ""), "whole:2 cut:4 gone:2");
    db_query(s.db, "UPDATE price_changes SET changed_at_ms = 0 WHERE revision <= 3");
    eventually(db_number(s.db, "SELECT MIN(revision) FROM price_changes") == 4);
    expect_text(batches(s.a, ""), "whole:2");
    expect_text(batches(s.a, "&list=de"), "");

    db_query(s.db, "UPDATE price_changes SET changed_at_ms = 0 WHERE revision <= 6");
    eventually(db_number(s.db, "SELECT MIN(revision) FROM price_changes") == 7);
    catalogue_fill(s.a, "?batch=gone", 1, "4");
    expect_text(batches(s.a, ""), "gone:1 whole:2");
    expect(db_number(s.db, "SELECT COUNT(*) FROM price_batches WHERE batch = 'cut'") == 0);
}

TEST(the_list_follows_a_restore_that_leaves_its_table_alone) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "?batch=kept", 2, "1");
    const char *dump =
        db_dump_tables(s.db, LIST("price_changes", "price_states", "prices", "prices_revision"));
    catalogue_fill(s.a, "?batch=kept", 2, "2");
    catalogue_fill(s.a, "?batch=lost", 2, "3");
    expect_text(batches(s.a, ""), "lost:2 kept:4");
    instance_stop(s.a);
    db_restore(s.db, dump);
    instance_restart(s.a);
    expect_text(batches(s.a, ""), "kept:2");
}

#define RELEASED_CHANGES                                                                  \
    "INSERT INTO price_changes (revision, nonce, price_list, product_id, changed_at_ms, " \
    "new_currency, new_price, source, actor, batch) "

// What release 0.1.0 leaves: 30,000 changes of a batch, and then product 42 created by another.
static struct db *schema_1(void) {
    struct db *db = db_shared();
    db_query(db, "%s", file_text(source_path("sql/001_prices.sql")));
    db_query(
        db,
        "CREATE TABLE price_schema (version INT NOT NULL PRIMARY KEY); INSERT INTO price_schema VALUES (1);"
        "INSERT INTO price_changes (revision, nonce, changed_at_ms, source) VALUES (0, 7, 1, 'epoch')");
    for (int count = 1; count < 30000; count *= 2)
        db_query(db,
                 RELEASED_CHANGES
                 "SELECT revision + %d, 7, 'default', 'old', 1, NULL, NULL, 'api', 'erp', 'large' "
                 "FROM price_changes WHERE revision + %d <= 30000",
                 count, count);
    db_query(db, RELEASED_CHANGES "VALUES (30001, 8, 'default', '42', 2, 'CNY', 5, 'api', 'erp', 'small');"
                                  "INSERT INTO price_states VALUES ('default', '42', 30001, 2, 'CNY', 5, '');"
                                  "INSERT INTO prices VALUES ('42', 5, 'CNY', 'default');"
                                  "INSERT INTO prices_revision VALUES (1, 30001, 9, 0, TRUE, '')");
    return db;
}

TEST(the_batches_of_schema_1_are_listed_and_reverted_and_the_migration_may_run_again) {
    struct stack s = stack_start_on(schema_1(), cache_start(NULL), 1, NULL);
    expect_price(price_get(s.a, "42"), "5.00");
    expect_text(batches(s.a, ""), "small:1 large:30000");
    expect_field(api(s.a, "GET", "/batches/small/changes"), "/changes/0/forced", "false");
    expect_field(api(s.a, "POST", "/batches/small/revert"), "/reverted", "1");

    // As after an interruption: at the end, before the summary's first row, and before its table.
    for (const char *const *undone = LIST("DO 0", "DELETE FROM price_batches", "DROP TABLE price_batches");
         *undone; undone++) {
        db_query(s.db, "DELETE FROM price_schema WHERE version = 2; %s", *undone);
        process_output(LIST(priced_binary(), "migrate", "--mysql-url", db_url(s.db, s.db->port)));
        expect_text(batches(s.a, ""), "undo-small:1 small:1 large:30000");
    }

    // A released instance names neither the new columns nor the summary.
    db_query(s.db, "START TRANSACTION; UPDATE prices_revision SET head = head + 1;" RELEASED_CHANGES
                   "SELECT head, 9, 'default', 'old', 3, NULL, NULL, 'api', 'erp', 'large' FROM "
                   "prices_revision; COMMIT");
    expect_text(batches(s.a, ""), "undo-small:1 small:1 large:30001");
}

TEST(the_migration_makes_way_for_reads_while_a_long_transaction_holds_the_log) {
    struct db *db = schema_1();
    struct db *backup = db_session(db);
    db_query(backup, "START TRANSACTION; SELECT COUNT(*) FROM price_changes");
    struct instance *instance = instance_new(db, cache_start(NULL), NULL);
    instance_launch(instance);
    eventually(strstr(instance_log(instance), "the migration waits"));
    expect(db_number(db, "SELECT COUNT(*) FROM price_changes") == 30002);
    db_query(backup, "COMMIT");
    instance_wait_ready(instance);
    expect_text(batches(instance, ""), "small:1 large:30000");
}
