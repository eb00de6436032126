/* One write transaction, in two round trips. ledger_open() locks and reads; the caller then decides, and
 * ledger_commit() sends the rest, from the first write to COMMIT, in one packet. The counter is therefore
 * never held while the server waits for this process. On MySQL, new products cost a third round trip between
 * the two: see ledger_insert(). */
#pragma once

#include "mysql/ledger_watchdog.h"
#include "price/position.h"

enum { RECEIPT_HASH_SIZE = 32 };

struct ledger_row {
    struct key key;
    struct price state;  /* the last logged state; it follows ledger_log() */
    struct price stored; /* the amount in `prices`, as found */
    /* The currency and sales of a product that plain SQL removed, kept in its tombstone in case it returns.
     */
    struct price removed;
    bool has_state, in_table;
    bool invalid; /* in the table, but not servable */
    bool state_changed, must_store;
};

struct ledger_author {
    const char *source, *actor, *batch;
};

/* The stored outcome of a write with an idempotency key. */
struct ledger_receipt {
    const unsigned char *key_hash, *request_hash;
    bool found, same_request;
    uint64_t head;
    const char *outcome; /* as found, or set by the caller to have it stored */
};

/* Keys, texts and receipts that are passed in must outlive the ledger. */
struct ledger {
    GStringChunk *texts;
    struct ledger_row *rows;
    size_t row_count;
    GHashTable *rows_by_key;
    GPtrArray *receipts;
    GArray *changes;
    int64_t now;

    struct position head; /* as found, without the nonce; after a commit with changes, the last of them */
    bool settled;
    bool same_past; /* the log still has the position given to ledger_open() */
    bool counter_busy;
    bool inserts_wait; /* this server cannot be told not to wait for a gap lock */
    bool inserted;
    GArray *roster; /* struct instance, read after the commit; NULL if that failed */
};

struct ledger_change {
    struct key key;
    struct price before, after;
    struct ledger_author author;
};

void ledger_init(struct ledger *ledger, size_t most_rows);
void ledger_clear(struct ledger *ledger);

/* Finds or, before ledger_open(), adds the row. */
struct ledger_row *ledger_row(struct ledger *ledger, struct key key);

/* Without `lock` it only reads, and nothing is left to end. DB_HELD comes at once: it never waits for a row.
 */
G_GNUC_WARN_UNUSED_RESULT enum db_result ledger_open(struct ledger *ledger, struct db *db,
                                                     struct position known, bool lock);

/* Revisions are taken last, so until the commit the row's new version is a placeholder. */
void ledger_log(struct ledger *ledger, struct ledger_row *row, struct price after,
                struct ledger_author author);

/* The version that a placeholder became in a transaction of `changes` changes that ended at `head`. */
uint64_t ledger_resolve(uint64_t version, uint64_t head, size_t changes);

static inline bool ledger_row_is_new(const struct ledger_row *row) {
    return row->must_store && row->state.currency && !row->in_table;
}

/* Inserts the new rows of `prices` ahead of ledger_commit(), which otherwise does so itself. DB_HELD if a gap
 * lock is in the way or, where `inserts_wait`, if it takes much over `limit_ms`. */
G_GNUC_WARN_UNUSED_RESULT enum db_result ledger_insert(struct ledger *ledger, struct db *db,
                                                       struct watchdog *watchdog, int64_t limit_ms);

/* DB_LOST means that it may have committed; any other failure, that it did not. */
G_GNUC_WARN_UNUSED_RESULT enum db_result ledger_commit(struct ledger *ledger, struct db *db);

void ledger_abandon(struct db *db);
