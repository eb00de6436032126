/* The MySQL named lock that elects one instance to look for outside edits and to prune. */
#pragma once

#include "mysql/client/db.h"

/* Whether this session has the lock, taking it if nobody has. It lasts as long as the session, which should
 * be DB_LOCKS, so that a frozen instance loses it. */
bool leader_lock_acquire(struct db *db);
