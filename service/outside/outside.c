#include "outside/outside.h"

#include "base/clock.h"
#include "base/metrics.h"
#include "mysql/leader_lock.h"
#include "outside/binlog_reader.h"
#include "outside/reconciler.h"
#include "outside/sweep.h"

enum { TIMEOUT_S = 5, ELECTION_MS = 500 };

struct outside {
    struct outside_state state;
    struct periodic_job job;
    pthread_t threads[OUTSIDE_THREADS];
};

/* The leader lock is taken on the reconciler's session, so an instance that can no longer reconcile loses it.
 * Two elected instances at once, as after a pause, would only do the work twice. */
static void *run_reconciler(void *context) {
    struct outside_state *state = context;
    struct reconciler reconciler = {.state = state, .db = db_new(state->mysql, TIMEOUT_S, DB_LOCKS)};
    for (int64_t election_at = 0; !state->stopping;) {
        if (clock_ms() >= election_at) {
            bool elected = leader_lock_acquire(reconciler.db);
            if (atomic_exchange(&state->elected, elected) != elected)
                outside_wake(state);
            metric_set(METRIC_OUTSIDE_LAG, outside_lag_ms(state));
            election_at = clock_ms() + ELECTION_MS;
        }
        int64_t work_at = reconciler_step(&reconciler);
        wakeup_wait(&state->wakeups[THREAD_RECONCILER], MIN(work_at, election_at));
    }
    db_free(reconciler.db);
    return NULL;
}

static void *run_sweep(void *context) {
    struct outside *outside = context;
    struct outside_state *state = &outside->state;
    struct db *db = db_new(state->mysql, TIMEOUT_S, DB_FAILS_FAST);
    struct sweep sweep = {.state = state};
    while (!state->stopping) {
        int64_t job_at = outside->job.step(outside->job.context, db, state->mode != MODE_STANDBY);
        int64_t sweep_at = state->mode == MODE_STANDBY || state->stopping ? job_at : sweep_step(&sweep, db);
        wakeup_wait(&state->wakeups[THREAD_SWEEP], MIN(job_at, sweep_at));
    }
    db_free(db);
    return NULL;
}

struct outside *outside_start(const struct settings *settings, struct coherence *coherence,
                              struct db_server *mysql, struct redis_calls *redis_calls,
                              struct periodic_job job) {
    struct outside *outside = g_new(struct outside, 1);
    *outside = (struct outside){.state = {.settings = settings,
                                          .mysql = mysql,
                                          .coherence = coherence,
                                          .redis_calls = redis_calls,
                                          .backlog = backlog_new()},
                                .job = job};
    outside->threads[THREAD_RECONCILER] = thread_start("reconcile", run_reconciler, &outside->state);
    outside->threads[THREAD_BINLOG] = thread_start("binlog", binlog_reader_run, &outside->state);
    outside->threads[THREAD_SWEEP] = thread_start("sweep", run_sweep, outside);
    return outside;
}

void outside_stop(struct outside *outside) {
    outside->state.stopping = true;
    outside_wake(&outside->state);
    for (size_t i = 0; i < OUTSIDE_THREADS; i++)
        pthread_join(outside->threads[i], NULL);
    backlog_free(outside->state.backlog);
    g_free(outside);
}

const char *outside_mode_name(const struct outside *outside) {
    static const char *const names[] = {
        [MODE_STANDBY] = "standby", [MODE_SWEEP] = "sweep", [MODE_BINLOG] = "binlog"};
    return names[atomic_load(&outside->state.mode)]; /* GCC 12 reads a bare subscript without atomicity. */
}
