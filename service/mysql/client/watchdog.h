/* Interrupts an INSERT that waits for a gap lock. MariaDB can be told not to wait; MySQL waits a second or
 * more, keeping the transaction's other rows locked, unless another session sends KILL QUERY. */
#pragma once

#include "mysql/client/pool.h"

/* The kills run on `pool`, which must be freed first. */
struct watchdog *watchdog_new(struct db_pool *pool, struct loop *loop);
void watchdog_free(struct watchdog *watchdog);

struct time_limit {
    struct watchdog *watchdog;
    int64_t ms;
};

/* Runs one statement of an open transaction. DB_CONFLICT if it was interrupted for taking over `limit`. No
 * later statement can be hit. */
G_GNUC_WARN_UNUSED_RESULT enum db_result watchdog_run(struct db *db, const char *sql,
                                                      struct time_limit limit);

/* To be called often, on the loop, while a statement may be running. It does not block. */
void watchdog_check(struct watchdog *watchdog);
