#include "support/topology.h"

#include <stdatomic.h>
#include <string.h>

// Long enough for a busy machine not to pass for a dead server.
#define FAILURE_MS "2500"
enum { SLOTS = 16384, FAILOVER_PATIENCE_MS = 3 * PATIENCE_MS };

static bool says(const struct cache *cache, const char *command, const char *part) {
    return strstr(cache_command(cache, command), part) != NULL;
}

struct cache *sentinel_start(int port, int quorum, const char *const *options) {
    return cache_start(
        list_join(LIST("--sentinel", fmt("sentinel monitor " PRIMARY_NAME " 127.0.0.1 %d %d", port, quorum),
                       fmt("sentinel down-after-milliseconds %s %s", PRIMARY_NAME, FAILURE_MS),
                       fmt("sentinel failover-timeout %s 5000", PRIMARY_NAME)),
                  options));
}

int sentinel_primary_port(const struct cache *sentinel) {
    const char *address = cache_command(sentinel, "SENTINEL GET-MASTER-ADDR-BY-NAME " PRIMARY_NAME);
    return (int)g_ascii_strtoll(strchr(address, '\n'), NULL, 10);
}

struct watched watched_start(void) {
    struct watched set = {.primary = cache_start(NULL)};
    set.replica = cache_start(LIST(fmt("replicaof 127.0.0.1 %d", set.primary->port)));
    eventually(says(set.replica, "INFO replication", "master_link_status:up"));
    const char *hosts = "";
    for (int i = 0; i < SENTINELS; i++) {
        set.sentinels[i] = sentinel_start(set.primary->port, 2, NULL);
        hosts = fmt("%s,127.0.0.1:%d", hosts, set.sentinels[i]->port);
    }
    for (int i = 0; i < SENTINELS; i++) {
        eventually(says(set.sentinels[i], "INFO sentinel", "slaves=1,sentinels=3"));
        eventually(says(set.sentinels[i], "SENTINEL REPLICAS " PRIMARY_NAME, "master-link-status\nok"));
    }
    set.setting = fmt("PRICED_REDIS_URL=redis+sentinel://%s/" PRIMARY_NAME, hosts + 1);
    return set;
}

static const char *node_id(const struct cache *node) {
    return cache_command(node, "CLUSTER MYID");
}

static struct cache *start_node(struct shards *shards, const char *const *options) {
    expect(shards->count < MOST_NODES);
    int bus = port_reserve();
    struct cache *node =
        cache_start(list_join(LIST("cluster-enabled yes", fmt("cluster-port %d", bus),
                                   fmt("cluster-node-timeout %s", FAILURE_MS), "repl-ping-replica-period 1"),
                              options));
    cache_command(node, "CLUSTER SET-CONFIG-EPOCH %d", shards->count + 1);
    for (int i = 0; i < shards->count; i++)
        cache_command(shards->nodes[i], "CLUSTER MEET 127.0.0.1 %d %d", node->port, bus);
    return shards->nodes[shards->count++] = node;
}

static void await_agreement(const struct shards *shards) {
    for (int i = 0; i < shards->count; i++) {
        for (int j = 0; j < shards->count; j++)
            eventually(says(shards->nodes[i], "CLUSTER NODES", node_id(shards->nodes[j])));
        eventually(says(shards->nodes[i], "CLUSTER INFO", "cluster_state:ok"));
    }
}

struct shards shards_start(int primaries, int replicas, const char *const *options) {
    struct shards shards = {0};
    for (int i = 0; i < primaries + replicas; i++) {
        struct cache *node = start_node(&shards, options);
        if (i < primaries)
            cache_command(node, "CLUSTER ADDSLOTSRANGE %d %d", SLOTS * i / primaries,
                          SLOTS * (i + 1) / primaries - 1);
    }
    await_agreement(&shards);
    for (int i = 0; i < replicas; i++) {
        const struct cache *replica = shards.nodes[primaries + i];
        cache_command(replica, "CLUSTER REPLICATE %s", node_id(shards.nodes[i]));
        eventually(says(replica, "INFO replication", "master_link_status:up"));
        for (int j = 0; j < shards.count; j++)
            eventually(says(shards.nodes[j], "CLUSTER NODES", fmt("slave %s", node_id(shards.nodes[i]))));
    }
    shards.setting = fmt("PRICED_REDIS_URL=redis+cluster://127.0.0.1:%d", shards_owner(&shards, 0)->port);
    return shards;
}

struct cache *shards_add(struct shards *shards, const char *const *options) {
    struct cache *node = start_node(shards, options);
    await_agreement(shards);
    return node;
}

int shards_slot(const struct shards *shards, const char *id) {
    return (int)cache_number(shards->nodes[0], "CLUSTER KEYSLOT %s", cache_entry_key(id));
}

// A node's own line lists its slots, as "0-99" or "100", after the state of its link.
static bool owns(const struct cache *node, int slot) {
    char *rest =
        strstr(strstr(cache_command(node, "CLUSTER NODES"), "myself"), "connected") + strlen("connected");
    while (rest[0] == ' ' && g_ascii_isdigit(rest[1])) {
        int64_t first = g_ascii_strtoll(rest, &rest, 10);
        int64_t last = *rest == '-' ? g_ascii_strtoll(rest + 1, &rest, 10) : first;
        if (first <= slot && slot <= last)
            return true;
    }
    return false;
}

struct cache *shards_owner(const struct shards *shards, int slot) {
    for (int i = 0; i < shards->count; i++)
        if (process_running(shards->nodes[i]->process) && owns(shards->nodes[i], slot))
            return shards->nodes[i];
    test_fail("no node owns slot %d", slot);
}

void slot_open(int slot, const struct cache *from, const struct cache *to) {
    cache_command(to, "CLUSTER SETSLOT %d IMPORTING %s", slot, node_id(from));
    cache_command(from, "CLUSTER SETSLOT %d MIGRATING %s", slot, node_id(to));
}

void slot_move_keys(int slot, const struct cache *from, const struct cache *to) {
    for (const char *key; *(key = cache_command(from, "CLUSTER GETKEYSINSLOT %d 1", slot));)
        cache_command(from, "MIGRATE 127.0.0.1 %d %s 0 %d", to->port, key, PATIENCE_MS);
}

void slot_close(int slot, const struct cache *from, const struct cache *to) {
    cache_command(to, "CLUSTER SETSLOT %d NODE %s", slot, node_id(to));
    cache_command(from, "CLUSTER SETSLOT %d NODE %s", slot, node_id(to));
}

struct stack topology_stack(const char *const *options) {
    struct stack stack = stack_start_on(db_shared(), NULL, 1, options);
    stack.b = instance_start(stack.db, NULL, list_join(options, LIST("PRICED_MEMORY_CACHE_MB=0")));
    instance_wait_metric(stack.a, "priced_redis_up", 1);
    instance_wait_metric(stack.b, "priced_redis_up", 1);
    return stack;
}

void topology_await_hit(const struct instance *instance, const char *id, const char *price) {
    eventually(strcmp(reply_source(expect_price(price_get(instance, id), price)), "redis") == 0);
}

struct shoppers {
    const struct instance *instances[2];
    struct traffic *traffic;
    atomic_int failed, stale;
    struct shopped {
        atomic_bool being_written, written, hit;
        atomic_int sent, confirmed;
    } products[SHOPPED_PRODUCTS];
};

static void raise_price(struct client *client, const struct instance *instance, const char *path,
                        struct shopped *product) {
    int price = ++product->sent;
    g_autofree char *body = g_strdup_printf("{\"price\":\"%d\"}", price);
    if (client_call(client, instance, REQUEST("PUT", path, .body = body))->status / 100 == 2) {
        product->confirmed = price;
        product->written = true;
    }
    product->being_written = false;
}

static void shop(struct client *client, void *context) {
    struct shoppers *shoppers = context;
    int id = g_random_int_range(0, SHOPPED_PRODUCTS);
    struct shopped *product = &shoppers->products[id];
    const struct instance *instance = shoppers->instances[g_random_boolean()];
    g_autofree char *path = g_strdup_printf("/products/%d/price", id);
    sleep_ms(2); // leaves the servers a share of a small machine
    if (g_random_int_range(0, 8) == 0 && !atomic_exchange(&product->being_written, true)) {
        raise_price(client, instance, path, product);
        return;
    }
    int least = product->confirmed;
    const struct reply *reply = client_call(client, instance, REQUEST("GET", path));
    const char *price = cJSON_GetStringValue(reply_at(reply, "/price"));
    if (reply->status != 200 || !price)
        shoppers->failed++;
    else if (g_ascii_strtoll(price, NULL, 10) < least)
        shoppers->stale++;
    else if (g_strcmp0(reply_source(reply), "redis") == 0)
        product->hit = true;
}

struct shoppers *shoppers_start(struct stack stack) {
    struct shoppers *shoppers = scope_alloc(sizeof *shoppers);
    shoppers->instances[0] = stack.a;
    shoppers->instances[1] = stack.b;
    for (int id = 0; id < SHOPPED_PRODUCTS; id++)
        price_set(stack.a, fmt("%d", id), "0");
    shoppers->traffic = traffic_start(4, shop, shoppers);
    shoppers_await_progress(shoppers);
    return shoppers;
}

void shoppers_await_progress(struct shoppers *shoppers) {
    for (int id = 0; id < SHOPPED_PRODUCTS; id++)
        shoppers->products[id].written = shoppers->products[id].hit = false;
    for (int id = 0; id < SHOPPED_PRODUCTS; id++)
        eventually_within(FAILOVER_PATIENCE_MS, shoppers->products[id].written && shoppers->products[id].hit);
}

void shoppers_finish(struct shoppers *shoppers) {
    traffic_stop(shoppers->traffic);
    if (shoppers->failed || shoppers->stale)
        test_fail("%d reads failed and %d were stale", shoppers->failed, shoppers->stale);
}
