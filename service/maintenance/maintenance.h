/* Periodic upkeep: every instance audits its caches, and the elected one prunes old rows and counts batches.
 * It has no thread or MySQL connection of its own, and runs on those of its caller. */
#pragma once

#include "maintenance/audit.h"

/* Start from all zeros but for `audit`. */
struct maintenance {
    struct audit audit;
    int64_t audit_at, prune_at, summary_at;
};

/* Does what is due for a `struct maintenance *`, and returns when to call again. */
int64_t maintenance_step(void *context, struct db *db, bool elected);
