#include "outside/outside.h"

#include "base/clock.h"
#include "maintenance/audit.h"
#include "mysql/retention.h"
#include "outside/binlog_reader.h"
#include "outside/reconciler.h"
#include "outside/sweep.h"

enum { TIMEOUT_S = 5, AUDIT_MS = 5000, PRUNE_MS = 5000, PRUNE_MORE_MS = 50 };

static const int64_t day_ms = 86400000;

struct outside {
    struct outside_state state;
    pthread_t threads[3];
};

/* Returns when to call again. */
static int64_t prune(struct roster *roster, struct db *db) {
    bool more = retention_prune_idempotency_keys(db, day_ms);
    int64_t history_days = roster_history_days(roster);
    if (history_days > 0)
        more |= retention_prune_history(db, history_days * day_ms);
    return clock_ms() + (more ? PRUNE_MORE_MS : PRUNE_MS);
}

static void *do_chores(void *context) {
    struct outside_state *state = context;
    struct db *db = db_new(state->mysql, TIMEOUT_S, DB_FAILS_FAST);
    struct sweep sweep = {.state = state};
    struct audit audit = {.state = state};
    int64_t audit_at = clock_ms() + AUDIT_MS;
    int64_t prune_at = 0;
    for (uint64_t wake_ups_seen = 0; !state->stopping;) {
        if (clock_ms() >= audit_at) {
            audit_sample(&audit, db);
            audit_at = clock_ms() + AUDIT_MS;
        }
        int64_t wake_at = audit_at;
        if (state->mode != MODE_STANDBY && !state->stopping) {
            if (clock_ms() >= prune_at)
                prune_at = prune(state->coherence->roster, db);
            int64_t sweep_at = sweep_step(&sweep, db);
            wake_at = MIN(wake_at, MIN(sweep_at, prune_at));
        }
        outside_sleep(state, &wake_ups_seen, wake_at);
    }
    db_free(db);
    return NULL;
}

struct outside *outside_start(const struct read_path *path, struct db_server *mysql, struct steps *steps,
                              struct pubsub *pubsub) {
    struct outside *outside = g_new(struct outside, 1);
    *outside = (struct outside){.state = {.settings = path->settings,
                                          .mysql = mysql,
                                          .coherence = path->coherence,
                                          .memory = path->memory,
                                          .redis_calls = redis_calls_new(path->core, steps, pubsub),
                                          .backlog = backlog_new(),
                                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                                          .changed = PTHREAD_COND_INITIALIZER}};
    outside->threads[0] = thread_start("reconcile", reconciler_run, &outside->state);
    outside->threads[1] = thread_start("binlog", binlog_reader_run, &outside->state);
    outside->threads[2] = thread_start("sweep", do_chores, &outside->state);
    return outside;
}

void outside_stop(struct outside *outside) {
    outside->state.stopping = true;
    outside_wake(&outside->state);
    for (size_t i = 0; i < G_N_ELEMENTS(outside->threads); i++)
        pthread_join(outside->threads[i], NULL);
    redis_calls_free(outside->state.redis_calls);
    backlog_free(outside->state.backlog);
    g_free(outside);
}

const char *outside_mode_name(const struct outside *outside) {
    static const char *const names[] = {
        [MODE_STANDBY] = "standby", [MODE_SWEEP] = "sweep", [MODE_BINLOG] = "binlog"};
    return names[outside->state.mode];
}
