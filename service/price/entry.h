/* A cached copy of a price, or of its absence. Entries never change, so threads share them by reference. */
#pragma once

#include "price/key.h"
#include "price/plan.h"

#include <stdatomic.h>

struct __attribute__((may_alias)) entry {
    atomic_uint references; /* 0 if it lies in an entry_room */
    uint32_t size;
    uint64_t epoch;   /* 0 if it was read from a MySQL server whose epoch is not confirmed yet */
    uint64_t stamp;   /* the copy was current at this revision of the change log */
    int64_t renew_at; /* the soft expiry, in Unix milliseconds */
    struct price price;
    struct key key;
    struct quote
        quote[]; /* as of `updated_at`, unless the plan is empty. The key's and the plan's texts follow */
};

/* The oldest copy that a request may be answered with. */
struct floor {
    uint64_t epoch, revision;
};

/* What the caches need to know of a row of the change log. */
struct logged_change {
    struct key key;
    struct price price; /* afterwards. Its version is the change's revision */
    bool is_damaged;    /* so only the version is known */
    bool is_boundary;   /* it alters nothing that is charged */
};

/* Whether a copy is fresh enough. This is the only such rule: it judges every copy, whether from Redis, from
 * a load that requests share, or on its way into memory. */
static inline bool entry_passes(const struct entry *entry, struct floor floor) {
    return entry->epoch == floor.epoch && entry->stamp >= floor.revision;
}

struct entry *entry_new(struct key key, const struct price *price, uint64_t epoch, uint64_t stamp,
                        int64_t renew_at);

/* Saves a hit an allocation. An entry here lasts as long as the room does. */
struct entry_room {
    _Alignas(struct entry) char bytes[448];
};

/* As entry_new(), but in `room` if that is given and large enough. `quote` need not be aligned, and is read
 * only if there is a plan. */
struct entry *entry_new_in(struct entry_room *room, struct key key, const struct price *price,
                           const void *quote, uint64_t epoch, uint64_t stamp);

/* For an entry in a room, this makes a copy. */
struct entry *entry_ref(struct entry *entry);

/* Whether the keys, the amounts and the plans are the same. */
bool entry_equal(const struct entry *a, const struct entry *b);

/* As price_quote(), but faster. */
struct quote entry_quote(const struct entry *entry, int64_t now);

/* Takes NULL too. */
void entry_unref(struct entry *entry);

/* The form in Redis: "epoch stamp renew_at record". lock.lua reads the first three. */
void entry_append(GString *out, const struct entry *entry);

/* NULL for text that entry_append() did not write. */
struct entry *entry_parse(struct key key, const char *text);
