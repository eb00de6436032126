#include <string.h>

#include "support/stage.h"
#include "support/topology.h"

static bool has_answered(const struct cache *node, const char *error) {
    return strstr(cache_command(node, "INFO errorstats"), fmt("errorstat_%s:", error)) != NULL;
}

// Product 42 is in Redis at 100, and its slot is about to move.
struct move {
    struct stack s;
    int slot;
    struct cache *from, *to;
};

static struct move prepare_move(const char *timeout) {
    struct shards shards = shards_start(2, 0, NULL);
    struct move move = {topology_stack(LIST(shards.setting, timeout, "PRICED_THREADS=1")),
                        shards_slot(&shards, "42"), NULL, NULL};
    move.from = shards_owner(&shards, move.slot);
    move.to = shards.nodes[move.from == shards.nodes[0]];
    price_set(move.s.a, "42", "100");
    topology_await_hit(move.s.b, "42", "100.00");
    slot_open(move.slot, move.from, move.to);
    slot_move_keys(move.slot, move.from, move.to);
    return move;
}

TEST(every_key_goes_straight_to_its_node) {
    struct shards shards = shards_start(3, 0, NULL);
    struct stack s = topology_stack(LIST(shards.setting));
    const char *const *ids = LIST("1", "2", "3", "4", "5", "a{b", "a}b", "{}", "}", "价格");
    const char *items = "";
    for (const char *const *id = ids; *id; id++)
        items = fmt("%s,{\"product_id\":\"%s\",\"price\":\"7\"}", items, *id);
    expect_field(api(s.a, "PATCH", "/prices", .body = fmt("{\"prices\":[%s]}", items + 1)), "/created", "10");
    for (const char *const *id = ids; *id; id++) {
        topology_await_hit(s.b, *id, "7.00");
        expect(cache_entry(shards_owner(&shards, shards_slot(&shards, *id)), *id) != NULL);
    }
    for (int i = 0; i < shards.count; i++) {
        expect(cache_number(shards.nodes[i], "DBSIZE") > 0);
        expect(!has_answered(shards.nodes[i], "MOVED") && !has_answered(shards.nodes[i], "CROSSSLOT"));
    }
}

TEST(ask_and_moved_are_followed) {
    struct move move = prepare_move("PRICED_REDIS_TIMEOUT_MS=10000");
    expect_text(reply_source(expect_price(price_get(move.s.b, "42"), "100.00")), "redis");
    expect(has_answered(move.from, "ASK"));

    // With the map out of reach, only MOVED can tell of the new owner, and it has to do so only once.
    cache_command(move.from, "ACL SETUSER default -cluster|slots");
    cache_command(move.to, "ACL SETUSER default -cluster|slots");
    slot_close(move.slot, move.from, move.to);
    for (int i = 0; i < 3; i++)
        expect_text(reply_source(expect_price(price_get(move.s.b, "42"), "100.00")), "redis");
    expect_contains(cache_command(move.from, "INFO errorstats"), "errorstat_MOVED:count=1\r");
}

TEST(a_write_waits_for_its_slot_to_finish_moving) {
    struct move move = prepare_move("PRICED_REDIS_TIMEOUT_MS=10000");
    struct call *write = price_put_begin(move.s.a, "42", "10");
    eventually(has_answered(move.to, "TRYAGAIN"));
    slot_close(move.slot, move.from, move.to);
    expect_success(call_finish(write));
    expect_text(cache_entry(move.to, "42"), NULL);
    expect_price(price_get(move.s.b, "42"), "10.00");
}

TEST(a_slot_that_is_left_half_moved_stops_neither_writes_nor_reads) {
    struct move move = prepare_move("PRICED_REDIS_TIMEOUT_MS=1000");
    price_set(move.s.a, "42", "10");
    expect_price(price_get(move.s.b, "42"), "10.00");
}

TEST(slots_move_to_a_new_node_and_back_under_load) {
    struct shards shards = shards_start(2, 0, NULL);
    struct shoppers *shoppers = shoppers_start(topology_stack(LIST(shards.setting)));
    const struct cache *targets[] = {shards_add(&shards, NULL), shards.nodes[0]};
    for (size_t round = 0; round < G_N_ELEMENTS(targets); round++) {
        // The new node keeps one slot, since losing its last would turn it into a replica.
        for (int id = (int)round; id < SHOPPED_PRODUCTS; id++) {
            int slot = shards_slot(&shards, fmt("%d", id));
            const struct cache *from = shards_owner(&shards, slot);
            slot_open(slot, from, targets[round]);
            slot_move_keys(slot, from, targets[round]);
            slot_close(slot, from, targets[round]);
        }
        shoppers_await_progress(shoppers);
    }
    shoppers_finish(shoppers);
}

// It is also the only node in the URL, and the one that carries the messages.
static void fail_first_primary_under_load(int signal) {
    struct shards shards = shards_start(3, 1, NULL);
    struct shoppers *shoppers = shoppers_start(topology_stack(LIST(shards.setting)));
    process_signal(shards.nodes[0]->process, signal);
    eventually_within(3 * PATIENCE_MS,
                      strstr(cache_command(shards.nodes[3], "PUBSUB NUMSUB priced:events"), "\n2"));
    shoppers_await_progress(shoppers);
    if (signal == SIGSTOP)
        process_signal(shards.nodes[0]->process, SIGCONT);
    else
        cache_restart(shards.nodes[0]);
    shoppers_await_progress(shoppers);
    shoppers_finish(shoppers);
}

TEST(a_primary_dies_under_load_and_comes_back) {
    fail_first_primary_under_load(SIGKILL);
}

TEST(a_primary_hangs_under_load_and_wakes_after_the_failover) {
    fail_first_primary_under_load(SIGSTOP);
}

TEST(reads_go_on_while_the_cluster_is_down) {
    struct shards shards = shards_start(3, 0, NULL);
    struct shoppers *shoppers = shoppers_start(topology_stack(LIST(shards.setting)));
    cache_kill(shards.nodes[2]);
    eventually(has_answered(shards.nodes[0], "CLUSTERDOWN"));
    cache_restart(shards.nodes[2]);
    shoppers_await_progress(shoppers);
    shoppers_finish(shoppers);
}

TEST(without_mysql_every_node_still_serves_what_it_holds) {
    struct shards shards = shards_start(3, 0, NULL);
    struct stack s = topology_stack(LIST(shards.setting));
    for (int id = 0; id < SHOPPED_PRODUCTS; id++) {
        price_set(s.a, fmt("%d", id), "7");
        topology_await_hit(s.b, fmt("%d", id), "7.00");
    }
    stage_lose_mysql(s.b, PROXY_REFUSE);
    for (int id = 0; id < SHOPPED_PRODUCTS; id++)
        expect_price(price_get(s.b, fmt("%d", id)), "7.00");
}

TEST(a_server_that_is_no_cluster_is_logged) {
    const char *url = fmt("PRICED_REDIS_URL=redis+cluster://127.0.0.1:%d", cache_start(NULL)->port);
    struct instance *a = instance_start(db_shared(), NULL, LIST(url));
    eventually(strstr(instance_log(a), "cluster support disabled"));
    expect_status(price_get(a, "42"), 404);
}
