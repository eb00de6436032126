/* Step 2 of a write: one transaction for many writes. It blocks, so it runs on a thread with a session. */
#pragma once

#include "write/write.h"

/* Sets each write's result. A write whose row is held comes back as WRITE_HELD, without delaying the others.
 * Either all the writes are dry runs or none is. */
void commit_writes(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count);

/* The same in a single transaction. False, with nothing changed, if one of several writes may have failed it:
 * the caller then tries them apart. */
G_GNUC_WARN_UNUSED_RESULT bool commit_together(struct coherence *coherence, struct db *db,
                                               struct write *const *writes, size_t count);

/* For a write that met a held row: WRITE_HELD while one stands in its way, WRITE_OK once it may try again, or
 * WRITE_NO_MYSQL. It commits nothing, and so needs no Redis lock. */
G_GNUC_WARN_UNUSED_RESULT enum write_result commit_probe(struct coherence *coherence, struct db *db,
                                                         struct write *write);
