#include "memory/shard.h"

#include "base/metrics.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    HEADER_WORDS = sizeof(struct record) / WORD, /* also the least that a record has */
    PLACE_BITS = 17, /* A slot is 0, or bits of the key's hash and then the record's offset plus one. */
    PLACE_MASK = (1 << PLACE_BITS) - 1,
    FIRST_SLOTS = 256,
    WORDS_PER_GHOST = 8,
    SPARE_SHARE = 16, /* eviction frees this part of the arena at once, and so compactions are rare */
    NEW_SHARE = 10,
    LEAST_GARBAGE = 512, /* that is worth a compaction */
};

/* An index is at most four fifths full. */
static uint32_t slots_for(uint32_t records) {
    return records + records / 4 + 1;
}

static uint32_t most_slots(const struct shard *shard) {
    return slots_for(shard->capacity / HEADER_WORDS);
}

void shard_init(struct shard *shard, void *space, size_t bytes) {
    /* Beside each word of the arena, the largest index takes a byte, and the ghosts a quarter of one. */
    uint32_t capacity = (uint32_t)((bytes - CACHE_LINE) * 4 / (4 * WORD + 4 + 1));
    *shard = (struct shard){
        .ghosts = space, .capacity = capacity, .slot_count = FIRST_SLOTS, .mean_words = HEADER_WORDS};
    shard->arena = (uint64_t *)space + bytes / WORD - capacity;
    pthread_mutex_init(&shard->mutex, NULL);
    metric_add(METRIC_MEMORY_BYTES, FIRST_SLOTS * sizeof(uint32_t));
}

void shard_clear(struct shard *shard) {
    metric_add(METRIC_MEMORY_BYTES,
               -(int64_t)((size_t)shard->live_size * WORD + shard->slot_count * sizeof(uint32_t)));
    metric_add(METRIC_MEMORY_ENTRIES, -(int64_t)shard->count);
    pthread_mutex_destroy(&shard->mutex);
}

/* Reading. The tier picks the shard by the hash's top bits, so these use the rest. */

static uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 24) << PLACE_BITS;
}

static uint32_t first_slot(uint64_t hash, uint32_t slot_count) {
    return (uint32_t)((hash & 0xFFFFFF) * slot_count >> 24);
}

/* The index ends where the arena starts, so what a shard uses is in one piece, and wastes fewer pages. */
static _Atomic uint32_t *slots_of(const struct shard *shard, uint32_t slot_count) {
    return (_Atomic uint32_t *)(void *)shard->arena - slot_count;
}

/* From slot `*at` on, finds one that has the hash's tag, or else is empty. Returns its place, or 0. */
static uint32_t probe(const struct shard *shard, uint64_t hash, uint32_t slot_count, uint32_t *at) {
    _Atomic uint32_t *slots = slots_of(shard, slot_count);
    for (uint32_t tries = 0, i = *at; tries < slot_count; tries++, i++) {
        i = i < slot_count ? i : 0;
        uint32_t slot = slots[i];
        if (slot == 0 || (slot & ~(uint32_t)PLACE_MASK) == tag_of(hash)) {
            *at = i;
            return slot & PLACE_MASK;
        }
    }
    return 0;
}

static bool has_key(const struct record *record, struct key key) {
    return record->key_length == key.length && memcmp(record->text, key.text, key.length) == 0;
}

/* A reader that loads a word which a writer has released then sees that writer's odd sequence number. */
static void load_words(uint64_t *to, const uint64_t *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = __atomic_load_n(&from[i], __ATOMIC_ACQUIRE);
}

static void store_words(uint64_t *to, const uint64_t *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        __atomic_store_n(&to[i], from[i], __ATOMIC_RELEASE);
}

/* Without the mutex, any word may be garbage. So it checks the sequence before it trusts a size. */
static bool try_read(const struct shard *shard, unsigned sequence, struct key key,
                     struct record_buffer *copy) {
    uint32_t slot_count = shard->slot_count;
    uint32_t at = first_slot(key.hash, slot_count);
    for (uint32_t place; (place = probe(shard, key.hash, slot_count, &at)); at++) {
        const uint64_t *words = shard->arena + place - 1;
        load_words(copy->words, words, HEADER_WORDS);
        if (shard->sequence != sequence)
            return false;
        load_words(copy->words + HEADER_WORDS, words + HEADER_WORDS,
                   (size_t)record_in(copy)->words - HEADER_WORDS);
        if (has_key(record_in(copy), key))
            return true;
    }
    return false;
}

bool shard_read(struct shard *shard, struct key key, struct record_buffer *copy) {
    unsigned sequence = shard->sequence;
    bool found = sequence % 2 == 0 && try_read(shard, sequence, key, copy);
    if (sequence % 2 == 0 && shard->sequence == sequence)
        return found;
    pthread_mutex_lock(&shard->mutex); /* Spinning would keep a preempted writer off the CPU. */
    found = try_read(shard, shard->sequence, key, copy);
    pthread_mutex_unlock(&shard->mutex);
    return found;
}

void shard_prefetch_slot(const struct shard *shard, uint64_t hash) {
    uint32_t slot_count = shard->slot_count;
    __builtin_prefetch((const void *)&slots_of(shard, slot_count)[first_slot(hash, slot_count)]);
}

void shard_prefetch_record(const struct shard *shard, uint64_t hash) {
    uint32_t slot_count = shard->slot_count;
    uint32_t place = probe(shard, hash, slot_count, &(uint32_t){first_slot(hash, slot_count)});
    uint32_t end = place ? shard->mean_words + CACHE_LINE / WORD : 0;
    for (uint32_t word = 0; word < end; word += CACHE_LINE / WORD)
        __builtin_prefetch(shard->arena + place - 1 + word);
}

bool shard_is_crowded(const struct shard *shard) {
    return shard->live_size > shard->capacity - shard->capacity / 4;
}

/* Writing. */

static const struct record *record_at(const struct shard *shard, uint32_t offset) {
    return (const struct record *)(shard->arena + offset);
}

/* The key's slot, or the empty one where it would go. */
static _Atomic uint32_t *find_slot(const struct shard *shard, struct key key) {
    uint32_t at = first_slot(key.hash, shard->slot_count);
    for (uint32_t place; (place = probe(shard, key.hash, shard->slot_count, &at)); at++)
        if (has_key(record_at(shard, place - 1), key))
            break;
    return &slots_of(shard, shard->slot_count)[at];
}

const struct record *shard_find(const struct shard *shard, struct key key) {
    uint32_t place = *find_slot(shard, key) & PLACE_MASK;
    return place ? record_at(shard, place - 1) : NULL;
}

const struct record *shard_next(const struct shard *shard, const struct record *record) {
    uint32_t offset = record ? (uint32_t)((const uint64_t *)record - shard->arena) + record->words : 0;
    while (offset < shard->end && record_at(shard, offset)->status.state == RECORD_DEAD)
        offset += record_at(shard, offset)->words;
    return offset < shard->end ? record_at(shard, offset) : NULL;
}

void shard_set_status(const struct record *record, struct record_status status) {
    uint64_t word;
    memcpy(&word, &status, sizeof word);
    store_words((uint64_t *)record, &word, 1);
}

static void account(struct shard *shard, const struct record *record, int sign) {
    uint32_t size = (uint32_t)(sign * record->words);
    shard->count += (uint32_t)sign;
    shard->live_size += size;
    shard->new_size += record->status.is_new ? size : 0;
    metric_add(METRIC_MEMORY_BYTES, (int64_t)sign * record->words * WORD);
    metric_add(METRIC_MEMORY_ENTRIES, sign);
}

/* Its slot must be reused, or the shard compacted, before the writer is done. */
static void discard(struct shard *shard, const struct record *record) {
    account(shard, record, -1);
    shard_set_status(record, (struct record_status){.state = RECORD_DEAD});
}

static void add_slot(struct shard *shard, struct key key, uint32_t offset) {
    atomic_store_explicit(find_slot(shard, key), tag_of(key.hash) | (offset + 1), memory_order_release);
}

static struct key key_of(const struct record *record) {
    return (struct key){.text = record->text,
                        .length = record->key_length,
                        .hash = key_hash(record->text, record->key_length)};
}

/* Closes the gaps, keeping the order of age, and builds the index anew with room for one more record. */
static void compact(struct shard *shard) {
    uint32_t slot_count = shard->slot_count;
    if (slots_for(shard->count + 1) > slot_count)
        slot_count = MIN(2 * slot_count, most_slots(shard));
    metric_add(METRIC_MEMORY_BYTES, (int64_t)((slot_count - shard->slot_count) * sizeof(uint32_t)));
    shard->slot_count = slot_count;
    for (uint32_t i = 0; i < slot_count; i++)
        atomic_store_explicit(&slots_of(shard, slot_count)[i], 0, memory_order_release);

    uint32_t to = 0;
    uint32_t hand = 0;
    for (uint32_t from = 0, size; from < shard->end; from += size) {
        size = record_at(shard, from)->words;
        hand = from == shard->hand ? to : hand;
        if (record_at(shard, from)->status.state == RECORD_DEAD)
            continue;
        if (to < from)
            store_words(shard->arena + to, shard->arena + from, size);
        add_slot(shard, key_of(record_at(shard, to)), to);
        to += size;
    }
    shard->end = to;
    shard->mean_words = to / MAX(shard->count, 1);
    shard->hand = hand < to ? hand : 0;
}

bool shard_has_room(const struct shard *shard, const struct record *record) {
    return shard->live_size + record->words <= shard->capacity - shard->capacity / SPARE_SHARE;
}

static uint16_t *ghost_of(const struct shard *shard, uint64_t hash) {
    return &shard->ghosts[first_slot(hash, shard->capacity / WORDS_PER_GHOST)];
}

static uint16_t ghost_tag(uint64_t hash) {
    return (uint16_t)(hash >> 24) | 1;
}

static void evict_unless_used(struct shard *shard, const struct record *record) {
    struct record_status status = record->status;
    if (status.used) {
        shard->new_size -= status.is_new ? record->words : 0;
        status.used = status.is_new;
        status.is_new = false;
        shard_set_status(record, status);
        return;
    }
    if (status.is_new) {
        uint64_t hash = key_of(record).hash;
        *ghost_of(shard, hash) = ghost_tag(hash);
    }
    shard->lacks_prices = true;
    discard(shard, record);
    metric_add(METRIC_MEMORY_EVICTIONS, 1);
}

/* This follows S3-FIFO. New records go first, oldest first, so a scan pushes out nothing but itself. Each
 * leaves a "ghost", a part of its hash, and does not count as new if it returns soon. The others are evicted
 * by a clock hand. */
static void make_room(struct shard *shard, const struct record *wanted) {
    for (const struct record *record = NULL; !shard_has_room(shard, wanted) &&
                                             shard->new_size > shard->capacity / NEW_SHARE &&
                                             (record = shard_next(shard, record));)
        if (record->status.is_new)
            evict_unless_used(shard, record);
    while (!shard_has_room(shard, wanted)) {
        const struct record *record = record_at(shard, shard->hand);
        shard->hand = (shard->hand + record->words) % shard->end;
        if (record->status.state != RECORD_DEAD && !record->status.is_new)
            evict_unless_used(shard, record);
    }
}

static void append(struct shard *shard, struct key key, const struct record *record) {
    bool is_full = shard->end + record->words > shard->capacity;
    if (is_full)
        make_room(shard, record);
    if (is_full || slots_for(shard->count + 1) > shard->slot_count ||
        shard->end - shard->live_size > shard->live_size / 4 + LEAST_GARBAGE)
        compact(shard);
    store_words(shard->arena + shard->end, (const uint64_t *)record, record->words);
    add_slot(shard, key, shard->end);
    shard->end += record->words;
}

static void advance_sequence(struct shard *shard) {
    atomic_store_explicit(&shard->sequence, shard->sequence + 1, memory_order_release);
}

void shard_store(struct shard *shard, struct key key, struct record *record, const struct record *old) {
    if (old) {
        record->status.used = old->status.used;
        record->status.is_new = old->status.is_new;
    } else if (record->status.is_new) {
        record->status.is_new = *ghost_of(shard, key.hash) != ghost_tag(key.hash);
    }
    advance_sequence(shard);
    if (old)
        discard(shard, old);
    if (old && old->words == record->words)
        store_words((uint64_t *)old, (const uint64_t *)record, record->words);
    else
        append(shard, key, record);
    account(shard, record, 1);
    advance_sequence(shard);
}

void shard_remove(struct shard *shard, const struct record *record) {
    advance_sequence(shard);
    discard(shard, record);
    compact(shard);
    advance_sequence(shard);
}
