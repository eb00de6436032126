/* Undoing a batch, or taking a named sale off its products, as a series of writes. A product is restored only
 * if its price is the one that the batch left, or by force. So either can stop anywhere and be run again. */
#pragma once

#include "mysql/batches.h"
#include "price/author.h"
#include "write/series.h"

enum { REVERT_MOST_LISTED = 1000 };

struct revert {
    /* The caller sets up the series, with its idempotency key, and sets `walk.name` and `walk.lists`. */
    struct series series;
    void *context;
    struct batch_walk walk; /* for a sale, `name` is the sale's */
    bool is_mistake;        /* the batch's prices are taken out of the prior prices too */

    /* The result, beside the series' own. `walk.pruned` ends it early. */
    const char *batch; /* of its own changes */
    bool replayed;
    uint64_t reverted, already_reverted, skipped_count;
    GPtrArray *skipped; /* the first of them, as "list:id" */

    GStringChunk *texts;
    struct idempotency_record record;
    bool idempotent, is_sale;
    uint64_t chunk_start; /* `walk.position` before the present chunk */
    char last_id[PRODUCT_ID_MAX + 1];
};

struct revert *revert_new(void);
void revert_free(void *revert);

/* The series' `done` runs on the origin, never within these calls. */
void revert_batch(struct revert *revert);
void revert_cancel_sale(struct revert *revert);

static inline bool revert_found_nothing(const struct revert *revert) {
    return revert->reverted + revert->already_reverted + revert->skipped_count == 0;
}
