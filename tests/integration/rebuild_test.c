// A rebuilt table is as new as a restored one, but must not be taken for one.
#include "support/stage.h"

#define ALL_TABLES                                                                                        \
    "price_changes, price_idempotency, price_instances, price_pins, price_pruned_batches, price_schema, " \
    "price_states, prices, prices_revision"

// Creation times count in seconds.
static void await_next_second(struct db *db) {
    eventually(db_number(db,
                         "SELECT MAX(create_time) < NOW() - INTERVAL 1 SECOND FROM information_schema.tables "
                         "WHERE table_schema = DATABASE()"));
}

static void reconnect(struct instance *instance) {
    proxy_cut(instance->mysql);
    stage_await_heartbeat(instance);
}

static bool serves(struct instance *instance, const char *price) {
    return g_strcmp0(reply_text(price_get(instance, "42"), "/price"), price) == 0;
}

TEST(maintenance_keeps_the_caches_and_holds_up_no_outside_edit) {
    struct stack s = stage_start(2);
    int64_t epoch = stage_epoch(s.a);
    int edits = 0;
    for (const char *const *sql =
             LIST("OPTIMIZE TABLE price_changes", "ALTER TABLE price_states FORCE, ALGORITHM = COPY",
                  "OPTIMIZE TABLE " ALL_TABLES);
         *sql; sql++) {
        await_next_second(s.db);
        db_query(s.db, "%s", *sql);
        const char *id = fmt("edit-%d", ++edits);
        db_query(s.db, "INSERT INTO prices (product_id, price, currency) VALUES ('%s', 5, 'CNY')", id);
        eventually(price_get(s.b, id)->status == 200);
        reconnect(s.a);
        assert_int_equal(stage_epoch(s.a), epoch);
    }
    expect_text(reply_source(price_get(s.a, "42")), "memory");
    expect_lacks(instance_log(s.a), "being replaced");
    expect_lacks(instance_log(s.b), "being replaced");
}

TEST(maintenance_while_no_instance_runs_keeps_redis_warm) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    instance_stop(s.a);
    await_next_second(s.db);
    db_query(s.db, "OPTIMIZE TABLE price_changes, price_states, prices");
    instance_restart(s.a);
    assert_int_equal(stage_epoch(s.a), epoch);
    expect_text(reply_source(price_get(s.a, "42")), "redis");
}

// Release 0.1.0 hashes the newest creation time, and would start an epoch against any other name.
TEST(the_name_that_the_first_release_gives_the_server_is_left_alone) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    await_next_second(s.db);
    db_query(s.db, "OPTIMIZE TABLE price_changes");
    const char *name = db_query(
        s.db, "SET time_zone = '+00:00'; SELECT SHA2(CONCAT_WS(' ', @@server_id, @@hostname, @@port, "
              "UUID_SHORT() >> 24, MAX(create_time)), 256) FROM information_schema.tables "
              "WHERE table_schema = DATABASE() AND table_name IN ('price_changes', 'price_states', "
              "'prices_revision')");
    db_query(s.db, "UPDATE prices_revision SET server = '%s'", name);
    price_set(s.a, "42", "10");
    instance_restart(s.a);
    assert_int_equal(stage_epoch(s.a), epoch);
    expect_text(db_query(s.db, "SELECT server FROM prices_revision"), name);
}

static const char *dump_then_cache_10(struct stack s, const char *const *tables) {
    const char *dump = db_dump_tables(s.db, tables);
    price_set(s.a, "42", "10");
    stage_fill(s.a, s.cache, "42", NULL);
    stage_warm(s.a, "42", "10.00");
    await_next_second(s.db);
    return dump;
}

TEST(restored_states_void_the_caches) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    db_restore(s.db, dump_then_cache_10(s, LIST("price_states")));
    eventually(stage_epoch(s.a) != epoch);
}

TEST(states_restored_while_no_instance_runs_void_the_caches) {
    struct stack s = stage_start(1);
    const char *dump = dump_then_cache_10(s, LIST("price_states", "prices"));
    instance_stop(s.a);
    db_restore(s.db, dump);
    instance_restart(s.a);
    expect_price(price_get(s.a, "42"), "100.00");
}

TEST(states_restored_some_time_after_the_log_void_the_caches_again) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    const char *states = db_dump_tables(s.db, LIST("price_states", "prices"));
    db_restore(s.db, dump_then_cache_10(s, LIST("price_changes")));
    eventually(stage_epoch(s.a) != epoch);
    stage_await_heartbeat(s.a);
    stage_warm(s.a, "42", "10.00");
    epoch = stage_epoch(s.a);
    await_next_second(s.db);
    db_restore(s.db, states);
    eventually(stage_epoch(s.a) != epoch && serves(s.a, "100.00"));
}

// Loads may have met half-filled tables.
TEST(a_restore_that_loses_no_change_still_voids_the_caches) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    const char *dump = db_dump(s.db);
    await_next_second(s.db);
    stage_await_heartbeat(s.a);
    db_restore(s.db, dump);
    eventually(stage_epoch(s.a) != epoch);
}

TEST(a_restore_is_noticed_when_a_heartbeat_overwrites_the_restored_roster) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    const char *log = db_dump_tables(s.db, LIST("price_changes"));
    const char *rest = db_dump_tables(s.db, LIST("price_states", "prices", "prices_revision"));
    await_next_second(s.db);
    db_restore(s.db, log);
    stage_await_heartbeat(s.a);
    struct tap *heartbeat = proxy_hold_request(s.a->mysql, "/* beat */");
    tap_wait(heartbeat, 1);
    db_query(s.db, "UPDATE price_instances SET beat = 1");
    tap_release(heartbeat);
    stage_await_heartbeat(s.a);
    db_restore(s.db, rest);
    eventually(stage_epoch(s.a) != epoch);
}
