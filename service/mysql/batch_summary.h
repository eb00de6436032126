/* Keeps price_batches, the summary behind the list of batches. It is counted from the log, after the writes
 * and apart from them. So it costs a write nothing, and covers the writes of every release. */
#pragma once

#include "mysql/client/db.h"

/* Counts the next rows of the log, in one short transaction. Any number of sessions may call it at once. Sets
 * `more` unless the summary now has everything that was committed before the call. */
G_GNUC_WARN_UNUSED_RESULT enum db_result batch_summary_advance(struct db *db, bool *more);
