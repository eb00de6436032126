// Instances of one database that use different Redis servers or prefixes, by mistake or during a move.
#include <string.h>

#include "support/stage.h"

// `old` has product 42 in its Redis at 100, and `new` deletes from somewhere else.
static void expect_no_write_behind_the_back_of(struct instance *old, struct instance *new) {
    eventually(strstr(instance_log(new), "stopped beating"));
    stage_await_heartbeat(new);
    struct reply *refusal = expect_problem(price_put(new, "42", "10"), 503, "store_unavailable");
    expect_contains(refusal->body, "PRICED_REDIS_URL or PRICED_REDIS_PREFIX");
    expect_contains(refusal->body, fmt(":%d ", old->port));
    expect_price(price_get(old, "42"), "100.00");

    proxy_heal(old->mysql);
    eventually(price_put(new, "42", "10")->status == 200);
    stage_lose_mysql(old, PROXY_REFUSE);
    expect_lacks(price_get(old, "42")->body, "100.00");
}

TEST(an_instance_with_another_prefix_is_never_left_behind) {
    struct stack s = stage_start(1);
    struct instance *other = instance_start(s.db, s.cache, LIST("PRICED_REDIS_PREFIX=other:"));
    stage_lose_mysql(s.a, PROXY_REFUSE);
    expect_no_write_behind_the_back_of(s.a, other);
}

TEST(nor_is_one_with_another_redis_that_was_cut_off_before_the_writer_started) {
    struct stack s = stage_start(1);
    stage_lose_mysql(s.a, PROXY_REFUSE);
    expect_no_write_behind_the_back_of(s.a, instance_start(s.db, cache_start(NULL), NULL));
}

TEST(a_write_is_not_acknowledged_if_such_an_instance_is_cut_off_meanwhile) {
    struct stack s = stage_start(1);
    struct instance *other = instance_start(s.db, cache_start(NULL), NULL);
    stage_await_heartbeat(s.a);
    struct tap *commit = proxy_hold_request(other->mysql, "/* commit */");
    struct call *write = price_put_begin(other, "42", "10");
    tap_wait(commit, 1);
    proxy_set(s.a->mysql, PROXY_REFUSE);
    tap_release(commit);
    expect_problem(call_finish(write), 504, "outcome_unknown");
}

TEST(a_move_to_another_redis_needs_no_downtime) {
    struct stack s = stage_start(2);
    struct cache *cache = cache_start(NULL);
    struct instance *old[] = {s.a, s.b};
    for (int i = 0; i < 2; i++) {
        struct instance *new = instance_start(s.db, cache, NULL);
        price_set(new, "42", fmt("1%d", i));
        expect_price(price_get(s.b, "42"), fmt("1%d.00", i));
        price_set(s.b, "42", fmt("2%d", i));
        expect_price(price_get(new, "42"), fmt("2%d.00", i));
        instance_stop(old[i]);
        price_set(new, "42", "30");
    }
}

TEST(a_crashed_instance_holds_up_a_move_only_until_it_is_known_to_be_gone) {
    struct stack s = stage_start(2);
    instance_kill(s.a);
    instance_kill(s.b);
    proxy_retarget(s.a->redis, cache_start(NULL)->port);
    instance_restart(s.a); // its own successor, but not b's
    eventually(strstr(price_put(s.a, "42", "10")->body, fmt(":%d ", s.b->port)));
    process_output(LIST(priced_binary(), "epoch", "--mysql-url", db_url(s.db, s.db->port)));
    eventually(price_put(s.a, "42", "10")->status == 200);
}

TEST(without_mysql_redis_is_believed_only_for_as_long_as_the_roster_says) {
    struct stack s = stack_start(
        1, LIST("PRICED_TTL_SECONDS=4", "PRICED_TTL_JITTER_SECONDS=0", "PRICED_NULL_TTL_SECONDS=1"));
    price_set(s.a, "42", "100");
    stage_fill(s.a, s.cache, "42", NULL);
    cache_command(s.cache, "PERSIST %s", cache_entry_key("42")); // as if another instance kept renewing it
    stage_lose_mysql(s.a, PROXY_REFUSE);
    eventually(price_get(s.a, "42")->status == 503);
    expect(cache_entry(s.cache, "42") != NULL);
}
