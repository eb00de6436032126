// Release 0.1.0 deletes lapsed rows, so near it a write needs Redis.
#include <inttypes.h>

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

static bool is_noticed(struct stack s, int64_t epoch) {
    cache_command(s.cache, "PUBLISH priced:events %s", fmt("ack 1 %" PRId64 " 1", epoch));
    return instance_metric(s.a, "priced_writes_need_redis") > 0;
}

TEST(so_does_an_instance_that_is_heard_and_has_no_row) {
    struct stack s = stage_start(1);
    int64_t epoch = db_number(s.db, "SELECT epoch FROM prices_revision");
    await_need_for_redis(s.a, false);
    eventually(is_noticed(s, epoch));
    lose_redis(s.a);
    stage_await_heartbeat(s.a);
    expect_write_refused(s, "an earlier release");
}
