/* Takes products from the backlog, and logs a change for each whose row differs from its logged state, or
 * that has passed a boundary. It finds the latter itself. */
#pragma once

#include "mysql/plans.h"
#include "outside/outside_state.h"

/* Set the first two, and leave the rest zero. */
struct reconciler {
    struct outside_state *state;
    struct db *db;
    int64_t paused_until, live_at, retry_at; /* when every queue, QUEUE_LIVE and QUEUE_RETRY may go on */
    unsigned failed_retries;
    bool restoring;
    struct due_cursor due;
    int64_t due_check_at;
};

/* Reconciles one group from each queue that is due. Returns when to call again, unless woken earlier. */
int64_t reconciler_step(struct reconciler *reconciler);
