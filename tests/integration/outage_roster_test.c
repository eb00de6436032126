// Without Redis, a write is refused while some instance could miss it and go on serving from there.
#include "integration/outage.h"

static const char *name_of(const struct instance *instance) {
    return fmt(":%d ", instance->port);
}

TEST(in_a_partition_with_one_store_on_each_side_reads_go_on_and_writes_stop) {
    struct stack s = stage_start(2);
    stage_lose_mysql(s.b, PROXY_REFUSE);
    lose_redis(s.a);
    expect_write_refused(s, name_of(s.b));
    expect_problem(price_put(s.b, "42", "10"), 503, "store_unavailable");
    expect_price(price_get(s.a, "42"), "100.00");
    eventually(answers_from(s.b, "42", "memory"));

    // Neither a rebuilt table nor a new writer forgets b.
    db_query(s.db, "OPTIMIZE TABLE price_instances");
    instance_kill(s.a);
    instance_restart(s.a);
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_instances") <= 2);
    stage_await_heartbeat(s.a);
    expect_write_refused(s, name_of(s.b));

    proxy_heal(s.b->mysql);
    expect_writes(s);
    expect_price(price_get(s.b, "42"), "10.00");
}

static struct stack start_after_a_crash(void) {
    struct stack s = stage_start(2);
    instance_kill(s.b);
    cache_kill(s.cache);
    expect_write_refused(s, name_of(s.b));
    return s;
}

TEST(a_crashed_instance_stops_them_until_it_has_a_successor) {
    struct stack s = start_after_a_crash();
    instance_restart(s.b);
    expect_writes(s);
}

TEST(or_until_an_operator_says_that_it_is_gone) {
    struct stack s = start_after_a_crash();
    declare_gone(s.db);
    expect_writes(s);
}

TEST(or_until_the_time_that_its_row_states_has_passed) {
    struct stack s = start_after_a_crash();
    db_query(s.db, "UPDATE price_instances SET fallback_ms = 1000 WHERE lapsed");
    instance_restart(s.a); // which reads that anew
    expect_writes(s);
}

TEST(but_not_because_the_clock_of_mysql_has_jumped) {
    struct stack s = start_after_a_crash();
    db_query(s.db, "UPDATE price_instances SET seen_at_ms = seen_at_ms - 2 * fallback_ms WHERE lapsed");
    instance_restart(s.a); // which cleans up at once
    stage_await_heartbeat(s.a);
    expect_write_refused(s, name_of(s.b));
}
