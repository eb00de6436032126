/* The change log, price_changes: its rows, how instances read its newest ones, and its epochs. */
#pragma once

#include "mysql/client/db.h"
#include "price/author.h"
#include "price/entry.h"
#include "price/position.h"

/* The source of a boundary, and of a change to nothing but the prior price. */
#define SOURCE_SCHEDULE "schedule"
#define SOURCE_PRIOR "prior"

struct change_author {
    const char *source, *actor, *batch;
    const char *reason; /* NULL for none */
    bool forced;
};

struct price_change {
    struct key key;
    struct price before, after;
    struct change_author author;
};

/* Long polls are woken by a hash of their list's name. Two lists that share a slot cost needless queries, but
 * no change is missed. */
enum { LIST_SLOTS = 4096 };

static inline size_t list_slot(const char *name, size_t length) {
    size_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 131 + (unsigned char)name[i];
    return hash % LIST_SLOTS;
}

/* The log from `first` to the head, from one snapshot. */
struct changelog_tail {
    struct position first, head;
    uint64_t epoch_start, lists_nonce;
    bool settled, same_server;
    bool whole;      /* every row from `first` to the head is there */
    bool follows;    /* `first` is the cursor, in the same epoch */
    GArray *changes; /* struct logged_change: if it follows, each change of a product after `first` */
    GArray *hashes;  /* uint64_t: the key hash of each change after `first`, or 0 */
    GStringChunk *texts;
    uint64_t lists[LIST_SLOTS / 64]; /* a bit for the slot of each of those changes' lists */
};

void changelog_tail_clear(struct changelog_tail *tail);

/* Starts at `cursor`, or later if that is pruned, in an older epoch, or very far behind. The tail has to be
 * cleared whatever the result. */
G_GNUC_WARN_UNUSED_RESULT enum db_result changelog_read(struct db *db, struct position cursor,
                                                        struct changelog_tail *tail);

/* Whether the log lacks the row that was seen at `position`, as after a restore. A pruned row does not count.
 */
G_GNUC_WARN_UNUSED_RESULT enum db_result changelog_contradicts(struct db *db, struct position position,
                                                               bool *contradicts);

/* Starts an epoch beyond revision `seen`, unless `old_epoch` has already ended. An `old_epoch` of 0 is any.
 */
G_GNUC_WARN_UNUSED_RESULT enum db_result changelog_start_epoch(struct db *db, uint64_t old_epoch,
                                                               uint64_t seen);

/* Records that every lease from before `epoch` has run out. */
G_GNUC_WARN_UNUSED_RESULT enum db_result changelog_settle(struct db *db, uint64_t epoch);
