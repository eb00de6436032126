/* Undoing a batch, as a series of ordinary writes. Each product is restored only if its price is the one
 * that the batch left, or by force. So a revert can stop anywhere and be run again. It runs on the caller's
 * loop, `write.origin`. */
#pragma once

#include "mysql/batches.h"
#include "price/author.h"
#include "write/write.h"

enum { REVERT_MOST_LISTED = 1000 };

enum revert_result {
    REVERT_DONE,
    REVERT_NO_BATCH,
    REVERT_PRUNED,
    REVERT_STOPPING,
    REVERT_FAILED, /* `write.result` says why */
};

struct revert {
    /* The caller sets these, `walk.name` and `walk.list`, and in `write` the actor, the reason, `forced`, the
     * origin and the idempotency key. */
    struct writer *writer;
    struct db_pool *queries;
    const atomic_bool *stopping;
    void (*done)(struct revert *revert);
    void *context;
    struct write write;
    struct batch_walk walk;

    enum revert_result result;
    bool replayed;
    uint64_t reverted, already_reverted, skipped_count;
    GPtrArray *skipped; /* the first of them, as "list:id" */

    GStringChunk *texts;
    struct idempotency_record record;
    bool idempotent;
    struct db_call call;
};

struct revert *revert_new(void);
void revert_free(void *revert);

/* `done` runs on the origin, never within this call. */
void revert_start(struct revert *revert);
