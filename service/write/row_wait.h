/* Waiting for a row that another transaction has locked. Our transactions never wait inside MySQL, where they
 * would block a thread and keep their other rows locked. The row is polled instead. On the core loop. */
#pragma once

#include "write/write.h"

enum { INSERT_LIMIT_MS = 50 }; /* the first value of a write's `insert_limit` */

/* Start from all zeros but for `path`. */
struct row_poller {
    const struct write_path *path;
    GQueue waiting;   /* for the next round, least recently polled first */
    unsigned polling; /* waits in the current round */
};

struct row_wait {
    /* The caller sets these. `result` is WRITE_OK once the row is free, WRITE_BUSY after the deadline, or
     * WRITE_NO_MYSQL. */
    struct write *write;
    int64_t started_at, deadline;
    void (*done)(struct row_wait *wait, enum write_result result);

    struct row_poller *poller;
    struct edit *blocked; /* the edit whose row is locked, once that is known */
    enum db_result last_poll;
    int64_t polled_at;
    struct db_call call;
};

void row_wait_start(struct row_poller *poller, struct row_wait *wait);

/* Starts a round of polls, unless one is running. */
void row_poller_tick(struct row_poller *poller);
