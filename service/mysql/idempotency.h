/* The table price_idempotency, which keeps the outcome of each request that had an idempotency key. A write
 * stores its record in its own transaction. A revert takes many transactions, so it claims its key first and
 * adds the outcome at the end. */
#pragma once

#include "mysql/client/db.h"

enum { IDEMPOTENCY_HASH_SIZE = 32 };

struct idempotency_record {
    const unsigned char *key_hash, *request_hash;
    bool found, same_request;
    uint64_t head; /* the last revision of a write's transaction, or of the batch that a revert undoes */
    const char *outcome; /* as found, or set by the caller to have it stored */
};

/* These three are for a caller that sends the statements in its own packet. The SELECT needs at least one
 * record, and its rows go to idempotency_read_row(), which puts the outcome into `texts`. */
void idempotency_append_select(GString *sql, const GPtrArray *records);
void idempotency_read_row(const GPtrArray *records, const struct db_row *row, GStringChunk *texts);

/* Inserts the records that were not found and have an outcome. `head` is an SQL expression. False, with
 * nothing appended, if there are none. */
bool idempotency_append_insert(GString *sql, const GPtrArray *records, int64_t now, const char *head);

/* Stores the record with an empty outcome, unless its key is taken or its `head` is 0, and then reads
 * whatever the key has. */
G_GNUC_WARN_UNUSED_RESULT enum db_result idempotency_claim(struct db *db, struct idempotency_record *record,
                                                           GStringChunk *texts);

/* Gives a claimed record its outcome, unless it has one. */
G_GNUC_WARN_UNUSED_RESULT enum db_result idempotency_complete(struct db *db,
                                                              const struct idempotency_record *record);

/* Deletes up to `most` records that meet the SQL `condition`. Returns whether there may be more. */
bool idempotency_prune(struct db *db, const char *condition, unsigned most);
