// The witness is lost, on one Redis and under Sentinel.
#include "integration/outage_witness.h"

static const char *const *behind_a_sentinel(const struct cache *sentinel) {
    return list_join(
        LIST(fmt("PRICED_REDIS_URL=redis+sentinel://127.0.0.1:%d/" PRIMARY_NAME, sentinel->port)), NULL);
}

TEST(the_witness_is_evicted_and_flushed) {
    struct cache *cache = cache_start(NULL);
    evict_and_flush(start_with_b_cut_off(cache, NULL), cache);
}

TEST(the_witness_is_rolled_back) {
    struct cache *cache = cache_start(NULL);
    roll_back(start_with_b_cut_off(cache, NULL), cache);
}

TEST(the_witness_is_evicted_and_flushed_under_sentinel) {
    struct cache *primary = cache_start(NULL);
    evict_and_flush(start_with_b_cut_off(NULL, behind_a_sentinel(sentinel_start(primary->port, 1, NULL))),
                    primary);
}

TEST(a_sentinel_names_a_replica_that_missed_the_write) {
    struct cache *primary = cache_start(NULL);
    struct cache *replica = cache_start(LIST(fmt("replicaof 127.0.0.1 %d", primary->port)));
    struct cache *sentinel = sentinel_start(primary->port, 2, NULL);
    struct stack s = start_with_b_cut_off(NULL, behind_a_sentinel(sentinel));
    eventually(g_strcmp0(cache_command(replica, "HGET " WITNESS " lists"),
                         cache_command(primary, "HGET " WITNESS " lists")) == 0);
    cache_command(sentinel, "SENTINEL REMOVE " PRIMARY_NAME);
    cache_command(replica, "REPLICAOF NO ONE");
    write_and_leave(s);
    cache_kill(primary);
    cache_command(sentinel, "SENTINEL MONITOR " PRIMARY_NAME " 127.0.0.1 %d 2", replica->port);
    eventually(strstr(cache_command(replica, "PUBSUB NUMSUB priced:events"), "\n1"));
    expect_b_is_not_fooled(s, replica);
}
