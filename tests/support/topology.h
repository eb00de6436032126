// Real Sentinels and real clusters, and traffic that notices a stale or failed read while they change.
// Instances reach these servers directly, since Redis itself hands out their addresses.
#pragma once

#include "support/stack.h"

#define PRIMARY_NAME "prices"
enum { SENTINELS = 3, MOST_NODES = 6 };

// With `options`, lines of sentinel.conf, after those that make it watch `port`.
struct cache *sentinel_start(int port, int quorum, const char *const *options);
// The port that it gives for the primary.
int sentinel_primary_port(const struct cache *sentinel);

struct watched {
    struct cache *primary, *replica, *sentinels[SENTINELS];
    const char *setting; // "PRICED_REDIS_URL=..."
};

// Returns once it is able to fail over.
struct watched watched_start(void);

struct shards {
    int count;
    struct cache *nodes[MOST_NODES]; // the primaries, in the order of their slots, then the replicas
    const char *setting;             // "PRICED_REDIS_URL=...", which names only the first node
};

// Replica n follows primary n. `options` are for every node.
struct shards shards_start(int primaries, int replicas, const char *const *options);
// Adds an empty primary.
struct cache *shards_add(struct shards *shards, const char *const *options);
int shards_slot(const struct shards *shards, const char *id);
struct cache *shards_owner(const struct shards *shards, int slot);

// A slot moves in three steps, as under `redis-cli --cluster reshard`.
void slot_open(int slot, const struct cache *from, const struct cache *to);
void slot_move_keys(int slot, const struct cache *from, const struct cache *to);
void slot_close(int slot, const struct cache *from, const struct cache *to);

// Two instances on a new database. `b` has no memory tier, so each of its reads asks Redis.
struct stack topology_stack(const char *const *options);
// Reads until the price comes from Redis.
void topology_await_hit(const struct instance *instance, const char *id, const char *price);

// Threads that read and raise the prices of products "0" to "15", through both instances.
enum { SHOPPED_PRODUCTS = 16 };
struct shoppers;
struct shoppers *shoppers_start(struct stack stack);
// Waits until, from now on, every product has been both written and read from Redis.
void shoppers_await_progress(struct shoppers *shoppers);
// Fails the test if any read failed, or was older than a write that had been answered before it began.
void shoppers_finish(struct shoppers *shoppers);
