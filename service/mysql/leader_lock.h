/* Which instance looks for outside edits, and when it must hold back. */
#pragma once

#include "mysql/client/db.h"

/* Whether this session has the duty, taking it if nobody has. It lasts as long as the session, which should
 * be DB_LOCKS, so that a frozen instance loses it. */
bool leader_lock_acquire(struct db *db);

/* Whether a dump seems to be halfway in: it replaces the log and the states first, and the counter last. */
G_GNUC_WARN_UNUSED_RESULT enum db_result restore_detect(struct db *db, bool *restoring);
