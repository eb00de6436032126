// Release 0.1.0 deletes lapsed rows, so near it a write needs Redis.
#include "integration/outage.h"

TEST(an_instance_of_the_first_release_stops_writes_without_redis_even_after_its_row_is_gone) {
    struct stack s = stage_start(1);
    lose_redis(s.a);
    db_query(s.db, "INSERT INTO price_instances (id, name, beat, lease_ms, epoch, applied) "
                   "VALUES (1, 'old', 1, 600000, 0, 0)");
    expect_write_refused(s, "old runs an earlier release");
    stage_await_heartbeat(s.a);
    db_query(s.db, "DELETE FROM price_instances WHERE id = 1");
    instance_restart(s.a);
    stage_await_heartbeat(s.a);
    expect_write_refused(s, "an earlier release");
    declare_gone(s.db);
    expect_writes(s);
}

static bool is_noticed(struct stack s) {
    cache_command(s.cache, "PUBLISH priced:events %s", "ack 1 1 1");
    return instance_metric(s.a, "priced_writes_need_redis") > 0;
}

TEST(so_does_an_instance_that_is_heard_and_has_no_row) {
    struct stack s = stage_start(1);
    await_need_for_redis(s.a, false);
    eventually(is_noticed(s));
    lose_redis(s.a);
    stage_await_heartbeat(s.a);
    expect_write_refused(s, "an earlier release");
}

TEST(one_that_is_heard_once_as_it_starts_and_once_as_it_stops_does_not) {
    struct stack s = stage_start(1);
    await_need_for_redis(s.a, false);
    is_noticed(s);
    await_probes(s.a);
    sleep_ms(3100); // longer than a stranger is watched
    is_noticed(s);
    stage_await_heartbeat(s.a);
    assert_int_equal(instance_metric(s.a, "priced_writes_need_redis"), 0);
}
