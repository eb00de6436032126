/* An outside edit is a change to `prices` by plain SQL. It is found, logged and served as a write would be.
 *
 *     binlog reader --keys--> backlog --> reconciler --> change log, Redis
 *          | requests            ^
 *          +------> sweep --keys-+
 *
 * The binlog reader, the sweep and the reconciler each have a thread and a MySQL connection. They work only
 * at the one instance that is elected. */
#pragma once

#include "base/settings.h"
#include "coherence/redis_calls.h"

/* Other periodic work, which shares the sweep's thread and connection so that it needs none of its own.
 * `step` is called often, at every instance, and returns the latest time for the next call. */
struct periodic_job {
    int64_t (*step)(void *context, struct db *db, bool elected);
    void *context;
};

struct outside *outside_start(const struct settings *settings, struct coherence *coherence,
                              struct db_server *mysql, struct redis_calls *redis_calls,
                              struct periodic_job job);

/* Call it while the heartbeat and the core loop still run. */
void outside_stop(struct outside *outside);

/* Any thread. "binlog", "sweep" or "standby". */
const char *outside_mode_name(const struct outside *outside);
