// Instance c misses a write entirely and regains only Redis. Its floors know nothing, so these tests rest on
// the lock alone.
#include "support/stage.h"

static struct stack start_with_c_cut_off(void) {
    struct stack s = stage_start(3);
    stage_lose_mysql(s.c, PROXY_REFUSE);
    price_set(s.a, "witness", "1");
    expect_text(reply_source(expect_price(price_get(s.c, "42"), "100.00")), "redis");
    proxy_set(s.c->redis, PROXY_REFUSE);
    return s;
}

static void regain_redis(struct stack s) {
    proxy_heal(s.c->redis);
    stage_await_redis(s.c, true);
}

// For as long as it takes every worker to reconnect, the answer may only be that there is none.
static void expect_no_answer(struct instance *instance) {
    for (int64_t until = now_ms() + 1000; now_ms() < until; sleep_ms(20))
        expect_problem(price_get(instance, "42"), 503, "store_unavailable");
}

static void expect_only_the_new_price(struct stack s) {
    regain_redis(s);
    expect_no_answer(s.c);
    stage_fill(s.a, s.cache, "42", NULL);
    eventually(price_get(s.c, "42")->status == 200);
    expect_price(price_get(s.c, "42"), "10.00");
}

// An instance with nothing in memory has read 100 from MySQL, under the read lock, and has not yet heard so.
struct slow_load {
    struct instance *instance;
    struct tap *tap;
};

static struct slow_load begin_slow_load(struct instance *cold) {
    struct slow_load load = {cold, proxy_hold_reply(cold->mysql, "/* load */")};
    price_get_begin(cold, "42");
    tap_wait(load.tap, 1);
    return load;
}

static void finish_slow_load(struct slow_load load) {
    tap_release(load.tap);
    instance_wait_metric(load.instance, "priced_fills_total", 1);
}

TEST(a_late_fill_does_not_reach_an_instance_without_a_lease) {
    struct stack s = start_with_c_cut_off();
    instance_restart(s.b);
    cache_command(s.cache, "DEL %s", cache_entry_key("42"));
    struct slow_load load = begin_slow_load(s.b);
    price_set(s.a, "42", "10");
    finish_slow_load(load);
    expect_only_the_new_price(s);
}

static struct held_write lose_the_lock_before_the_commit(struct stack s) {
    instance_restart(s.b);
    struct held_write write = {.commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes")};
    write.call = price_put_begin(s.a, "42", "10");
    tap_wait(write.commit, 1);
    cache_command(s.cache, "DEL %s", cache_lock_key("42"));
    return write;
}

TEST(an_entry_filled_while_the_write_lock_was_lost_is_deleted_again) {
    struct stack s = start_with_c_cut_off();
    struct held_write write = lose_the_lock_before_the_commit(s);
    stage_fill(s.b, s.cache, "42", NULL);
    tap_release(write.commit);
    expect_success(call_finish(write.call));
    expect_only_the_new_price(s);
}

TEST(a_read_lock_taken_while_the_write_lock_was_lost_cannot_fill) {
    struct stack s = start_with_c_cut_off();
    struct held_write write = lose_the_lock_before_the_commit(s);
    struct slow_load load = begin_slow_load(s.b);
    tap_release(write.commit);
    expect_success(call_finish(write.call));
    finish_slow_load(load);
    expect_only_the_new_price(s);
}

TEST(a_rolled_back_redis_is_not_believed_without_a_lease) {
    struct stack s = start_with_c_cut_off();
    const char *old = cache_entry(s.cache, "42");
    cache_command(s.cache, "SAVE");
    price_set(s.a, "42", "10");
    instance_stop(s.a); // so that nobody mends the entry
    instance_stop(s.b);
    cache_restart(s.cache);

    regain_redis(s);
    expect_no_answer(s.c);
    expect_text(cache_entry(s.cache, "42"), old);
    proxy_heal(s.c->mysql);
    stage_await_heartbeat(s.c);
    expect_price(price_get(s.c, "42"), "10.00");
}

TEST(a_promoted_replica_that_missed_the_delete_is_not_believed_without_a_lease) {
    struct stack s = start_with_c_cut_off();
    struct cache *replica = cache_start(LIST(fmt("replicaof 127.0.0.1 %d", s.cache->port)));
    eventually(g_strrstr(cache_command(replica, "INFO replication"), "master_link_status:up"));
    cache_command(replica, "REPLICAOF NO ONE");
    price_set(s.a, "42", "10");
    expect(cache_entry(replica, "42"));

    proxy_retarget(s.c->redis, replica->port);
    regain_redis(s);
    expect_no_answer(s.c);
}
