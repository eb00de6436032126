// Redis or MySQL forgets, splits, stops or hangs.
#include "support/stage.h"

static void expect_everywhere(struct stack s, const char *price) {
    expect_price(price_get(s.a, "42"), price);
    expect_price(price_get(s.b, "42"), price);
}

TEST(a_flush_in_the_middle_of_a_write_leaves_no_old_price) {
    struct stack s = stage_start(2);
    struct tap *commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes");
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(commit, 1);
    cache_command(s.cache, "FLUSHALL");
    cache_command(s.cache, "SCRIPT FLUSH");
    struct instance *late = instance_start(s.db, s.cache, NULL);
    stage_fill(late, s.cache, "42", NULL); // the lock is gone, so 100 gets in
    tap_release(commit);

    expect_success(call_finish(write));
    expect_price(price_get(late, "42"), "10.00");
    expect_everywhere(s, "10.00");
}

TEST(an_evicting_redis_serves_no_old_price) {
    struct stack s = stack_start_on(db_shared(), cache_start(LIST("maxmemory-policy allkeys-random")), 2,
                                    LIST("PRICED_MEMORY_CACHE_MB=0"));
    cache_command(s.cache, "CONFIG SET maxmemory 4mb");
    const char *ballast = repeated("x", 100000);
    for (int round = 1; round <= 40; round++) {
        price_set(s.a, "42", fmt("%d", round));
        expect_everywhere(s, fmt("%d.00", round));
        for (int i = 0; i < 10; i++)
            cache_command(s.cache, "SET ballast-%d-%d %s", round, i, ballast);
        expect_everywhere(s, fmt("%d.00", round));
    }
    expect_lacks(cache_command(s.cache, "INFO stats"), "evicted_keys:0");
}

TEST(a_redis_restarted_from_an_older_snapshot_serves_no_old_price) {
    struct stack s = stage_start(2);
    const char *old = cache_entry(s.cache, "42");
    cache_command(s.cache, "SAVE");
    price_set(s.a, "42", "10");
    cache_restart(s.cache);
    expect_text(cache_entry(s.cache, "42"), old);

    struct instance *late = instance_start(s.db, s.cache, NULL); // has only the log to go by
    expect_price(price_get(late, "42"), "10.00");
    expect_everywhere(s, "10.00");
    stage_fill(late, s.cache, "42", old);
}

TEST(instances_that_see_different_redis_primaries_serve_no_old_price) {
    struct stack s = stage_start(2);
    struct cache *other = cache_start(NULL);
    proxy_retarget(s.b->redis, other->port);
    eventually(cache_number(other, "EXISTS priced:witness"));
    for (int round = 1; round <= 4; round++) {
        const char *price = fmt("%d.00", round);
        eventually(price_put(round % 2 ? s.a : s.b, "42", price)->status == 200);
        expect_everywhere(s, price);
        stage_fill(s.a, s.cache, "42", NULL);
        stage_fill(s.b, other, "42", NULL);
    }
}

static void expect_life_without_redis(struct stack s) {
    expect_everywhere(s, "100.00");
    expect_price(price_get(s.b, "cold"), "5.00");
    expect_problem(price_get(s.b, "unknown"), 404, "price_not_found");
    price_set(s.a, "42", "20");
    expect_everywhere(s, "20.00");
    expect_status(api(s.b, "GET", "/readyz"), 200);
}

static void expect_recovery(struct stack s) {
    eventually(price_put(s.a, "42", "10")->status == 200);
    expect_everywhere(s, "10.00");
    stage_fill(s.b, s.cache, "42", NULL);
    stage_warm(s.b, "42", "10.00");
}

TEST(without_redis_reads_and_writes_go_on) {
    struct stack s = stage_start(2);
    price_set(s.a, "cold", "5");
    cache_kill(s.cache);
    expect_life_without_redis(s);
    cache_restart(s.cache);
    expect_recovery(s);
}

TEST(while_redis_hangs_reads_and_writes_go_on) {
    struct stack s = stage_start(2);
    price_set(s.a, "cold", "5");
    process_signal(s.cache->process, SIGSTOP);
    expect_life_without_redis(s);
    process_signal(s.cache->process, SIGCONT);
    expect_recovery(s);
}

static void expect_life_without_mysql(struct stack s) {
    enum { READS = 200, WAIT_FOR_A_BEAT_MS = 200 };
    eventually(instance_metric(s.b, "priced_lease_valid") == 0);
    eventually(g_str_equal(reply_source(price_get(s.b, "42")), "memory"));
    int64_t began = now_ms();
    struct client *client = client_new();
    for (int i = 0; i < READS; i++) {
        struct reply *reply = client_call(client, s.b, REQUEST("GET", price_path("42")));
        expect_text(reply_source(expect_price(reply, "100.00")), "memory");
    }
    expect(now_ms() - began < READS * WAIT_FOR_A_BEAT_MS / 2); // they did not each wait for MySQL

    struct call *miss = price_get_begin(s.b, "cold");
    expect_problem(price_put(s.a, "cold", "6"), 503, "store_unavailable");
    expect_problem(call_finish(miss), 503, "store_unavailable");
    expect_status(api(s.b, "GET", "/readyz"), 200);
}

TEST(without_mysql_what_is_cached_goes_on) {
    struct stack s = stage_start_on(db_private(NULL), 2);
    price_set(s.a, "cold", "5");
    stage_await_heartbeat(s.b);
    db_kill(s.db);
    expect_life_without_mysql(s);
    db_restart(s.db);
    expect_recovery(s);
    expect_price(price_get(s.b, "cold"), "5.00");
}

TEST(while_mysql_hangs_what_is_cached_goes_on) {
    struct stack s = stage_start_on(db_private(NULL), 2);
    price_set(s.a, "cold", "5");
    int64_t epoch = stage_epoch(s.a);
    stage_await_heartbeat(s.b);
    process_signal(s.db->process, SIGSTOP);
    expect_life_without_mysql(s);
    process_signal(s.db->process, SIGCONT);
    expect_recovery(s);
    expect_price(price_get(s.b, "cold"), "5.00");
    assert_int_equal(stage_epoch(s.a), epoch); // the same server, so the caches were kept
}

TEST(a_write_refused_for_want_of_mysql_does_not_cost_redis_the_price) {
    struct stack s = stage_start(1);
    stage_lose_mysql(s.a, PROXY_REFUSE);
    expect_problem(price_put(s.a, "42", "10"), 503, "store_unavailable");
    expect(cache_entry(s.cache, "42") != NULL);
    expect_price(price_get(s.a, "42"), "100.00");
}
