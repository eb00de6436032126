#include "write/row_wait.h"

#include "base/clock.h"
#include "base/util.h"
#include "write/commit.h"

enum { ROUND_MS = 100 }; /* after which a round starts no more polls */

static gint compare_poll_times(gconstpointer left, gconstpointer right, gpointer unused) {
    (void)unused;
    int64_t a = ((const struct row_wait *)left)->polled_at;
    int64_t b = ((const struct row_wait *)right)->polled_at;
    return (a > b) - (a < b);
}

void row_wait_start(struct row_poller *poller, struct row_wait *wait) {
    wait->poller = poller;
    wait->blocked = NULL;
    wait->last_poll = DB_CONFLICT;
    g_queue_insert_sorted(&poller->waiting, wait, compare_poll_times, NULL);
}

/* The first poll finds the locked row by bisection. Later ones try only that row, and so leave the write's
 * other rows free. */
static enum db_result poll_row(struct row_wait *wait, struct db *db) {
    struct coherence *coherence = wait->poller->path->coherence;
    struct edit *first = wait->blocked ? wait->blocked : wait->write->edits;
    for (size_t count = wait->blocked ? 1 : wait->write->count; count > 1;) {
        size_t half = count / 2;
        enum db_result result = commit_try_rows(coherence, db, wait->write, first, half);
        if (result == DB_DOWN)
            return result;
        first += result == DB_CONFLICT ? 0 : half;
        count = result == DB_CONFLICT ? half : count - half;
    }
    wait->blocked = first;
    return commit_try_rows(coherence, db, wait->write, first, 1);
}

/* On MySQL a poll that meets a gap lock is slow. The waits that a round does not reach come first in the
 * next. */
static void run_round(struct db_call *const *calls, size_t count, struct db *db) {
    int64_t until = clock_ms() + ROUND_MS;
    for (size_t i = 0; i < count && clock_ms() < until; i++) {
        struct row_wait *wait = CONTAINER_OF(calls[i], struct row_wait, call);
        wait->polled_at = clock_ms();
        /* The limit grows with the wait, in case the server is merely slow. */
        wait->write->commit.insert_limit.ms = INSERT_LIMIT_MS + (wait->polled_at - wait->started_at) / 32;
        wait->last_poll = poll_row(wait, db);
        metric_add(METRIC_ROW_RETRIES, wait->last_poll == DB_CONFLICT);
    }
}

static void on_polled(struct db_call *call) {
    struct row_wait *wait = CONTAINER_OF(call, struct row_wait, call);
    wait->poller->polling--;
    if (wait->last_poll != DB_CONFLICT)
        wait->done(wait, wait->last_poll == DB_DOWN ? WRITE_NO_MYSQL : WRITE_OK);
    else if (clock_ms() >= wait->deadline)
        wait->done(wait, WRITE_BUSY);
    else
        g_queue_insert_sorted(&wait->poller->waiting, wait, compare_poll_times, NULL);
}

/* The calls have no weight, so the pool runs them as one group, and polls never occupy both its threads. */
void row_poller_tick(struct row_poller *poller) {
    if (poller->polling > 0)
        return;
    poller->polling = poller->waiting.length;
    for (struct row_wait *wait; (wait = g_queue_pop_head(&poller->waiting));) {
        wait->call = (struct db_call){.pool = poller->path->commits,
                                      .origin = poller->path->core,
                                      .run_group = run_round,
                                      .done = on_polled};
        db_call_send(&wait->call);
    }
}
