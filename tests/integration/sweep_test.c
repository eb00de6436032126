// The sweep, which needs no binlog, and the rows that it reports as invalid.
#include "integration/outside.h"

static void expect_sweep_does_the_job(struct db *db, const char *const *options, const char *reason) {
    struct stack s = stack_start_on(db, cache_start(NULL), 1, options);
    eventually(in_mode(s.a, "sweep") && sweeps(s.a) >= 1);
    s.b = instance_start(db, s.cache, options);
    sql_insert(db, "42", "10");
    expect_served(s, "42", "10.00");
    db_query(db, "UPDATE prices SET currency = 'JPY'");
    expect_served(s, "42", "10");
    db_query(db, "TRUNCATE prices");
    expect_served(s, "42", NULL);
    expect_text(logged_changes(db, "42"), "outside 10.0000\noutside 10.0000\noutside NULL");
    expect(in_mode(s.a, "sweep") && in_mode(s.b, "standby"));
    expect(instance_metric(s.a, "priced_outside_lag_seconds") > 0);
    expect_contains(instance_log(s.a), "\"mode\":\"sweep\"");
    expect_contains(instance_log(s.a), reason);
}

TEST(the_sweep_works_without_a_binlog) {
    expect_sweep_does_the_job(db_private(LIST("--skip-log-bin")), NULL, "has no binlog");
}

TEST(the_sweep_works_when_the_binlog_is_turned_down) {
    expect_sweep_does_the_job(db_shared(), LIST("PRICED_BINLOG=false"), "PRICED_BINLOG is off");
}

TEST(the_sweep_works_when_the_binlog_leaves_the_database_out) {
    expect_sweep_does_the_job(db_private(LIST("--binlog-do-db=shop")), NULL, "leaves this database out");
}

TEST(the_sweep_works_without_the_privilege_and_the_binlog_once_it_is_granted) {
    struct db *db = db_private(NULL);
    db_query(db, "REVOKE REPLICATION SLAVE ON *.* FROM " DB_USER);
    expect_sweep_does_the_job(db, NULL, "REPLICATION SLAVE");
    db_query(db, "GRANT REPLICATION SLAVE ON *.* TO " DB_USER);
    eventually_within(2 * PATIENCE_MS, strstr(db_query(db, "SHOW PROCESSLIST"), "Binlog Dump") != NULL);
}

TEST(the_sweep_finds_what_the_binlog_was_not_told) {
    struct stack s = stack_start(1, NULL);
    eventually(in_mode(s.a, "binlog") && sweeps(s.a) >= 1);
    db_query(s.db, "SET sql_log_bin = 0");
    sql_insert(s.db, "42", "10");
    eventually(serves(s.a, "42", "10.00"));
}

// Every row differs, in several lists, so a row lost at the edge of a page would show.
TEST(one_sweep_covers_every_row_of_both_tables) {
    struct db *db = db_shared();
    tables_create(db);
    db_query(db, "INSERT INTO prices SELECT n DIV 3, 1, 'CNY', CONCAT('list', n %% 3) FROM %s",
             numbers(4500));
    db_query(db, "INSERT INTO price_states SELECT CONCAT('gone', n %% 3), n, 0, 0, 'CNY', 1, '' FROM %s",
             numbers(4500));
    struct stack s = stack_start_on(db, cache_start(NULL), 1, LIST(SLOW_SWEEP));
    instance_wait_metric(s.a, "priced_outside_edits_total", 9000);
    expect_text(
        db_query(db, "SELECT LEFT(price_list, 4), COUNT(price) FROM price_states GROUP BY 1 ORDER BY 1"),
        "gone\t0\nlist\t4500");
}

TEST(the_background_sweep_keeps_its_pace_and_reconciles_nothing) {
    struct stack s = following_on(db_shared());
    int64_t started_at = now_ms();
    struct tap *queries = proxy_count(s.a->mysql, "/* sweep */");
    tap_wait(queries, 30);
    int count = tap_count(queries);
    expect(count <= 4 + 8 * (now_ms() - started_at) / 1000); // two for a page, four pages a second
    expect(sweeps(s.a) == 1 && instance_metric(s.a, "priced_reconciled_total") == 0);
}

TEST(the_schema_refuses_a_row_that_cannot_be_served) {
    struct db *db = db_shared();
    tables_create(db);
    const char *const *rows = LIST("19.995, 'CNY'", "1.5, 'JPY'", "1, 'XYZ'", "-1, 'CNY'", "NULL, 'CNY'");
    for (; *rows; rows++)
        expect(db_try(db, "INSERT INTO prices (product_id, price, currency) VALUES ('42', %s)", *rows) != 0);
    sql_insert(db, "42", "19.99");
}

TEST(an_invalid_row_is_reported_and_never_served) {
    struct stack s = stack_start(1, LIST("PRICED_BINLOG=false"));
    price_set(s.a, "42", "10");
    db_query(s.db, "ALTER TABLE prices DROP CONSTRAINT price_fits_a_known_currency");
    db_query(s.db,
             "REPLACE INTO prices VALUES ('42', 19.995, 'CNY', 'default'), ('43', 1, 'XYZ', 'default'), "
             "(X'FF0A', 1, 'CNY', 'default'), ('44', 1, 'CNY', 'no such list'), ('45', 5, 'CNY', 'default')");
    eventually(instance_metric(s.a, "priced_invalid_rows") == 4 && serves(s.a, "45", "5.00"));
    expect_price(price_get(s.a, "42"), "10.00");
    expect_status(price_get(s.a, "43"), 404);
    expect_text(logged_changes(s.db, "42"), "api 10.0000");
    eventually(strstr(instance_log(s.a), "\"first\":\"default:42\"") != NULL);

    sql_update(s.db, "42", "19.99");
    eventually(instance_metric(s.a, "priced_invalid_rows") == 3 && serves(s.a, "42", "19.99"));
}

TEST(an_invalid_row_from_the_binlog_is_not_served_either) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    db_query(s.db, "ALTER TABLE prices DROP CONSTRAINT price_fits_a_known_currency");
    eventually(sweeps(s.a) == 2);
    sql_update(s.db, "42", "19.995");
    eventually(strstr(instance_log(s.a), "a row of prices is invalid") != NULL);
    expect_served(s, "42", "10.00");
}
