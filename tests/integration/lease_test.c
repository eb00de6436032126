// An instance that cannot hear of a write must stop answering from memory before the write is acknowledged.
#include "support/stage.h"

TEST(a_frozen_instance_wakes_to_a_waiting_request_and_serves_no_old_price) {
    struct stack s = stage_start(2);
    instance_freeze(s.b);
    proxy_set(s.b->mysql, PROXY_BLACK_HOLE);
    proxy_drop_messages(s.b->redis, "");
    price_set(s.a, "42", "10");
    stage_fill(s.a, s.cache, "42", NULL);

    struct call *waiting = price_get_begin(s.b, "42");
    instance_thaw(s.b);
    struct reply *reply = call_finish(waiting);
    if (reply->status != 503) // which it is if b has given up on its Redis connection meanwhile
        expect_price(reply, "10.00");
    proxy_heal(s.b->mysql);
    eventually(price_get(s.b, "42")->status == 200);
    stage_warm(s.b, "42", "10.00");
}

TEST(a_beat_that_was_answered_late_gives_no_lease) {
    struct stack s = stage_start(2);
    proxy_drop_messages(s.b->redis, "");
    struct tap *roster = proxy_hold_reply(s.b->mysql, "/* beat */");
    tap_wait(roster, 1);
    struct tap *log = proxy_hold_reply(s.b->mysql, "/* follow */");
    tap_release(roster);
    tap_wait(log, 1); // the log has been read, without the write below
    instance_freeze(s.b);

    struct tap *next_beat = proxy_hold_request(s.b->mysql, "/* beat */");
    tap_release(log);
    price_set(s.a, "42", "10");
    assert_int_equal(instance_metric(s.a, "priced_lease_waits_total"), 1);

    instance_thaw(s.b);
    eventually(tap_count(next_beat) || instance_metric(s.b, "priced_lease_valid"));
    assert_int_equal(instance_metric(s.b, "priced_lease_valid"), 0);
    tap_release(next_beat);
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(an_instance_cut_off_from_both_stores_refuses_rather_than_guess) {
    struct stack s = stage_start(2);
    proxy_set(s.b->mysql, PROXY_BLACK_HOLE);
    proxy_set(s.b->redis, PROXY_BLACK_HOLE);
    price_set(s.a, "42", "10");

    expect_problem(price_get(s.b, "42"), 503, "store_unavailable");
    struct reply *asked = api(s.b, "GET", price_path("42"), .headers = {"Cache-Control: max-stale=600"});
    expect_field(expect_price(asked, "100.00"), "/stale", "true");
    eventually(api(s.b, "GET", "/readyz")->status == 503);

    proxy_heal(s.b->mysql);
    proxy_heal(s.b->redis);
    eventually(price_get(s.b, "42")->status == 200);
    stage_warm(s.b, "42", "10.00");
}

static void expect_writes_without_lease_waits(struct stack s) {
    for (int round = 1; round <= 6; round++) {
        price_set(s.a, "42", fmt("%d", round));
        stage_warm(s.b, "42", fmt("%d.00", round));
    }
    assert_int_equal(instance_metric(s.a, "priced_lease_waits_total"), 0);
}

TEST(an_instance_that_loses_only_redis_does_not_make_writes_wait_out_a_lease) {
    struct stack s = stage_start(2);
    proxy_set(s.b->redis, PROXY_REFUSE);
    stage_await_redis(s.b, false);
    expect_writes_without_lease_waits(s);
}

TEST(lost_messages_do_not_make_writes_wait_out_a_lease) {
    struct stack s = stage_start(2);
    proxy_drop_messages(s.a->redis, "ack ");
    proxy_drop_messages(s.b->redis, "head ");
    expect_writes_without_lease_waits(s);
}

TEST(a_request_does_not_share_a_load_from_before_the_last_write) {
    struct stack s = stack_start(2, NULL);
    price_set(s.b, "42", "100");
    struct tap *load = proxy_hold_reply(s.a->mysql, "/* load */");
    struct call *early = price_get_begin(s.a, "42");
    tap_wait(load, 1);
    price_set(s.b, "42", "10");

    struct call *late = price_get_begin(s.a, "42");
    eventually(call_done(late) || instance_metric(s.a, "priced_http_requests_parked") == 2);
    tap_release(load);
    expect_price(call_finish(late), "10.00");
    expect_success(call_finish(early));
    expect_price(price_get(s.a, "42"), "10.00");
}

TEST(an_instance_that_comes_back_to_a_pruned_log_forgets_everything) {
    struct stack s = stage_start(2);
    stage_lose_mysql(s.b, PROXY_REFUSE);
    price_set(s.a, "42", "10");
    price_set(s.a, "43", "1");
    price_set(s.a, "44", "1");
    db_query(s.db, "DELETE FROM price_changes WHERE product_id <> '44'");
    int64_t epoch = stage_epoch(s.a);

    proxy_heal(s.b->mysql);
    stage_await_heartbeat(s.b);
    expect_price(price_get(s.b, "42"), "10.00");
    assert_int_equal(stage_epoch(s.b), epoch);
}
