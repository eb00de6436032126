/* Step 2 of a write: one transaction for many writes. It blocks, so it runs on a thread with a session. */
#pragma once

#include "write/write.h"

/* Sets each write's result. A write whose row is held comes back as WRITE_HELD, without delaying the others.
 * Either all the writes are dry runs or none is. */
void commit_writes(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count);
