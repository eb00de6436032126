/* Step 2 of a write that changes a list: decides the edit, and commits it. The call blocks. */
#pragma once

#include "write/write.h"

/* Sets the write's result. It stays WRITE_PENDING if the write has to be tried again. */
void list_commit(struct coherence *coherence, struct db *db, struct write *write);
