/* Finds the products whose boundaries are due, in price_plans. */
#pragma once

#include "mysql/client/db.h"

/* Where a pass over the due products has got to. Start from all zeros. */
struct due_cursor {
    int64_t due_at;
    char key[KEY_SIZE];
};

/* Appends, as "list:id" texts, the next products that have had a boundary by `now`, the earliest first. At
 * the end of the pass it resets the cursor. */
G_GNUC_WARN_UNUSED_RESULT enum db_result plans_list_due(struct db *db, struct due_cursor *cursor, int64_t now,
                                                        size_t most, GPtrArray *keys);
