// Following the binlog in each of its forms, and when it fails.
#include "integration/outside.h"

TEST(minimal_row_images_name_their_keys) {
    struct stack s = following_on(db_shared());
    db_query(s.db, "SET SESSION binlog_row_image = MINIMAL");
    sql_insert(s.db, "42", "10");
    expect_served(s, "42", "10.00");
    sql_update(s.db, "42", "20");
    expect_served(s, "42", "20.00");
    db_query(s.db, "UPDATE prices SET product_id = '43' WHERE product_id = '42'");
    expect_served(s, "42", NULL);
    expect_served(s, "43", "20.00");
    db_query(s.db, "UPDATE prices SET price_list = 'eu' WHERE product_id = '43'");
    expect_served(s, "43", NULL);
    const char *in_eu = "SELECT COUNT(price) FROM price_states WHERE price_list = 'eu'";
    eventually(db_number(s.db, "%s", in_eu) == 1);
    db_query(s.db, "DELETE FROM prices WHERE product_id = '43'");
    eventually(db_number(s.db, "%s", in_eu) == 0);
    expect(sweeps(s.a) == 1);
}

TEST(a_binlog_without_checksums_is_read) {
    struct stack s = following_on(db_private(LIST("--binlog-checksum=NONE")));
    sql_insert(s.db, "42", "10");
    expect_served(s, "42", "10.00");
    db_query(s.db, "SET GLOBAL binlog_checksum = CRC32"); // starts a new file
    sql_update(s.db, "42", "20");
    expect_served(s, "42", "20.00");
    expect(sweeps(s.a) == 1);
}

// The marker is reconciled after anything that the writes before it could have caused.
static void expect_own_writes_cause_no_work(struct stack s) {
    for (int i = 0; i < 10; i++)
        price_set(i % 2 ? s.a : s.b, fmt("own-%d", i % 4), fmt("%d", i));
    expect_status(price_delete(s.b, "own-1"), 204);
    db_query(s.db, "SET SESSION binlog_format = ROW");
    sql_insert(s.db, "marker", "1");
    expect_served(s, "marker", "1.00");
    instance_wait_metric(s.a, "priced_reconciled_total", 1);
    expect(instance_metric(s.a, "priced_reconciled_total") == 1);
    expect(instance_metric(s.b, "priced_reconciled_total") == 0);
    expect_lacks(instance_log(s.a), "logged as text");
    expect(sweeps(s.a) == 1);
}

TEST(the_services_own_writes_cause_no_work) {
    expect_own_writes_cause_no_work(following_on(db_shared()));
}

TEST(statement_format_leads_to_a_sweep_for_outside_edits_only) {
    struct stack s = following_on(db_private(LIST("--binlog-format=STATEMENT")));
    expect_own_writes_cause_no_work(s);
    db_query(s.db, "SET SESSION binlog_format = STATEMENT");
    sql_update(s.db, "marker", "20");
    expect_served(s, "marker", "20.00");
    db_query(s.db, "USE mysql; UPDATE `%s`.`prices` SET price = 30 WHERE product_id = 'marker'", s.db->name);
    expect_served(s, "marker", "30.00");
    expect_contains(instance_log(s.a), "a statement logged as text");
}

TEST(added_columns_of_every_type_are_skipped) {
    struct stack s = following_on(db_shared());
    db_query(
        s.db,
        "ALTER TABLE prices ADD a TINYINT DEFAULT 1 FIRST, ADD b SMALLINT DEFAULT 2 FIRST, "
        "ADD c MEDIUMINT DEFAULT 3 FIRST, ADD d INT FIRST, ADD e BIGINT DEFAULT 5 FIRST, "
        "ADD f FLOAT DEFAULT 6 FIRST, ADD g DOUBLE DEFAULT 7 FIRST, ADD h DECIMAL(12, 5) DEFAULT 8 FIRST, "
        "ADD i BIT(11) DEFAULT 9 FIRST, ADD j DATE DEFAULT '2020-01-02' FIRST, "
        "ADD k TIME(3) DEFAULT '01:02:03' FIRST, ADD l DATETIME(6) DEFAULT NOW(6) FIRST, "
        "ADD m TIMESTAMP DEFAULT NOW() ON UPDATE NOW() FIRST, ADD n YEAR DEFAULT 2020 FIRST, "
        "ADD o CHAR(100) CHARACTER SET utf8mb4 DEFAULT 'o' FIRST, ADD p VARCHAR(300) DEFAULT 'p' FIRST, "
        "ADD q ENUM('x', 'y') DEFAULT 'y' AFTER product_id, ADD r SET('x', 'y') DEFAULT 'x,y' FIRST, "
        "ADD s MEDIUMTEXT FIRST, ADD t JSON FIRST, ADD u POINT FIRST, ADD v INT DEFAULT 22");
    eventually(sweeps(s.a) == 2);
    db_query(s.db, "INSERT INTO prices (product_id, price, currency, s, t, u) VALUES "
                   "('42', 10, 'CNY', REPEAT('s', 70000), '{\"a\": 1}', POINT(1, 2)), "
                   "('43', 10, 'CNY', NULL, NULL, NULL)");
    expect_served(s, "42", "10.00");
    expect_served(s, "43", "10.00");
    db_query(s.db, "UPDATE prices SET price = 20 WHERE product_id IN ('42', '43')");
    expect_served(s, "42", "20.00");
    expect_served(s, "43", "20.00");
    expect(sweeps(s.a) == 2);
    price_set(s.b, "44", "30");
}

TEST(a_compressed_transaction_leads_to_a_sweep) {
    struct stack s = following_on(db_private(NULL));
    db_query(s.db, s.db->mariadb ? "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"
                                 : "SET SESSION binlog_transaction_compression = ON");
    db_query(s.db, "INSERT INTO prices (product_id, price, currency) SELECT n, 10, 'CNY' FROM %s",
             numbers(100));
    expect_served(s, "42", "10.00");
    expect_contains(instance_log(s.a), "compressed");
}

TEST(a_binlog_that_is_all_compressed_is_left_to_the_sweep) {
    if (db_shared()->mariadb)
        test_skip("MariaDB compresses single events, which still name their table");
    struct db *db = db_private(LIST("--binlog-transaction-compression=ON"));
    struct stack s = stack_start_on(db, cache_start(NULL), 1, NULL);
    eventually(strstr(instance_log(s.a), "compresses every transaction") != NULL);
    sql_insert(db, "42", "10");
    eventually(serves(s.a, "42", "10.00"));
    expect(in_mode(s.a, "sweep"));
}

TEST(an_edit_in_a_purged_log_is_found) {
    struct stack s = following_on(db_private(NULL));
    instance_stop(s.b);
    struct tap *position = proxy_hold_reply(s.a->mysql, " STATUS;");
    proxy_cut(s.a->mysql);
    tap_wait(position, 1); // a is about to ask for a file that will be gone
    sql_insert(s.db, "42", "10");
    const char *file = db_query(s.db, "SHOW BINARY LOGS");
    file = fmt("%.*s", (int)strcspn(file, "\t"), file);
    db_query(s.db, "FLUSH BINARY LOGS");
    eventually(
        !strstr(db_query(s.db, "PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY; SHOW BINARY LOGS"), file));
    tap_release(position);
    eventually(serves(s.a, "42", "10.00") && in_mode(s.a, "binlog"));
    sql_update(s.db, "42", "20");
    eventually(serves(s.a, "42", "20.00"));
}

TEST(a_stream_that_goes_silent_is_replaced) {
    struct stack s = following_on(db_shared());
    struct tap *event = proxy_hold_from_server(s.a->mysql, "unheard");
    sql_insert(s.db, "unheard", "10");
    tap_wait(event, 1);
    eventually(instance_metric(s.a, "priced_outside_lag_seconds") >= 1);
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_states WHERE product_id = 'unheard'") == 1);
    expect_served(s, "unheard", "10.00");
    eventually(in_mode(s.a, "binlog") && instance_metric(s.a, "priced_outside_lag_seconds") < 1);
}

TEST(a_stream_of_nothing_but_heartbeats_is_replaced) {
    struct stack s = following_on(db_shared());
    db_query(s.db, "LOCK TABLES price_instances WRITE"); // No beat is logged.
    eventually(strstr(instance_log(s.a), "nothing but heartbeats") != NULL);
    db_query(s.db, "UNLOCK TABLES");
    eventually(in_mode(s.a, "binlog"));
}

// A prepared XA transaction is in the binlog and not yet visible, as any commit is for a moment.
TEST(an_event_that_comes_before_its_commit_is_waited_out) {
    struct stack s = following_on(db_shared());
    price_set(s.b, "42", "10");
    struct db *early = db_session(s.db);
    struct tap *looks = proxy_count(s.a->mysql, "/* lock rows */");
    db_query(early, "XA START 'early'");
    sql_update(early, "42", "20");
    sql_insert(early, "43", "30");
    db_query(early, "XA END 'early'; XA PREPARE 'early'");
    tap_wait(looks, 6);
    expect_served(s, "42", "10.00");
    expect_served(s, "43", NULL);
    db_query(early, "XA COMMIT 'early'");
    expect_served(s, "42", "20.00");
    expect_served(s, "43", "30.00");
    expect(sweeps(s.a) == 1);
}

TEST(a_held_row_keeps_back_no_other) {
    struct stack s = following_on(db_shared());
    struct tap *look = proxy_hold_request(s.a->mysql, "/* lock rows */");
    db_query(s.db, "INSERT INTO prices (product_id, price, currency) SELECT n, 10, 'CNY' FROM %s",
             numbers(10));
    tap_wait(look, 1);
    struct db *holder = db_session(s.db);
    db_query(holder,
             "BEGIN; SELECT 1 FROM prices WHERE product_id = '4' AND price_list = 'default' FOR UPDATE");
    tap_release(look);
    instance_wait_metric(s.a, "priced_outside_edits_total", 9);
    sql_update(s.db, "5", "20");
    expect_served(s, "5", "20.00");
    expect_served(s, "4", NULL);
    eventually(instance_metric(s.a, "priced_outside_lag_seconds") >= 1);
    db_query(holder, "ROLLBACK");
    expect_served(s, "4", "10.00");
}
