// Running with exactly the grants in sql/grants/.
#include "support/stack.h"

static void grant(struct db *db, const char *file) {
    db_query(db, "%s", file_text(source_path(fmt("sql/grants/%s.sql", file))));
}

static struct outcome run_as(const struct db *db, const char *user, const char *command) {
    const char *url = fmt("mysql://%s:%s@127.0.0.1:%d/%s", user, DB_PASSWORD, db->port, db->name);
    return priced_run(LIST(command, "--mysql-url", url), NULL, NULL);
}

// The steps of docs/stores.md.
static struct db *set_up(void) {
    struct db *db = db_private(NULL);
    db_query(db, "DROP USER " DB_USER "; CREATE USER " DB_USER " IDENTIFIED BY '" DB_PASSWORD "', "
                 "priced_migrate IDENTIFIED BY '" DB_PASSWORD "'");
    grant(db, "migrate");
    assert_int_equal(run_as(db, "priced_migrate", "migrate").status, 0);
    grant(db, "serve");
    return db;
}

TEST(everything_works_with_the_least_privileges) {
    struct db *db = set_up();
    grant(db, "binlog");
    struct stack s = stack_start_on(db, cache_start(NULL), 2, LIST("PRICED_HISTORY_DAYS=1"));
    price_set(s.a, "42", "100");
    expect_success(
        api(s.a, "PUT", price_path("42"), .body = price_body("10"), .headers = {"Idempotency-Key: 1"}));
    expect_price(price_get(s.b, "42"), "10.00");
    expect_status(api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['42'],'pin':true}")), 200);
    expect_status(api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['42'],'pin':false}")), 200);
    const char *batch = json_fmt("{'prices':[{'product_id':'42','price':'1'}]}");
    expect_status(api(s.a, "PATCH", "/prices?batch=oops", .body = batch), 200);
    expect_field(api(s.a, "POST", "/batches/oops/revert", .headers = {"Idempotency-Key: 2"}), "/reverted",
                 "1");
    for (const char *const *path = LIST("/status", "/prices", "/changes", "/batches", "/batches/oops/changes",
                                        "/products/42/price/history");
         *path; path++)
        expect_status(api(s.a, "GET", *path), 200);
    expect_status(price_delete(s.b, "42"), 204);

    eventually(instance_metric(s.a, "priced_outside_mode{mode=\"binlog\"}") +
                   instance_metric(s.b, "priced_outside_mode{mode=\"binlog\"}") ==
               1);
    db_query(db, "INSERT INTO prices (product_id, price, currency) VALUES ('43', 5, 'CNY')");
    eventually(price_get(s.b, "43")->status == 200);

    db_query(db,
             "UPDATE price_changes SET changed_at_ms = 0; UPDATE price_idempotency SET created_at_ms = 0");
    eventually(db_number(db, "SELECT COUNT(*) FROM price_changes") == 1);
    eventually(db_number(db, "SELECT COUNT(*) FROM price_idempotency") == 0);

    assert_int_equal(run_as(db, DB_USER, "epoch").status, 0);
    eventually(db_number(db, "SELECT settled FROM prices_revision") == 1);
    instance_stop(s.b);
    assert_int_equal(db_number(db, "SELECT COUNT(*) FROM price_instances"), 1);
    expect_lacks(instance_log(s.a), "denied");
    expect_lacks(instance_log(s.b), "denied");
}

TEST(without_the_binlog_privileges_the_sweep_finds_outside_edits) {
    struct stack s = stack_start_on(set_up(), cache_start(NULL), 1, NULL);
    instance_wait_metric(s.a, "priced_outside_mode{mode=\"sweep\"}", 1);
    db_query(s.db, "INSERT INTO prices (product_id, price, currency) VALUES ('43', 5, 'CNY')");
    eventually(price_get(s.a, "43")->status == 200);
}

TEST(every_table_has_its_line) {
    expect_text(
        db_query(set_up(),
                 "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() "
                 "AND table_name NOT IN (SELECT table_name FROM information_schema.table_privileges)"),
        "");
}

TEST(the_serving_user_cannot_migrate_and_is_told_so) {
    struct db *db = set_up();
    db_query(db, "DELETE FROM price_schema");
    struct outcome outcome = run_as(db, DB_USER, "migrate");
    expect(outcome.status != 0);
    expect_contains(outcome.err, "CREATE command denied");
}
