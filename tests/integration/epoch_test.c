// MySQL's past changes. Product 42 goes from 100 to 10, and then the database goes back to 100.
#include "support/stage.h"

// Returns the version that is about to be lost.
static int64_t cache_a_doomed_price(struct stack s) {
    int64_t version = reply_number(price_set(s.a, "42", "10"), "/version");
    stage_fill(s.a, s.cache, "42", NULL);
    stage_warm(s.a, "42", "10.00");
    if (s.b)
        stage_warm(s.b, "42", "10.00");
    return version;
}

static bool serves(struct instance *instance, const char *price) {
    return g_strcmp0(reply_text(price_get(instance, "42"), "/price"), price) == 0;
}

static void expect_a_new_version(struct instance *instance, int64_t lost_version) {
    struct reply *reply = NULL;
    eventually((reply = price_put(instance, "42", "20"))->status == 200);
    expect(reply_number(reply, "/version") > lost_version);
    expect_price(price_get(instance, "42"), "20.00");
}

TEST(a_dump_restored_under_running_instances_is_served) {
    struct stack s = stage_start(2);
    const char *dump = db_dump(s.db);
    int64_t lost = cache_a_doomed_price(s);
    db_restore(s.db, dump);

    eventually(serves(s.a, "100.00") && serves(s.b, "100.00"));
    expect_a_new_version(s.a, lost);
    expect_price(price_get(s.b, "42"), "20.00");
}

TEST(a_running_instance_does_not_make_a_restore_stop_at_a_duplicate_roster_row) {
    struct stack s = stage_start(1);
    db_query(s.db, "CREATE TEMPORARY TABLE dumped SELECT * FROM price_instances");
    struct tap *beat = proxy_hold_reply(s.a->mysql, "/* follow */");
    tap_wait(beat, 1);
    db_query(s.db, "TRUNCATE price_instances"); // as between a dump's CREATE TABLE and its INSERT
    struct tap *next_beat = proxy_hold_reply(s.a->mysql, "/* beat */");
    tap_release(beat);
    tap_wait(next_beat, 1);
    db_query(s.db, "INSERT INTO price_instances SELECT * FROM dumped");
    tap_release(next_beat);

    db_query(s.db, "TRUNCATE price_instances"); // as from a dump that was made with no instance running
    stage_await_heartbeat(s.a);
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_instances"), 1);
}

TEST(a_dump_restored_under_a_warm_redis_is_served_from_the_first_read) {
    struct stack s = stage_start(1);
    const char *dump = db_dump(s.db);
    int64_t lost = cache_a_doomed_price(s);
    instance_stop(s.a);
    db_restore(s.db, dump);
    expect(cache_entry(s.cache, "42"));

    instance_restart(s.a);
    expect_price(price_get(s.a, "42"), "100.00");
    expect_a_new_version(s.a, lost);
}

TEST(no_version_is_reused_even_when_nothing_remembers_it) {
    struct stack s = stage_start_on(db_private(NULL), 1);
    const char *dump = db_dump(s.db);
    assert_int_equal(priced_run(LIST("epoch"), s.a->options, NULL).status, 0); // a jump that the dump lacks
    int64_t lost = cache_a_doomed_price(s);
    instance_stop(s.a);
    db_restore(s.db, dump);
    cache_command(s.cache, "FLUSHALL");

    instance_restart(s.a);
    expect_a_new_version(s.a, lost);
}

TEST(a_failover_that_loses_commits_voids_the_caches_and_outwaits_old_leases) {
    struct stack s = stage_start_on(db_private(NULL), 2);
    struct db *standby = db_private(NULL);
    db_restore(standby, db_dump(s.db));
    db_query(standby, "DELETE FROM price_instances"); // it lags: the roster is lost with the rest
    int64_t lost = cache_a_doomed_price(s);

    stage_await_heartbeat(s.b);
    proxy_set(s.b->mysql, PROXY_REFUSE); // b still has a lease from the old primary
    db_kill(s.db);
    proxy_retarget(s.a->mysql, standby->port);
    eventually(serves(s.a, "100.00"));
    expect_a_new_version(s.a, lost);
    expect_problem(price_get(s.b, "42"), 503, "store_unavailable");

    proxy_retarget(s.b->mysql, standby->port);
    proxy_heal(s.b->mysql);
    stage_await_heartbeat(s.b);
    expect_price(price_get(s.b, "42"), "20.00");
    assert_int_equal(stage_epoch(s.b), stage_epoch(s.a));
}

TEST(a_restarted_mysql_starts_one_epoch) {
    struct stack s = stage_start_on(db_private(NULL), 3);
    int64_t epoch = stage_epoch(s.a);
    stage_await_heartbeat(s.a); // servers are told apart by the second in which they started
    stage_await_heartbeat(s.a);
    db_restart(s.db);
    eventually(stage_epoch(s.a) != epoch && stage_epoch(s.b) != epoch && stage_epoch(s.c) != epoch);
    expect_a_new_version(s.a, 0);
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_changes WHERE source = 'epoch'"), 2);
}

TEST(the_epoch_command_voids_every_cached_price) {
    struct stack s = stage_start(2);
    int64_t head = db_number(s.db, "SELECT head FROM prices_revision");
    db_query(s.db, "SET sql_log_bin = 0; START TRANSACTION; UPDATE prices SET price = 7;"
                   "UPDATE price_states SET price = 7; COMMIT");
    expect_price(price_get(s.a, "42"), "100.00");

    struct outcome outcome = priced_run(LIST("epoch"), s.a->options, NULL);
    assert_int_equal(outcome.status, 0);
    expect_price(price_get(s.a, "42"), "7.00");
    expect_price(price_get(s.b, "42"), "7.00");
    expect_a_new_version(s.b, head + 1);
}

// What is left of a restore that keeps the server and the tables, and so shows only in the rows.
static void rewind_rows(struct db *db) {
    db_query(db, "SET sql_log_bin = 0; START TRANSACTION; DELETE FROM price_changes WHERE revision > 1;"
                 "UPDATE prices SET price = 100; UPDATE price_states SET price = 100, version = 1;"
                 "UPDATE prices_revision SET head = 1; COMMIT");
}

TEST(rows_rewound_under_a_warm_redis_are_told_by_its_witness) {
    struct stack s = stage_start(1);
    int64_t lost = cache_a_doomed_price(s);
    instance_stop(s.a);
    rewind_rows(s.db);

    instance_restart(s.a);
    expect_price(price_get(s.a, "42"), "100.00");
    expect_a_new_version(s.a, lost);
}

TEST(rows_rewound_under_a_redis_that_lost_its_witness_are_told_by_a_stamp) {
    struct stack s = stage_start(1);
    int64_t lost = cache_a_doomed_price(s);
    instance_stop(s.a);
    rewind_rows(s.db);
    cache_command(s.cache, "DEL priced:witness");

    instance_restart(s.a);
    struct tap *hit =
        proxy_hold_request(s.a->redis, "MGET"); // the lock's second check finds the entry instead
    eventually(serves(s.a, "100.00"));
    tap_release(hit);
    expect_a_new_version(s.a, lost);
}

TEST(a_log_that_has_regrown_to_the_same_length_is_told_by_its_nonce) {
    struct stack s = stage_start(1);
    cache_a_doomed_price(s);
    proxy_set(s.a->redis, PROXY_REFUSE);
    cache_command(s.cache, "FLUSHALL");
    instance_freeze(s.a);
    rewind_rows(s.db);
    struct instance *stranger = instance_start(s.db, s.cache, NULL);
    price_set(stranger, "43", "1");
    instance_stop(stranger);

    instance_thaw(s.a);
    stage_await_heartbeat(s.a);
    expect_price(price_get(s.a, "42"), "100.00");
}

TEST(a_writer_that_meets_rewound_rows_before_its_beat_does_reuses_no_version) {
    struct stack s = stage_start(1);
    int64_t lost = cache_a_doomed_price(s);
    struct tap *beat = proxy_hold_request(s.a->mysql, "/* beat */");
    tap_wait(beat, 1);
    rewind_rows(s.db);

    struct call *write = price_put_begin(s.a, "42", "20");
    eventually(stage_history(s.db, "42") > 1 || instance_metric(s.a, "priced_row_retries_total") > 0);
    tap_release(beat);
    expect(reply_number(expect_success(call_finish(write)), "/version") > lost);
}
