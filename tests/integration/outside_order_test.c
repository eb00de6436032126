// A small edit by SQL is not served behind large ones. `make scale` has the times.
#include "integration/outside.h"

enum { BATCH = 500 };

static struct stack start(int rows) {
    struct db *db = db_shared();
    tables_create(db);
    tables_fill(db, rows);
    struct stack s = stack_start_on(db, cache_start(NULL), 1, LIST(SLOW_SWEEP));
    eventually(in_mode(s.a, "binlog") && sweeps(s.a) == 1);
    return s;
}

static void update_range(struct db *db, int first, int count) {
    db_query(db, "UPDATE prices SET price = 2 WHERE product_id >= '!%07d' AND product_id < '!%07d'", first,
             first + count);
}

// The instance takes a first edit and stops, so that the rest queue up.
static struct tap *pause_reconciling(struct stack s) {
    struct tap *pause = proxy_hold_request(s.a->mysql, "/* restoring */");
    sql_insert(s.db, "first", "1");
    tap_wait(pause, 1);
    return pause;
}

// DDL that mentions `prices` is logged once the events before it are queued. It starts a full-speed sweep.
static void await_binlog_and_sweep(struct stack s) {
    db_query(s.db, "CREATE TABLE marker LIKE prices");
    eventually(strstr(instance_log(s.a), "TRUNCATE or DDL") != NULL);
}

static void expect_served_early(struct stack s, struct tap *pause) {
    await_binlog_and_sweep(s);
    // On a slow machine MySQL ends the paused session, and the instance may have gone on already.
    const char *head = db_query(s.db, "SELECT head FROM prices_revision");
    tap_release(pause);
    eventually(serves(s.a, "single", "10.00"));
    assert_in_range(db_number(s.db,
                              "SELECT COUNT(*) FROM price_changes WHERE revision > %s AND revision < "
                              "(SELECT version FROM price_states WHERE product_id = 'single')",
                              head),
                    0, 2 * BATCH);
}

TEST(one_edit_passes_more_large_updates_than_can_wait) {
    enum { EACH = 35000 };
    struct stack s = start(3 * EACH + 2 * BATCH);
    struct tap *pause = pause_reconciling(s);
    for (int i = 0; i < 3; i++)
        update_range(s.db, i * EACH, EACH);
    sql_insert(s.db, "single", "10");
    update_range(s.db, 3 * EACH, 2 * BATCH);
    expect_served_early(s, pause);
}

TEST(one_edit_between_large_updates_passes_them) {
    struct stack s = start(6000);
    struct tap *pause = pause_reconciling(s);
    update_range(s.db, 0, 3000);
    sql_insert(s.db, "single", "10");
    update_range(s.db, 3000, 3000);
    expect_served_early(s, pause);
    instance_wait_metric(s.a, "priced_outside_edits_total", 6002);
}

TEST(one_edit_passes_a_flood_of_small_ones) {
    struct stack s = start(5000);
    struct tap *pause = pause_reconciling(s);
    for (int first = 0; first < 5000; first += 50)
        update_range(s.db, first, 50);
    sql_insert(s.db, "single", "10");
    expect_served_early(s, pause);
    instance_wait_metric(s.a, "priced_outside_edits_total", 5002);
}

// Each held row of a batch costs two transactions.
TEST(one_edit_does_not_wait_for_a_batch_of_held_rows) {
    struct stack s = start(BATCH);
    struct tap *batch = proxy_hold_request(s.a->mysql, "/* lock rows */");
    update_range(s.db, 0, BATCH);
    tap_wait(batch, 1);
    db_query(db_session(s.db),
             "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; SELECT 1 FROM prices FOR UPDATE");
    sql_insert(s.db, "single", "10");
    await_binlog_and_sweep(s);
    struct tap *tries = proxy_count(s.a->mysql, "/* lock rows */");
    struct tap *single = proxy_hold_request(s.a->mysql, "'single'))) FOR UPDATE");
    tap_release(batch);
    tap_wait(single, 1);
    assert_in_range(tap_count(tries), 0, 5);
}
