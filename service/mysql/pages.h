/* Pages of the feed, of a product's history, of a list's prices and of batches. Each query has a file in
 * pages/, and costs the same however long the log is. */
#pragma once

#include "mysql/changelog.h"
#include "price/row_status.h"

/* A place in the log, valid for as long as its row exists. A nonce of 0 means no cursor. */
struct cursor {
    uint64_t revision, nonce;
    /* A later row that has to exist too, or none: the head as of a listing's latest page. Otherwise a restore
     * could take back a price that the listing showed, with nothing in the feed to say so. */
    uint64_t seen_revision, seen_nonce;
};

/* The actor, the reason and the time are those of the first change. */
struct batch_summary {
    const char *name, *actor, *reason;
    const char *lists; /* with commas between them */
    int64_t started_at;
    uint64_t changes;
};

struct page {
    /* The caller sets these. What the callbacks are given lasts only for the call. */
    const char *list;
    const char *const *lists; /* for batches, in place of `list`: up to a NULL, or NULL for every list */
    const char *prefix;       /* for the listing: what the ids start with, or NULL */
    unsigned limit;
    void (*on_change)(void *context, const struct price_change *change);
    void (*on_price)(void *context, struct key key, const struct price *price);
    void (*on_row)(void *context, const char *id, const struct price *price, enum row_status status);
    void (*on_batch)(void *context, const struct batch_summary *batch);
    void *context;

    struct cursor cursor; /* where the page starts, and afterwards where the next one does */

    unsigned count;
    bool has_more;
    bool gone;     /* the cursor's row was pruned, or lost in a restore; whatever was reported is void */
    bool no_batch; /* the log has no change of the batch */
    bool counting; /* there is no page, because the summary of batches is still far behind the log */
};

/* Moves the cursor to the end of the log. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_head(struct db *db, struct page *page);

/* Oldest first; with no cursor, from the oldest change that is kept. It looks at a bounded range of the
 * log, which all lists share, so a page that has more after it may be short or empty. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_feed(struct db *db, struct page *page);

/* Newest first. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_history(struct db *db, struct page *page, const char *id);

/* The batches that pruning has left whole, the one that began last first. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_batches(struct db *db, struct page *page);

/* Newest first. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_batch_changes(struct db *db, struct page *page,
                                                                  const char *batch);

/* The prices after `after_id`, by id. With no cursor it sets one, from before the prices were read; otherwise
 * it checks the cursor, and moves only its `seen_` half. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_listing(struct db *db, struct page *page,
                                                            const char *after_id);

/* The same prices for `on_row`, with no cursor and no time. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_table(struct db *db, struct page *page,
                                                          const char *after_id);

/* The prices after `after_id` that have a sale or a scheduled price, by id, with no cursor. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_plans(struct db *db, struct page *page,
                                                          const char *after_id);

/* Gives `on_price` the state that the product had at the time `at`, or its present one if that is later. Sets
 * `gone` instead if that part of its history was pruned. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pages_read_state_at(struct db *db, struct page *page, struct key key,
                                                             int64_t at);
