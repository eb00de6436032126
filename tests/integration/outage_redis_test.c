// A write goes without Redis when every instance applies it.
#include "integration/outage.h"
#include "support/lists.h"

TEST(without_redis_prices_and_lists_change_on_every_instance) {
    struct stack s = stack_start(3, LIST(WITH_ADMIN));
    struct instance *all[] = {s.a, s.b, s.c};
    cache_kill(s.cache);
    for (int i = 0; i < 9; i++) {
        price_set(all[i % 3], "42", fmt("%d", i + 1));
        for (int j = 0; j < 3; j++)
            stage_warm(all[j], "42", fmt("%d.00", i + 1));
    }
    assert_int_equal(instance_metric(s.a, "priced_writes_without_redis_total"), 3);

    list_set(s.a, "default", "'private':true");
    expect_status(price_get(s.b, "42"), 401);
    instance_stop(s.c);
    price_set(s.a, "42", "20");
}

static int64_t time_of_twenty_polls(struct instance *instance) {
    int64_t began = now_ms();
    tap_wait(proxy_count(instance->mysql, "/* follow */"), 20);
    return now_ms() - began;
}

TEST(mysql_is_polled_slowly_once_nobody_writes) {
    struct stack s = stage_start(1);
    lose_redis(s.a);
    price_set(s.a, "42", "10");
    eventually(time_of_twenty_polls(s.a) > 600);
}

TEST(the_others_poll_for_the_writes_of_an_instance_that_has_lost_redis) {
    struct stack s = stage_start(2);
    lose_redis(s.a);
    struct tap *reads = proxy_count(s.b->mysql, "/* follow */");
    struct tap *beats = proxy_count(s.b->mysql, "/* beat */");
    eventually(tap_count(reads) > tap_count(beats) + 10);

    const char *old = cache_entry(s.cache, "42");
    price_set(s.a, "42", "10");
    expect_text(cache_entry(s.cache, "42"), old);
    stage_lose_mysql(s.b, PROXY_REFUSE); // b never doubted this Redis, so only its floor refuses the entry
    expect_never(s.b, "42", "100.00");
}

TEST(redis_returns_from_a_snapshot_and_then_mysql_fails) {
    struct stack s = stage_start(2);
    const char *old = cache_entry(s.cache, "42");
    cache_command(s.cache, "SAVE");
    cache_kill(s.cache);
    price_set(s.a, "42", "10");
    stage_warm(s.a, "42", "10.00");
    proxy_set(s.a->redis, PROXY_REFUSE); // or it would mend the entry
    cache_restart(s.cache);
    instance_stop(s.b);
    s.b->options = list_join(s.b->options, LIST("PRICED_MEMORY_CACHE_MB=0"));
    instance_restart(s.b);

    stage_lose_mysql(s.b, PROXY_REFUSE);
    expect_text(cache_entry(s.cache, "42"), old);
    expect_never(s.b, "42", "100.00");

    proxy_heal(s.a->redis);
    stage_await_redis(s.a, true);
    stage_lose_mysql(s.a, PROXY_REFUSE);
    eventually(answers_from(s.a, "42", "memory"));
    expect_price(price_get(s.a, "42"), "10.00");
}

TEST(an_instance_lapses_in_mid_write) {
    struct stack s = stage_start(2);
    stage_await_heartbeat(s.b);
    lose_redis(s.a);
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(commit, 1);
    proxy_set(s.b->mysql, PROXY_REFUSE);
    tap_release(commit);
    expect_problem(call_finish(write), 504, "outcome_unknown");
    expect_price(price_get(s.b, "42"), "100.00");

    // A client that repeats its request may find nothing left to do for 42, and write only other products.
    proxy_heal(s.a->redis);
    stage_await_redis(s.a, true);
    price_set(s.a, "other", "1");
    expect(cache_entry(s.cache, "42") != NULL);
    expect_never(s.b, "42", "100.00");
}
