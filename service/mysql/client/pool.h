/* A few threads, each with a session, behind one bounded queue. A thread takes whatever is queued as a batch.
 * Sessions connect ahead of the work, and are kept alive while there is none. */
#pragma once

#include "base/metrics.h"
#include "mysql/client/db.h"

struct db_job {
    GList link;
    size_t weight; /* products */
    int64_t queued_at;
    /* Runs on a pool thread, for the whole batch, which it must empty with queue_pop(). In a pool that
     * batches, all jobs have the same function. `db` is NULL when the jobs waited too long to be worth it. */
    void (*run)(GQueue *jobs, struct db *db);
};

struct db_pool_shape {
    const char *name;
    unsigned threads;
    size_t batch_weight, queue_weight;
    /* While one thread is at work, the others leave a short queue to it for this long. Its next batch is then
     * larger and cheaper, and a thread that is stuck holds up nobody for longer. */
    int64_t spare_after_ms;
    unsigned timeout_seconds;
    enum db_flags flags;
    enum metric depth;
};

struct db_pool;

struct db_pool *db_pool_new(struct db_server *server, struct db_pool_shape shape);

/* Runs what is still queued. */
void db_pool_free(struct db_pool *pool);

/* Whether at least one session is open. */
bool db_pool_is_connected(struct db_pool *pool);

/* True when a new job would wait too long. Ask before starting anything that leads to one. */
bool db_pool_is_congested(struct db_pool *pool);

/* The same, by the pool's pace, for a caller with `weight` in all on its way to the pool or in it. */
bool db_pool_is_too_slow_for(struct db_pool *pool, size_t weight);

void db_pool_submit(struct db_pool *pool, struct db_job *job);

/* Several at once, so that they can be one batch. Empties `jobs`. */
void db_pool_submit_all(struct db_pool *pool, GQueue *jobs);
