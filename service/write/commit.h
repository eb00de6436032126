/* Step 2 of a write: decides what a group of writes changes, and commits it in one transaction, whose SQL is
 * in mysql/write_txn.c. These calls block. */
#pragma once

#include "write/write.h"

/* Sets each write's result. A write whose row is locked comes back as WRITE_PENDING, without delaying the
 * others. Either all the writes are dry runs or none is. */
void commit_writes(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count);

/* The same in a single transaction. False, with nothing changed, if one of several writes may have failed it:
 * the caller then tries them apart. */
G_GNUC_WARN_UNUSED_RESULT bool commit_group(struct coherence *coherence, struct db *db,
                                            struct write *const *writes, size_t count);

/* Takes the row locks that `count` of the write's edits need, and rolls back: DB_CONFLICT if one is taken. It
 * commits nothing, and so needs no Redis lock. */
G_GNUC_WARN_UNUSED_RESULT enum db_result commit_try_rows(struct coherence *coherence, struct db *db,
                                                         const struct write *write, struct edit *edits,
                                                         size_t count);

/* The two parts that list_commit.c shares. The first follows write_txn_open(), and sets `txn->lists` to the
 * lists as they are in MySQL; if it fails, it has rolled back. The second follows a commit, and tells the
 * writes what to wait for. */
G_GNUC_WARN_UNUSED_RESULT enum db_result commit_take_lists(struct coherence *coherence, struct db *db,
                                                           struct write_txn *txn, bool dry_run);
void commit_note_head(struct coherence *coherence, const struct write_txn *txn, int64_t sent_at_us,
                      struct write *const *writes, size_t count);
