/* A query that a loop sends to a pool, and whose result comes back to that loop. */
#pragma once

#include "base/loop.h"
#include "mysql/pool.h"

enum errand_result { ERRAND_OK, ERRAND_NO_MYSQL, ERRAND_OVERLOADED };

/* Lives inside whatever it is about, which belongs to the pool from errand_send() until `done`. */
struct errand {
    struct db_pool *pool; /* one that takes a job at a time */
    struct loop *origin;
    enum db_result (*run)(struct errand *errand, struct db *db); /* on a pool thread */
    void (*done)(struct errand *errand);                         /* on `origin`, never within errand_send() */

    enum errand_result result;
    struct db_job job;
    struct task task;
};

void errand_send(struct errand *errand);
