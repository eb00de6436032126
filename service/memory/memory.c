#include "memory/memory.h"

#include "base/random.h"
#include "base/util.h"
#include "memory/shard.h"

#include <string.h>
#include <sys/mman.h>

enum {
    FLOORS = 1 << 20, /* Two products that share one can cost each other a load, never a wrong answer. */
    PAGE = 4096,
    TICK_MS = 100, /* the unit of a record's time */
    REFRESH_RETRY_MS = 1000,
    NO_CURRENCY = INT16_MIN,
};

struct memory {
    struct shard *shards;
    size_t shard_count, shard_bytes;
    char *space;
    bool takes_changes;
    const struct currency *currencies; /* one of them. They are an array, and a record has its distance */
    _Atomic uint8_t redis_generation;
    _Atomic uint64_t epoch, restarts_begun, restarts;
    _Atomic uint64_t preloaded_after; /* `restarts` when the last whole preload began, or 0 */
    _Atomic uint64_t last_deletion;   /* the highest version of a deleted price that a preload has met */
    _Atomic uint64_t base;            /* the floor of every product: older changes were not read one by one */
    _Atomic uint64_t *floors;
    _Atomic uint64_t released;
};

struct memory *memory_new(size_t budget_bytes, bool takes_changes) {
    struct memory *memory = g_new(struct memory, 1);
    *memory = (struct memory){.shard_count = (budget_bytes + SHARD_MOST_BYTES - 1) / SHARD_MOST_BYTES,
                              .takes_changes = takes_changes,
                              .currencies = currency_find("USD", 3),
                              .floors = g_malloc0(FLOORS * sizeof(uint64_t))};
    if (budget_bytes == 0)
        return memory;
    /* With whole pages, all shards' first records would compete for the same sets of the CPU's caches. */
    memory->shard_bytes = budget_bytes / memory->shard_count / PAGE * PAGE - 5 * CACHE_LINE;
    memory->space = mmap(NULL, memory->shard_count * memory->shard_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory->space == MAP_FAILED)
        g_error("cannot reserve %zu bytes for the memory tier", budget_bytes);
    /* With huge pages, the first few prices would make the whole budget resident. */
    madvise(memory->space, memory->shard_count * memory->shard_bytes, MADV_NOHUGEPAGE);
    memory->shards = g_aligned_alloc(memory->shard_count, sizeof(struct shard), CACHE_LINE);
    for (size_t i = 0; i < memory->shard_count; i++)
        shard_init(&memory->shards[i], memory->space + i * memory->shard_bytes, memory->shard_bytes);
    return memory;
}

void memory_free(struct memory *memory) {
    for (size_t i = 0; i < memory->shard_count; i++)
        shard_clear(&memory->shards[i]);
    if (memory->space)
        munmap(memory->space, memory->shard_count * memory->shard_bytes);
    g_aligned_free(memory->shards);
    g_free((void *)memory->floors);
    g_free(memory);
}

/* NULL with a budget of 0. */
static struct shard *shard_of(const struct memory *memory, uint64_t hash) {
    return memory->shards ? &memory->shards[(hash >> 40) * memory->shard_count >> 24] : NULL;
}

/* Locks the key's shard until the end of the scope. */
#define LOCKED __attribute__((cleanup(unlock_shard)))

static struct shard *lock_shard(const struct memory *memory, struct key key) {
    struct shard *shard = shard_of(memory, key.hash);
    if (shard)
        pthread_mutex_lock(&shard->mutex);
    return shard;
}

static void unlock_shard(struct shard **shard) {
    if (*shard)
        pthread_mutex_unlock(&(*shard)->mutex);
}

/* After the key, the record of a price with a plan has its quote and the plan. */

static size_t words_for(size_t text_size) {
    return (offsetof(struct record, text) + text_size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/* NULL if it is too large, as only a forged entry in Redis can be. `quote` may be NULL. */
static struct record *pack(const struct memory *memory, struct record_buffer *buffer, struct key key,
                           const struct price *price, const struct quote *quote) {
    size_t plan_size = price->currency && *price->plan ? strlen(price->plan) + 1 : 0;
    size_t words = words_for(key.length + (plan_size ? sizeof *quote + plan_size : 0));
    if (words > RECORD_MOST_WORDS)
        return NULL;
    struct record *record = record_in(buffer);
    buffer->words[words - 1] = 0;
    *record = (struct record){
        .regular = price->regular,
        .version = price->version,
        .updated_at = price->updated_at,
        .words = (uint16_t)words,
        .currency = (int16_t)(price->currency ? price->currency - memory->currencies : NO_CURRENCY),
        .key_length = (uint8_t)key.length};
    char *end = mempcpy(record->text, key.text, key.length);
    if (plan_size) {
        struct quote own = quote ? *quote : price_quote(price, price->updated_at);
        memcpy(mempcpy(end, &own, sizeof own), price->plan, plan_size);
    }
    return record;
}

static struct entry *unpack(const struct memory *memory, const struct record *record, struct key key,
                            struct entry_room *room) {
    bool has_plan = record->words > words_for(key.length);
    const char *quote = record->text + key.length;
    struct price price = {.currency =
                              record->currency == NO_CURRENCY ? NULL : memory->currencies + record->currency,
                          .regular = record->regular,
                          .plan = has_plan ? quote + sizeof(struct quote) : "",
                          .version = record->version,
                          .updated_at = record->updated_at};
    return entry_new_in(room, key, &price, quote, memory->epoch, record->version);
}

static uint32_t ticks(int64_t time) {
    return (uint32_t)CLAMP(time / TICK_MS, 0, UINT32_MAX);
}

static bool is_current(const struct record *record) {
    return record && record->status.state != RECORD_VOID;
}

static bool is_released(const struct memory *memory, const struct record *record) {
    return is_current(record) && (record->status.state != RECORD_HELD || record->version <= memory->released);
}

static bool is_due(const struct memory *memory, struct record_status status, int64_t now) {
    return ticks(now) >= status.time || status.redis_generation != memory->redis_generation;
}

/* It does not wait for the mutex, since a later hit can do as well. */
static void note_hit(struct memory *memory, struct shard *shard, struct key key, int64_t now, bool *due) {
    if (pthread_mutex_trylock(&shard->mutex) != 0)
        return;
    const struct record *record = shard_find(shard, key);
    if (record) {
        struct record_status status = record->status;
        status.used = true;
        if (due && is_current(record) && is_due(memory, status, now)) {
            *due = true;
            status.time = ticks(now + REFRESH_RETRY_MS);
            status.redis_generation = memory->redis_generation;
        }
        shard_set_status(record, status);
    }
    pthread_mutex_unlock(&shard->mutex);
}

enum finding { FOUND_NOTHING, FOUND_RECORD, FOUND_NO_PRICE };

/* A shard that holds all its prices shows by lacking a key that it has none. The order of the loads matters:
 * `lacks_prices` is set before a record goes, and a restart is counted before it clears that. */
static enum finding find(const struct memory *memory, struct shard *shard, struct key key,
                         struct record_buffer *copy) {
    if (!shard)
        return FOUND_NOTHING;
    uint64_t preloaded_after = memory->preloaded_after;
    if (shard_read(shard, key, copy))
        return FOUND_RECORD;
    bool holds_all = preloaded_after && !shard->lacks_prices && preloaded_after == memory->restarts_begun;
    return holds_all ? FOUND_NO_PRICE : FOUND_NOTHING;
}

static struct entry *null_marker(const struct memory *memory, struct key key, struct entry_room *room) {
    return entry_new_in(room, key, &PRICE_ABSENT, NULL, memory->epoch, 0);
}

struct entry *memory_get(struct memory *memory, struct key key, enum held_prices held, int64_t now, bool *due,
                         struct entry_room *room) {
    struct shard *shard = shard_of(memory, key.hash);
    struct record_buffer copy;
    enum finding finding = find(memory, shard, key, &copy);
    if (finding == FOUND_NO_PRICE && (held == MEMORY_HELD_TOO || memory->last_deletion <= memory->released)) {
        if (due) /* A refresh leaves its null marker here too, and those must not push prices out. */
            *due = !shard_is_crowded(shard);
        return null_marker(memory, key, room);
    }
    if (finding != FOUND_RECORD)
        return NULL;
    const struct record *record = record_in(&copy);
    bool found = held == MEMORY_HELD_TOO ? is_current(record) : is_released(memory, record);
    due = found && is_due(memory, record->status, now) ? due : NULL;
    if (due || !record->status.used)
        note_hit(memory, shard, key, now, due);
    return found ? unpack(memory, record, key, room) : NULL;
}

void memory_prefetch(const struct memory *memory, uint64_t hash, int step) {
    const struct shard *shard = shard_of(memory, hash);
    if (shard)
        (step == 0 ? shard_prefetch_slot : shard_prefetch_record)(shard, hash);
}

struct entry *memory_peek(struct memory *memory, struct key key, int64_t *true_at) {
    struct record_buffer copy;
    enum finding finding = find(memory, shard_of(memory, key.hash), key, &copy);
    *true_at = MEMORY_CURRENT;
    if (finding != FOUND_RECORD)
        return finding == FOUND_NO_PRICE ? null_marker(memory, key, NULL) : NULL;
    const struct record *record = record_in(&copy);
    *true_at = is_current(record) ? MEMORY_CURRENT : (int64_t)record->status.time * TICK_MS;
    return unpack(memory, record, key, NULL);
}

void memory_sample(struct memory *memory, size_t most, GPtrArray *names) {
    enum { MOST_RECORDS = 200000 }; /* that it looks at */
    size_t first = (size_t)random_up_to((int64_t)memory->shard_count);
    for (size_t i = 0, seen = 0; i < memory->shard_count && most > 0 && seen < MOST_RECORDS; i++) {
        struct shard *shard = &memory->shards[(first + i) % memory->shard_count];
        g_autoptr(GPtrArray) used = g_ptr_array_new();
        pthread_mutex_lock(&shard->mutex);
        for (const struct record *record = NULL; (record = shard_next(shard, record)); seen++)
            if (record->status.used)
                g_ptr_array_add(used, (void *)record);
        size_t start = (size_t)random_up_to(used->len);
        for (size_t j = 0; j < used->len && most > 0; j++, most--) {
            const struct record *record = used->pdata[(start + j) % used->len];
            g_ptr_array_add(names, g_strndup(record->text, record->key_length));
        }
        pthread_mutex_unlock(&shard->mutex);
    }
}

/* The epoch is stored last and loaded first, so a new epoch is never seen with the old one's floors. */
struct floor memory_floor(const struct memory *memory, uint64_t hash) {
    uint64_t epoch = memory->epoch;
    uint64_t base = memory->base;
    uint64_t own = memory->floors[hash % FLOORS];
    return (struct floor){epoch, MAX(base, own)};
}

void memory_put(struct memory *memory, const struct entry *entry, int64_t refresh_at) {
    struct record_buffer buffer;
    struct record *record = pack(memory, &buffer, entry->key, &entry->price, entry->quote);
    LOCKED struct shard *shard = lock_shard(memory, entry->key);
    if (!shard || !record || !entry_passes(entry, memory_floor(memory, entry->key.hash)))
        return;
    const struct record *old = shard_find(shard, entry->key);
    if (is_current(old) && old->version > record->version)
        return;
    record->status = (struct record_status){
        .time = ticks(refresh_at), .redis_generation = memory->redis_generation, .is_new = true};
    shard_store(shard, entry->key, record, old);
}

enum preload_result memory_preload(struct memory *memory, struct key key, const struct price *price,
                                   struct floor stamp) {
    if (price && !price->currency) {
        atomic_raise(&memory->last_deletion, price->version);
        return PRELOAD_DONE;
    }
    struct record_buffer buffer;
    struct record *record = price ? pack(memory, &buffer, key, price, NULL) : NULL;
    LOCKED struct shard *shard = lock_shard(memory, key);
    if (!shard)
        return PRELOAD_NO_ROOM;
    const struct record *old = shard_find(shard, key);
    if (is_current(old))
        return PRELOAD_DONE;
    if (!record || (!(old && old->words == record->words) && !shard_has_room(shard, record))) {
        shard->lacks_prices = true;
        return record ? PRELOAD_NO_ROOM : PRELOAD_DONE;
    }
    struct floor floor = memory_floor(memory, key.hash);
    if (stamp.epoch != floor.epoch || stamp.revision < floor.revision)
        return PRELOAD_TOO_OLD;
    record->status.state = RECORD_HELD;
    shard_store(shard, key, record, old);
    return PRELOAD_DONE;
}

void memory_end_preload(struct memory *memory, uint64_t restarts) {
    memory->preloaded_after = restarts;
}

void memory_mark_due(struct memory *memory, struct key key) {
    LOCKED struct shard *shard = lock_shard(memory, key);
    const struct record *record = shard ? shard_find(shard, key) : NULL;
    if (is_current(record)) {
        struct record_status status = record->status;
        status.time = 0;
        shard_set_status(record, status);
    }
}

void memory_mark_all_due(struct memory *memory) {
    memory->redis_generation++;
}

void memory_drop(struct memory *memory, struct key key) {
    LOCKED struct shard *shard = lock_shard(memory, key);
    if (!shard)
        return;
    shard->lacks_prices = true;
    const struct record *record = shard_find(shard, key);
    if (record)
        shard_remove(shard, record);
}

/* The record stays, for readers who take a stale price. */
static void make_void(const struct record *record, int64_t true_at) {
    if (!is_current(record))
        return;
    struct record_status status = record->status;
    status.state = RECORD_VOID;
    status.time = ticks(true_at);
    shard_set_status(record, status);
}

void memory_apply(struct memory *memory, const struct logged_change *change, int64_t true_at) {
    LOCKED struct shard *shard = lock_shard(memory, change->key);
    atomic_raise(&memory->floors[change->key.hash % FLOORS], change->price.version);
    if (!shard)
        return;
    const struct record *old = shard_find(shard, change->key);
    if (is_current(old) && old->version >= change->price.version) /* A load was ahead of the log's reader. */
        return;
    bool renews = change->is_boundary && is_released(memory, old);
    struct record_buffer buffer;
    struct record *record = (renews || memory->takes_changes) && !change->is_damaged
                                ? pack(memory, &buffer, change->key, &change->price, NULL)
                                : NULL;
    if (record && (old || (change->price.currency && shard_has_room(shard, record)))) {
        if (renews) /* Its refresh stays as planned, or a whole list would be due at one instant. */
            record->status = old->status;
        record->status.state = renews ? RECORD_CURRENT : RECORD_HELD;
        shard_store(shard, change->key, record, old);
    } else if (old) {
        make_void(old, true_at);
    } else if (change->is_damaged || change->price.currency) {
        shard->lacks_prices = true;
    }
}

/* The floors come first, so that no old copy gets in behind the walk. */
void memory_restart(struct memory *memory, struct floor start, const uint64_t *hashes, size_t count,
                    int64_t true_at) {
    memory->restarts_begun++;
    for (size_t i = 0; i < count; i++)
        atomic_raise(&memory->floors[hashes[i] % FLOORS], start.revision + 1 + i);
    atomic_raise(&memory->base, start.revision);
    memory->epoch = start.epoch;
    for (size_t i = 0; i < memory->shard_count; i++) {
        struct shard *shard = &memory->shards[i];
        pthread_mutex_lock(&shard->mutex);
        for (const struct record *record = NULL; (record = shard_next(shard, record));)
            make_void(record, true_at);
        shard->lacks_prices = false;
        pthread_mutex_unlock(&shard->mutex);
    }
    memory->restarts++;
}

uint64_t memory_restarts(const struct memory *memory) {
    return memory->restarts;
}

void memory_release(struct memory *memory, uint64_t revision) {
    atomic_raise(&memory->released, revision);
}
