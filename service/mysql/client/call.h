/* A query that a loop sends to a pool, and whose result comes back to that loop. */
#pragma once

#include "base/loop.h"
#include "mysql/client/pool.h"

enum db_call_result { DB_CALL_OK, DB_CALL_NO_MYSQL, DB_CALL_OVERLOADED };

/* Lives inside whatever it is about, which belongs to the pool from db_call_send() until `done`. */
struct db_call {
    struct db_pool *pool; /* one that takes a job at a time */
    struct loop *origin;
    enum db_result (*run)(struct db_call *call, struct db *db); /* on a pool thread */
    void (*done)(struct db_call *call);                         /* on `origin`, never within db_call_send() */

    enum db_call_result result;
    struct db_job job;
    struct task task;
};

void db_call_send(struct db_call *call);
