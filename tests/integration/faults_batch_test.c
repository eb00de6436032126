// Writes that meet: in one transaction, on overlapping products, or under one Idempotency-Key.
#include "support/stage.h"

// Sets the products from `first` to `last`, in that order.
static char *batch_body(int first, int last, int price) {
    GString *body = g_string_new("{\"prices\":[");
    int step = first < last ? 1 : -1;
    for (int id = first; id != last + step; id += step)
        g_string_append_printf(body, "%s{\"product_id\":\"p%03d\",\"price\":\"%d\"}", id == first ? "" : ",",
                               id, price);
    return scope_own(g_string_free(g_string_append(body, "]}"), false), g_free);
}

TEST(a_held_row_delays_only_its_own_product) {
    struct stack s = stage_start(1);
    struct db *outsider = db_hold_row(s.db, "42");

    // With both committers busy, the next writes share a transaction.
    struct tap *busy[2];
    for (int i = 0; i < 2; i++)
        busy[i] = stage_commit(s.a, s.db, fmt("busy-%d", i), "1.00").commit;
    struct call *calls[5];
    for (int i = 0; i < 5; i++)
        calls[i] = price_put_begin(s.a, fmt("%d", 40 + i), "10");
    instance_wait_metric(s.a, "priced_queue_depth{queue=\"commits\"}", 5);
    tap_release(busy[0]);
    tap_release(busy[1]);

    for (int i = 0; i < 5; i++)
        if (i != 2)
            expect_success(call_finish(calls[i]));
    expect(!call_done(calls[2]));
    expect_price(price_get(s.a, "42"), "100.00");
    db_query(outsider, "COMMIT");
    expect_price(call_finish(calls[2]), "10.00");
}

TEST(a_row_that_stays_held_refuses_its_batch_whole) {
    struct stack s = stack_start(1, NULL);
    expect_success(api(s.a, "PATCH", "/prices", .body = batch_body(1, 3, 100)));
    struct db *outsider = db_hold_row(s.db, "p002");
    expect_problem(api(s.a, "PATCH", "/prices", .body = batch_body(1, 3, 10)), 503, "product_busy");
    db_query(outsider, "COMMIT");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM prices WHERE price = 100"), 3);
    expect_price(price_put(s.a, "p001", "20"), "20.00");
}

// Each change starts from the version that the one before it made, and the last is what is stored.
static void expect_unbroken_history(struct db *db) {
    assert_int_equal(db_number(db,
                               "SELECT COUNT(*) FROM (SELECT old_version, LAG(revision, 1) OVER (PARTITION "
                               "BY product_id ORDER BY revision) AS earlier FROM price_changes WHERE "
                               "product_id <> '') AS links WHERE old_version <> COALESCE(earlier, 0)"),
                     0);
    assert_int_equal(db_number(db,
                               "SELECT COUNT(*) FROM price_states JOIN price_changes ON revision = version "
                               "JOIN prices ON prices.product_id = price_states.product_id "
                               "WHERE prices.price <> new_price"),
                     0);
}

TEST(overlapping_batches_in_opposite_orders_neither_deadlock_nor_lose_a_change) {
    enum { ROUNDS = 8 };
    struct stack s = stack_start(2, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        // More locks than one script takes, and both sets on their way at once.
        struct tap *taps[] = {proxy_hold_request(s.a->redis, REDIS_STEP("write")),
                              proxy_hold_request(s.b->redis, REDIS_STEP("write"))};
        struct call *up = api_begin(s.a, "PATCH", "/prices", .body = batch_body(1, 600, 2 * round));
        struct call *down = api_begin(s.b, "PATCH", "/prices", .body = batch_body(700, 101, 2 * round + 1));
        tap_wait(taps[0], 1);
        tap_wait(taps[1], 1);
        tap_release(taps[round % 2]);
        tap_release(taps[1 - round % 2]);
        expect_success(call_finish(up));
        expect_success(call_finish(down));
        assert_int_equal(db_number(s.db, "SELECT COUNT(DISTINCT price) FROM prices WHERE product_id BETWEEN "
                                         "'p101' AND 'p600'"),
                         1);
    }
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_changes WHERE source = 'api'"),
                     ROUNDS * 1200);
    expect_unbroken_history(s.db);
}

TEST(a_batch_that_waits_for_one_lock_gives_up_the_later_ones) {
    struct stack s = stack_start(2, NULL);
    struct held_write first = stage_commit(s.a, s.db, "p001", "1.00");
    struct call *batch = api_begin(s.b, "PATCH", "/prices", .body = batch_body(3, 1, 10));
    instance_wait_metric(s.b, "priced_lock_waits_total{side=\"write\"}", 1);
    price_set(s.a, "p003", "3");
    expect(!call_done(batch));

    tap_release(first.commit);
    expect_field(expect_success(call_finish(batch)), "/updated", "2");
    expect_unbroken_history(s.db);
}

#define KEYED(instance, text) \
    instance, "PATCH", "/prices", .body = (text), .headers = {"Idempotency-Key: nightly-7"}
#define keyed(...) api(__VA_ARGS__)
#define keyed_begin(...) api_begin(__VA_ARGS__)

TEST(an_idempotency_key_is_replayed_by_another_instance) {
    struct stack s = stack_start(2, NULL);
    struct reply *first = expect_success(keyed(KEYED(s.a, batch_body(1, 3, 10))));
    price_set(s.a, "p002", "20");

    struct reply *again = expect_success(keyed(KEYED(s.b, batch_body(1, 3, 10))));
    expect_text(again->body, first->body);
    expect_text(reply_header(again, "Idempotent-Replayed"), "true");
    expect_price(price_get(s.b, "p002"), "20.00");
    expect_problem(keyed(KEYED(s.b, batch_body(1, 3, 11))), 422, "idempotency_key_reused");
}

TEST(an_idempotency_key_survives_a_crash_after_the_commit) {
    struct stack s = stack_start(2, NULL);
    struct tap *commit = proxy_hold_reply(s.a->mysql, "INSERT INTO price_changes");
    keyed_begin(KEYED(s.a, batch_body(1, 3, 10)));
    tap_wait(commit, 1);
    eventually(stage_history(s.db, "p002") == 1);
    instance_kill(s.a);
    price_set(s.b, "p002", "20");

    struct reply *retry = expect_field(keyed(KEYED(s.b, batch_body(1, 3, 10))), "/created", "3");
    assert_int_equal(reply_number(retry, "/changes/0/new/version"),
                     reply_number(price_get(s.b, "p001"), "/version"));
    expect_price(price_get(s.b, "p002"), "20.00");
}

TEST(an_idempotency_key_is_free_again_after_a_crash_before_the_commit) {
    struct stack s = stack_start(2, NULL);
    struct tap *commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes");
    keyed_begin(KEYED(s.a, batch_body(1, 3, 10)));
    tap_wait(commit, 1);
    instance_kill(s.a);
    tap_drop(commit);

    struct reply *retry = expect_field(keyed(KEYED(s.b, batch_body(1, 3, 10))), "/created", "3");
    expect_text(reply_header(retry, "Idempotent-Replayed"), NULL);
    expect_price(price_get(s.b, "p002"), "10.00");
}

TEST(one_idempotency_key_on_two_requests_at_once_lets_one_through) {
    struct stack s = stack_start(2, NULL);
    struct tap *commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes");
    struct call *slow = keyed_begin(KEYED(s.a, batch_body(1, 3, 10)));
    tap_wait(commit, 1); // a has looked for the key, and found none
    expect_success(keyed(KEYED(s.b, batch_body(4, 6, 10))));
    tap_release(commit);

    expect_problem(call_finish(slow), 422, "idempotency_key_reused");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM prices"), 3);
}
