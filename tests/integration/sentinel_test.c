#include <string.h>

#include "support/stage.h"
#include "support/topology.h"

static bool has_both_subscribers(const struct cache *cache) {
    return strcmp(cache_command(cache, "PUBSUB NUMSUB priced:events"), "priced:events\n2") == 0;
}

// A promotion closes the replica's connections, so the test stays away from it until then.
static void await_failover(const struct watched *set) {
    eventually_within(3 * PATIENCE_MS, sentinel_primary_port(set->sentinels[1]) == set->replica->port);
    eventually(has_both_subscribers(set->replica));
}

static const char *url_of(const struct cache *first, const struct cache *second, const char *path) {
    return fmt("PRICED_REDIS_URL=redis+sentinel://127.0.0.1:%d,127.0.0.1:%d/%s", first->port, second->port,
               path);
}

TEST(a_primary_dies_under_load_and_so_does_a_sentinel) {
    struct watched set = watched_start();
    struct shoppers *shoppers = shoppers_start(topology_stack(LIST(set.setting)));
    cache_kill(set.sentinels[0]);
    cache_kill(set.primary);
    await_failover(&set);
    shoppers_await_progress(shoppers);
    shoppers_finish(shoppers);
}

// When it wakes it takes itself for the primary, and holds prices that have changed since.
TEST(a_primary_hangs_under_load_and_wakes_after_the_failover) {
    struct watched set = watched_start();
    struct shoppers *shoppers = shoppers_start(topology_stack(LIST(set.setting)));
    process_signal(set.primary->process, SIGSTOP);
    await_failover(&set);
    shoppers_await_progress(shoppers);
    process_signal(set.primary->process, SIGCONT);
    shoppers_await_progress(shoppers);
    shoppers_finish(shoppers);
}

// The old primary stays up and writable, so nothing but the Sentinels' word tells of the change.
TEST(a_planned_failover_under_load_is_followed) {
    struct watched set = watched_start();
    struct shoppers *shoppers = shoppers_start(topology_stack(LIST(set.setting)));
    cache_command(set.sentinels[1], "SENTINEL FAILOVER " PRIMARY_NAME);
    await_failover(&set);
    shoppers_await_progress(shoppers);
    shoppers_finish(shoppers);
}

TEST(a_sentinel_that_missed_a_failover_is_not_believed) {
    struct cache *old = cache_start(NULL);
    struct cache *promoted = cache_start(NULL);
    struct cache *behind = sentinel_start(old->port, 2, NULL);
    struct cache *ahead = sentinel_start(promoted->port, 2, LIST("sentinel config-epoch " PRIMARY_NAME " 1"));
    struct stack s = topology_stack(LIST(url_of(behind, ahead, PRIMARY_NAME)));
    eventually(has_both_subscribers(promoted));

    cache_kill(ahead);
    cache_command(promoted, "CONFIG RESETSTAT");
    eventually(cache_number(promoted, "HLEN priced:witness") > 0 &&
               g_regex_match_simple("cmdstat_hmget:calls=\\d\\d",
                                    cache_command(promoted, "INFO commandstats"), 0, 0));
    price_set(s.a, "42", "10");
    topology_await_hit(s.b, "42", "10.00");
    expect(cache_entry(promoted, "42") != NULL);
    expect_text(cache_entry(old, "42"), NULL);

    // Sentinels that are set up anew count from 0 again, so with the primary gone a low epoch will do.
    cache_kill(promoted);
    eventually(has_both_subscribers(old));
}

TEST(the_primary_is_used_while_every_sentinel_is_down) {
    struct cache *primary = cache_start(NULL);
    struct cache *sentinel = sentinel_start(primary->port, 1, NULL);
    struct stack s = topology_stack(LIST(url_of(sentinel, sentinel, PRIMARY_NAME "/3")));
    price_set(s.a, "42", "100");
    for (int worker = 0; worker < 2; worker++)
        topology_await_hit(s.b, "42", "100.00");
    cache_kill(sentinel);
    cache_restart(primary);
    eventually(price_put(s.a, "42", "10")->status == 200);
    topology_await_hit(s.b, "42", "10.00");
    expect_contains(cache_command(primary, "INFO keyspace"), "db3:");
}

// Its replica may have been promoted on the other side of a split, and be taking writes.
TEST(without_mysql_a_primary_that_has_lost_its_replicas_is_not_believed) {
    struct cache *primary = cache_start(LIST("min-replicas-to-write 1"));
    struct cache *replica = cache_start(LIST(fmt("replicaof 127.0.0.1 %d", primary->port)));
    eventually(strstr(cache_command(primary, "INFO replication"), "min_slaves_good_slaves:1"));
    struct instance *a = stack_start_on(db_shared(), primary, 1, NULL).a;
    price_set(a, "42", "100");
    stage_fill(a, primary, "42", NULL);
    stage_lose_mysql(a, PROXY_REFUSE);
    expect_price(price_get(a, "42"), "100.00");

    cache_kill(replica);
    eventually(strstr(cache_command(primary, "INFO replication"), "min_slaves_good_slaves:0"));
    expect_status(price_get(a, "42"), 503);
    expect(cache_entry(primary, "42") != NULL);
    stage_await_redis(a, false);
}

TEST(an_unknown_primary_name_is_logged_and_the_service_goes_on) {
    struct cache *sentinel = sentinel_start(cache_start(NULL)->port, 1, NULL);
    struct instance *a = instance_start(db_shared(), NULL, LIST(url_of(sentinel, sentinel, "misspelt")));
    eventually(strstr(instance_log(a), "No such master"));
    expect_status(price_get(a, "42"), 404);
    price_set(a, "42", "10");
}
