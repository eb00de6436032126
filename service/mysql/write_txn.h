/* The SQL of a write transaction, whose decisions are in write/commit.c. It takes two round trips.
 * write_txn_open() locks and reads. The caller then decides, and write_txn_commit() sends the rest, up to
 * COMMIT, in one packet. So the revision counter, which every writer needs, is never locked while the server
 * waits for this process. On MySQL, new products cost a third round trip in between: see write_txn_insert().
 */
#pragma once

#include "mysql/changelog.h"
#include "mysql/client/watchdog.h"
#include "mysql/idempotency.h"
#include "price/lists.h"

struct write_txn_row {
    struct key key;
    struct price state;  /* the last logged state; it follows write_txn_log() */
    struct price stored; /* the amount in `prices`, as found */
    /* The currency and plan of a product that plain SQL removed, kept in its tombstone in case it returns.
     */
    struct price removed;
    bool has_state, in_table;
    bool invalid;                   /* in the table, but not servable */
    bool state_changed, must_store; /* the commit writes price_states; it writes `prices` */
    bool must_index;                /* it writes price_plans */
};

/* Keys, texts and records that are passed in must outlive the transaction. */
struct write_txn {
    GStringChunk *texts;
    struct write_txn_row *rows;
    size_t row_count;
    GHashTable *rows_by_key;
    GPtrArray *records; /* struct idempotency_record, added by the caller */
    GArray *changes;    /* struct price_change */
    int64_t now;
    bool is_unlocked;                /* set by the caller: some product's entry may still be in Redis */
    const struct price_lists *lists; /* a reference that the caller sets, and write_txn_clear() releases */

    struct position head; /* as found, without the nonce; after a commit with changes, the last of them */
    uint64_t lists_nonce; /* as found; the commit fails if it has changed */
    bool settled;         /* every lease from before this epoch has run out */
    bool same_history;    /* the log still has the position given to write_txn_open() */
    bool counter_busy;    /* a DB_CONFLICT came from the counter, not from a row */
    bool inserts_wait;    /* this server cannot be told not to wait for a gap lock */
    bool inserted;
    GArray *roster; /* struct instance, read after the commit; NULL if that failed */
};

void write_txn_init(struct write_txn *txn, size_t most_rows);
void write_txn_clear(struct write_txn *txn);

/* Finds or, before write_txn_open(), adds the row. */
struct write_txn_row *write_txn_row(struct write_txn *txn, struct key key);

/* Without `lock` it only reads, and nothing is left to end. DB_CONFLICT comes at once: it never waits for a
 * row.
 */
G_GNUC_WARN_UNUSED_RESULT enum db_result write_txn_open(struct write_txn *txn, struct db *db,
                                                        struct position known, bool lock);

/* Adds a change to the log, at the time `after.updated_at`. Revisions are taken last, so until the commit the
 * row's new version is a placeholder. */
void write_txn_log(struct write_txn *txn, struct write_txn_row *row, struct price after,
                   struct change_author author);

/* The version that a placeholder became in a transaction of `changes` changes that ended at `head`. */
uint64_t write_txn_resolve(uint64_t version, uint64_t head, size_t changes);

static inline bool write_txn_row_is_new(const struct write_txn_row *row) {
    return row->must_store && row->state.currency && !row->in_table;
}

/* Inserts the new rows of `prices` ahead of write_txn_commit(), which otherwise does so itself. DB_CONFLICT
 * if a gap lock is in the way or, where `inserts_wait`, if it takes much over `limit`. */
G_GNUC_WARN_UNUSED_RESULT enum db_result write_txn_insert(struct write_txn *txn, struct db *db,
                                                          struct time_limit limit);

/* DB_LOST means that it may have committed; any other failure, that it did not. */
G_GNUC_WARN_UNUSED_RESULT enum db_result write_txn_commit(struct write_txn *txn, struct db *db);

/* Two parts of write_txn_commit(), for mysql/lists.c. The first appends the statement that takes revisions.
 * The second sends a packet of `statements` with a COMMIT; a `nonce` of 0 says that it took none. */
void write_txn_append_counter(GString *sql, const struct write_txn *txn, unsigned revisions);
G_GNUC_WARN_UNUSED_RESULT enum db_result write_txn_send(struct write_txn *txn, struct db *db, GString *sql,
                                                        unsigned statements, uint64_t nonce);

void write_txn_rollback(struct db *db);
