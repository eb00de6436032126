/* What the audit reads. Names are "list:id" texts, in arrays that free them. */
#pragma once

#include "mysql/client/db.h"

/* Appends the names of the next states after the name `after`, which it advances, and empties at the end. */
G_GNUC_WARN_UNUSED_RESULT enum db_result sample_walk(struct db *db, char after[static KEY_SIZE], size_t most,
                                                     GPtrArray *names);

/* Appends one `struct entry` for each distinct name, all from one snapshot. Appends none if no epoch vouches
 * for the server. */
G_GNUC_WARN_UNUSED_RESULT enum db_result sample_read(struct db *db, const GPtrArray *names,
                                                     GPtrArray *entries);
