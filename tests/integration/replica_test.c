// A real primary and replica. Moving an instance's proxy stands for a DNS name or a load balancer that moves.
#include "support/replica.h"
#include "support/stack.h"

#define REPLICA_PRICE "SELECT FORMAT(price, 2) FROM price_states WHERE product_id = '42'"

struct pair {
    struct stack s;
    struct db *replica;
};

// The primary says 10 for product 42, and the replica still says 100.
static struct pair start_with_lagging_replica(void) {
    struct db *primary = db_private(NULL);
    struct pair pair = {stack_start_on(primary, cache_start(NULL), 2, NULL), replica_start(primary)};
    price_set(pair.s.a, "42", "100");
    replica_catch_up(pair.replica, primary);
    replica_pause(pair.replica);
    price_set(pair.s.a, "42", "10");
    expect_text(db_query(pair.replica, REPLICA_PRICE), "100.00");
    return pair;
}

TEST(nothing_is_served_or_cached_from_a_lagging_replica) {
    struct pair pair = start_with_lagging_replica();
    struct stack s = pair.s;
    proxy_retarget(s.b->mysql, pair.replica->port);
    expect_status(price_get(s.b, "42"), 503);
    instance_wait_metric(s.b, "priced_mysql_replica_refusals_total", 1);
    eventually(instance_metric(s.b, "priced_lease_valid") == 0);
    expect_status(price_get(s.b, "42"), 503);
    expect_status(price_put(s.b, "42", "1"), 503);
    expect_text(cache_entry(s.cache, "42"), NULL);
    expect_price(price_get(s.a, "42"), "10.00");

    proxy_retarget(s.b->mysql, s.db->port);
    eventually(price_put(s.b, "43", "5")->status / 100 == 2);
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(an_instance_does_not_start_on_a_replica) {
    struct db *replica = db_private(LIST("--read-only"));
    struct instance *instance = instance_new(replica, cache_start(NULL), NULL);
    instance_launch(instance);
    struct outcome outcome = process_finish(instance->process);
    expect(outcome.status != 0);
    expect_contains(outcome.err, "read-only replica");
}

// The old primary stays up and keeps its connections, as in a planned switchover.
TEST(a_switchover_is_followed_and_the_demoted_primary_is_left) {
    struct db *primary = db_private(NULL);
    struct stack s = stack_start_on(primary, cache_start(NULL), 2, NULL);
    struct db *replica = replica_start(primary);
    price_set(s.a, "42", "100");
    expect_price(price_get(s.b, "42"), "100.00");

    db_query(primary, "SET GLOBAL read_only = ON");
    expect_status(price_put(s.a, "42", "1"), 503);
    replica_catch_up(replica, primary);
    replica_promote(replica);
    proxy_retarget(s.a->mysql, replica->port);
    eventually(price_put(s.a, "42", "10")->status == 200);
    expect_text(db_query(replica, REPLICA_PRICE), "10.00");
    expect_lacks(price_get(s.b, "42")->body, "100.00");

    proxy_retarget(s.b->mysql, replica->port);
    eventually(instance_metric(s.b, "priced_lease_valid") == 1);
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(after_a_promotion_that_lost_a_commit_the_caches_agree_with_the_new_primary) {
    struct pair pair = start_with_lagging_replica();
    struct stack s = pair.s;
    int64_t lost_version = reply_number(expect_price(price_get(s.b, "42"), "10.00"), "/version");

    db_kill(s.db);
    replica_promote(pair.replica);
    proxy_retarget(s.a->mysql, pair.replica->port);
    proxy_retarget(s.b->mysql, pair.replica->port);
    eventually(price_put(s.a, "43", "5")->status / 100 == 2);
    eventually(instance_metric(s.b, "priced_mysql_up") == 1);
    expect_price(price_get(s.a, "42"), "100.00");
    expect_price(price_get(s.b, "42"), "100.00");
    expect(reply_number(price_set(s.b, "42", "7"), "/version") > lost_version);
    expect_price(price_get(s.a, "42"), "7.00");
}
