#include "memory/memory.h"

#include "base/metrics.h"
#include "base/util.h"

#include <pthread.h>

enum {
    MOST_USES = 3,
    SMALL_SHARE = 10,
    REFRESH_RETRY_MS = 1000,
    TYPICAL_COST = 256,
    BOOKKEEPING = 80, /* two allocation headers, and a table slot at its emptiest */
};

struct node {
    GList link;
    struct entry *entry;
    int64_t true_at, refresh_at;
    uint8_t uses;
    bool in_main, was_hit;
};

/* The names are S3-FIFO's. A new entry goes into the small queue, and moves to the main one if it is used
 * there. Otherwise it is evicted and leaves a "ghost", its hash, which lets it into the main queue if it
 * returns soon. */
struct shard {
    pthread_mutex_t mutex;
    GHashTable *nodes;
    GQueue small, main;
    size_t bytes, small_bytes;
    uint32_t *ghosts;
};

struct memory {
    size_t shard_budget, ghost_count;
    struct shard shards[MEMORY_SHARDS];
};

struct memory *memory_new(size_t budget_bytes) {
    struct memory *memory = g_new0(struct memory, 1);
    memory->ghost_count = budget_bytes / MEMORY_SHARDS / TYPICAL_COST;
    memory->shard_budget = budget_bytes / MEMORY_SHARDS - memory->ghost_count * sizeof(uint32_t);
    for (struct shard *shard = memory->shards; shard < memory->shards + MEMORY_SHARDS; shard++) {
        pthread_mutex_init(&shard->mutex, NULL);
        shard->nodes = key_table_new();
        shard->ghosts = g_new0(uint32_t, memory->ghost_count);
    }
    return memory;
}

static void account(struct shard *shard, const struct node *node, int sign) {
    int64_t cost = sign * (int64_t)(sizeof *node + node->entry->size + BOOKKEEPING);
    shard->bytes += (size_t)cost;
    shard->small_bytes += node->in_main ? 0 : (size_t)cost;
    metric_add(METRIC_MEMORY_BYTES, cost);
    metric_add(METRIC_MEMORY_ENTRIES, sign);
}

static GQueue *queue_of(struct shard *shard, const struct node *node) {
    return node->in_main ? &shard->main : &shard->small;
}

static void enqueue(struct shard *shard, struct node *node) {
    queue_push(queue_of(shard, node), &node->link, node);
    account(shard, node, 1);
}

static void dequeue(struct shard *shard, struct node *node) {
    g_queue_unlink(queue_of(shard, node), &node->link);
    account(shard, node, -1);
}

static void destroy(struct shard *shard, struct node *node) {
    dequeue(shard, node);
    g_hash_table_remove(shard->nodes, &node->entry->key);
    entry_unref(node->entry);
    g_free(node);
}

void memory_free(struct memory *memory) {
    for (struct shard *shard = memory->shards; shard < memory->shards + MEMORY_SHARDS; shard++) {
        while (shard->small.head || shard->main.head)
            destroy(shard, g_queue_peek_head(shard->small.head ? &shard->small : &shard->main));
        g_hash_table_unref(shard->nodes);
        g_free(shard->ghosts);
        pthread_mutex_destroy(&shard->mutex);
    }
    g_free(memory);
}

/* Returns with the shard locked. */
static struct node *lock_and_find(struct memory *memory, const struct key *key, struct shard **shard) {
    *shard = &memory->shards[(key->hash >> 56) % MEMORY_SHARDS];
    pthread_mutex_lock(&(*shard)->mutex);
    return g_hash_table_lookup((*shard)->nodes, key);
}

struct entry *memory_get(struct memory *memory, struct key key, struct floor floor, int64_t now, bool *due) {
    if (memory->ghost_count == 0)
        return NULL;
    struct shard *shard;
    struct node *node = lock_and_find(memory, &key, &shard);
    struct entry *entry = NULL;
    if (node && node->uses < MOST_USES)
        node->uses++;
    if (node && entry_passes(node->entry, floor)) {
        entry = entry_ref(node->entry);
        node->true_at = now;
        node->was_hit = true;
        *due = now >= node->refresh_at;
        if (*due)
            node->refresh_at = now + REFRESH_RETRY_MS;
    }
    pthread_mutex_unlock(&shard->mutex);
    return entry;
}

struct entry *memory_peek(struct memory *memory, struct key key, int64_t *true_at) {
    struct shard *shard;
    const struct node *node = lock_and_find(memory, &key, &shard);
    struct entry *entry = node ? entry_ref(node->entry) : NULL;
    *true_at = node ? node->true_at : 0;
    pthread_mutex_unlock(&shard->mutex);
    return entry;
}

static uint32_t *ghost_of(const struct memory *memory, const struct shard *shard, uint64_t hash) {
    return &shard->ghosts[(hash >> 32 & 0xFFFFFF) % memory->ghost_count];
}

static void make_room(struct memory *memory, struct shard *shard) {
    while (shard->bytes > memory->shard_budget) {
        bool from_small = shard->small_bytes > memory->shard_budget / SMALL_SHARE;
        struct node *node = g_queue_peek_head(from_small ? &shard->small : &shard->main);
        if (node->uses > 0) {
            dequeue(shard, node);
            node->uses--;
            node->in_main = true;
            enqueue(shard, node);
            continue;
        }
        if (from_small)
            *ghost_of(memory, shard, node->entry->key.hash) = (uint32_t)node->entry->key.hash;
        destroy(shard, node);
        metric_add(METRIC_MEMORY_EVICTIONS, 1);
    }
}

static void replace_if_older(struct shard *shard, struct node *node, struct entry *entry) {
    struct entry *old = node->entry;
    if (old->epoch == entry->epoch && old->stamp > entry->stamp)
        return;
    account(shard, node, -1);
    node->entry = entry_ref(entry);
    account(shard, node, 1);
    g_hash_table_replace(shard->nodes, &entry->key, node);
    entry_unref(old);
}

void memory_put(struct memory *memory, struct entry *entry, int64_t now, int64_t refresh_at) {
    if (memory->ghost_count == 0)
        return;
    struct shard *shard;
    struct node *node = lock_and_find(memory, &entry->key, &shard);
    if (!node) {
        node = g_new(struct node, 1);
        *node =
            (struct node){.entry = entry_ref(entry),
                          .in_main = *ghost_of(memory, shard, entry->key.hash) == (uint32_t)entry->key.hash};
        g_hash_table_insert(shard->nodes, &entry->key, node);
        enqueue(shard, node);
    } else {
        replace_if_older(shard, node, entry);
    }
    node->true_at = MAX(node->true_at, now);
    node->refresh_at = refresh_at;
    make_room(memory, shard);
    pthread_mutex_unlock(&shard->mutex);
}

void memory_renew(struct memory *memory, struct entry *entry) {
    struct shard *shard;
    struct node *node = lock_and_find(memory, &entry->key, &shard);
    if (node) {
        entry->renew_at = node->entry->renew_at;
        replace_if_older(shard, node, entry);
        make_room(memory, shard);
    }
    pthread_mutex_unlock(&shard->mutex);
    entry_unref(entry);
}

void memory_mark_due(struct memory *memory, struct key key) {
    struct shard *shard;
    struct node *node = lock_and_find(memory, &key, &shard);
    if (node)
        node->refresh_at = 0;
    pthread_mutex_unlock(&shard->mutex);
}

void memory_drop(struct memory *memory, struct key key) {
    struct shard *shard;
    struct node *node = lock_and_find(memory, &key, &shard);
    if (node)
        destroy(shard, node);
    pthread_mutex_unlock(&shard->mutex);
}

void memory_list_hot(struct memory *memory, unsigned index, int64_t since, GPtrArray *entries) {
    struct shard *shard = &memory->shards[index];
    pthread_mutex_lock(&shard->mutex);
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, shard->nodes);
    for (void *value; g_hash_table_iter_next(&nodes, NULL, &value);) {
        struct node *node = value;
        if (node->was_hit && node->true_at >= since)
            g_ptr_array_add(entries, entry_ref(node->entry));
    }
    pthread_mutex_unlock(&shard->mutex);
}
