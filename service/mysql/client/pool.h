/* How an event loop runs SQL without blocking: it sends a call to a pool, one of the pool's threads runs it
 * on its own session, and the call comes back to the loop. Sessions connect ahead of the work, and are kept
 * alive while there is none. */
#pragma once

#include "base/loop.h"
#include "base/metrics.h"
#include "mysql/client/db.h"

enum db_call_result {
    DB_CALL_OK,
    DB_CALL_NO_MYSQL,   /* `run` failed */
    DB_CALL_OVERLOADED, /* it was not run, because the queue was full or it had waited too long */
};

/* Lives inside whatever it is about, which belongs to the pool from db_call_send() until `done`. */
struct db_call {
    struct db_pool *pool;
    struct loop *origin;

    /* Set one of these two, which run on a pool thread. Queued calls with the same `run_group` go to it
     * together, as far as their weights allow. */
    enum db_result (*run)(struct db_call *call, struct db *db);
    void (*run_group)(struct db_call *const *calls, size_t count, struct db *db);
    size_t weight; /* for `run_group`: how many products it is about */

    void (*done)(struct db_call *call); /* on `origin`, never from within db_call_send() */

    enum db_call_result result;
    int64_t queued_at;
    struct task task;
};

/* A call with `run` is refused if the pool is congested. For one with `run_group` the sender has checked
 * that, before it took any lock. Those are sent from the pool's loop, and are queued at the end of its turn.
 */
void db_call_send(struct db_call *call);

struct db_pool_options {
    const char *name;
    unsigned threads;
    struct loop *loop; /* the origin of its calls with `run_group`; NULL if there are none */
    size_t group_weight, queue_weight;
    /* While one thread is at work, the others leave a short queue to it for this long. Its next group is then
     * larger and cheaper, and a thread that is stuck holds up nobody for longer. */
    int64_t spare_after_ms;
    unsigned timeout_seconds;
    enum db_flags flags;
    enum metric depth;
};

struct db_pool *db_pool_new(struct db_server *server, struct db_pool_options options);

/* Runs what is still queued. The origins of those calls must have stopped, but not yet be freed. */
void db_pool_free(struct db_pool *pool);

/* A new pool opens one session. Call this for the rest once the other threads have started, since MySQL may
 * not take them all, and the heartbeat needs its own most. */
void db_pool_open_spares(struct db_pool *pool);

/* Whether at least one session is open. */
bool db_pool_is_connected(struct db_pool *pool);

/* True when a new call would wait too long. Ask before starting anything that leads to one. */
bool db_pool_is_congested(struct db_pool *pool);

/* The same, for a caller that has `weight` in all in the pool or on its way there. */
bool db_pool_is_too_slow_for(struct db_pool *pool, size_t weight);
