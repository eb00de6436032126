/* Interrupts an INSERT that waits for a gap lock. MariaDB can be told not to wait; MySQL waits a second or
 * more, with all the rows that the transaction has, unless another session sends KILL QUERY. */
#pragma once

#include "mysql/client/pool.h"

/* The kills run on `pool`, which must be freed first. */
struct watchdog *watchdog_new(struct db_pool *pool, struct loop *loop);
void watchdog_free(struct watchdog *watchdog);

/* Runs one statement of an open transaction. DB_HELD if it was interrupted for taking over `limit_ms`. No
 * later statement can be hit. */
G_GNUC_WARN_UNUSED_RESULT enum db_result watchdog_run(struct watchdog *watchdog, struct db *db,
                                                      const char *sql, int64_t limit_ms);

/* To be called often, on the loop, while a statement may be running. It does not block. */
void watchdog_check(struct watchdog *watchdog);
