/* Works products' lows out anew, by replaying their changes. Writes keep the lows up, so this is needed only
 * when a list's window changes, or a batch turns out to be a mistake. Both calls give EDIT_SET_LOWS edits. */
#pragma once

#include "mysql/chunk.h"
#include "mysql/client/db.h"

/* Looks at the list's next products after `id`, and advances `id`. Those whose lows are for another window
 * than `days` get an edit. */
G_GNUC_WARN_UNUSED_RESULT enum db_result replay_list(struct db *db, const char *list, unsigned days,
                                                     char id[static PRODUCT_ID_MAX + 1],
                                                     struct edit_chunk *chunk);

/* Replaces the chunk's edits with one for each of their products that has lows. */
G_GNUC_WARN_UNUSED_RESULT enum db_result replay_products(struct db *db, struct edit_chunk *chunk);
