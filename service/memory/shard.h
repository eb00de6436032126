/* One part of the memory tier: packed records in an arena of a fixed size, with an open-addressed index.
 *
 * A writer holds the mutex. Readers hold nothing: they copy a record, and then check by a sequence number
 * that no writer was at work (a seqlock). The arena is never freed, so a torn copy is harmless. */
#pragma once

#include "price/entry.h"

#include <pthread.h>

enum { CACHE_LINE = 64, SHARD_MOST_BYTES = 1 << 20, RECORD_MOST_WORDS = 560 };

enum record_state {
    RECORD_CURRENT,
    RECORD_HELD, /* current, but another instance may still be serving the price before it */
    RECORD_VOID, /* out of date */
    RECORD_DEAD, /* its space is free for the next compaction */
};

/* One word, so that it can change without disturbing readers. */
struct record_status {
    uint32_t time; /* when a refresh is due or, once void, when it was last known to be true */
    uint8_t state;
    uint8_t redis_generation; /* a refresh is also due if this is not the tier's */
    bool used;                /* it has been hit since eviction last passed it */
    bool is_new;              /* a miss brought it in, and eviction has not passed it yet */
};

struct __attribute__((may_alias)) record {
    struct record_status status;
    money regular;
    uint64_t version;
    int64_t updated_at;
    uint16_t words; /* its whole size */
    int16_t currency;
    uint8_t key_length;
    char text[]; /* the key's, without a NUL, and whatever else the record's maker appends */
};

/* Room for a record outside the arena. */
struct record_buffer {
    uint64_t words[RECORD_MOST_WORDS];
};

static inline struct record *record_in(struct record_buffer *buffer) {
    return (struct record *)buffer->words;
}

/* What readers load has a cache line of its own. */
struct shard {
    _Alignas(CACHE_LINE) atomic_uint sequence; /* odd while a writer is at work */
    atomic_uint slot_count;
    atomic_uint mean_words;   /* of a record at the last compaction, for prefetching */
    atomic_bool lacks_prices; /* a record was evicted or dropped, or one could not be stored */
    uint32_t capacity;        /* of the arena. This and the other sizes are in words */
    uint64_t *arena;

    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
    atomic_uint live_size;
    uint32_t end, new_size, count, hand;
    uint16_t *ghosts;
};

/* `space` is zeroed, and its pages are touched only as the shard fills. */
void shard_init(struct shard *shard, void *space, size_t bytes);
void shard_clear(struct shard *shard);

/* Copies the key's record; false if it has none. It takes the mutex only if it meets a writer. */
bool shard_read(struct shard *shard, struct key key, struct record_buffer *copy);

/* Have the CPU fetch what shard_read() will need. The second reads what the first fetches. */
void shard_prefetch_slot(const struct shard *shard, uint64_t hash);
void shard_prefetch_record(const struct shard *shard, uint64_t hash);

/* Whether it is more than three quarters full. */
bool shard_is_crowded(const struct shard *shard);

/* The rest need the mutex. A record stays where it is until the next shard_store() or shard_remove(). */

const struct record *shard_find(const struct shard *shard, struct key key);

/* The first record for NULL, and NULL after the last. */
const struct record *shard_next(const struct shard *shard, const struct record *record);

void shard_set_status(const struct record *record, struct record_status status);

/* Whether it could be stored without anything being evicted for it. */
bool shard_has_room(const struct shard *shard, const struct record *record);

/* Stores a copy. `old` is what shard_find() gave, whose place and standing it takes. It may evict others. */
void shard_store(struct shard *shard, struct key key, struct record *record, const struct record *old);

void shard_remove(struct shard *shard, const struct record *record);
