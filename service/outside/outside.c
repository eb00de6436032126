#include "outside/outside.h"

#include "base/clock.h"
#include "mysql/retention.h"
#include "outside/audit.h"
#include "outside/follower.h"
#include "outside/reconciler.h"
#include "outside/sweep.h"

enum { TIMEOUT_S = 5, AUDIT_MS = 5000, PRUNE_MS = 5000, PRUNE_MORE_MS = 50 };

static const int64_t day_ms = 86400000;

struct outside {
    struct watch watch;
    pthread_t threads[3];
};

/* Returns when to call again. */
static int64_t prune(struct roster *roster, struct db *db) {
    bool more = retention_prune_receipts(db, day_ms);
    int64_t history_days = roster_history_days(roster);
    if (history_days > 0)
        more |= retention_prune_history(db, history_days * day_ms);
    return clock_ms() + (more ? PRUNE_MORE_MS : PRUNE_MS);
}

static void *do_chores(void *context) {
    struct watch *watch = context;
    struct db *db = db_new(watch->mysql, TIMEOUT_S, DB_FAILS_FAST);
    struct sweep sweep = {.watch = watch};
    struct audit audit = {.watch = watch};
    int64_t audit_at = clock_ms() + AUDIT_MS;
    int64_t prune_at = 0;
    for (uint64_t heard = 0; !watch->stopping;) {
        if (clock_ms() >= audit_at) {
            audit_sample(&audit, db);
            audit_at = clock_ms() + AUDIT_MS;
        }
        int64_t wake_at = audit_at;
        if (watch->mode != MODE_STANDBY && !watch->stopping) {
            if (clock_ms() >= prune_at)
                prune_at = prune(watch->coherence->roster, db);
            int64_t sweep_at = sweep_step(&sweep, db);
            wake_at = MIN(wake_at, MIN(sweep_at, prune_at));
        }
        watch_sleep(watch, &heard, wake_at);
    }
    db_free(db);
    return NULL;
}

struct outside *outside_start(const struct read_path *path, struct db_server *mysql, struct steps *steps,
                              struct gossip *gossip) {
    struct outside *outside = g_new(struct outside, 1);
    *outside = (struct outside){.watch = {.settings = path->settings,
                                          .mysql = mysql,
                                          .coherence = path->coherence,
                                          .memory = path->memory,
                                          .errands = errands_new(path->core, steps, gossip),
                                          .backlog = backlog_new(),
                                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                                          .bell = PTHREAD_COND_INITIALIZER}};
    outside->threads[0] = thread_start("reconcile", reconciler_run, &outside->watch);
    outside->threads[1] = thread_start("binlog", follower_run, &outside->watch);
    outside->threads[2] = thread_start("sweep", do_chores, &outside->watch);
    return outside;
}

void outside_stop(struct outside *outside) {
    outside->watch.stopping = true;
    watch_ring(&outside->watch);
    for (size_t i = 0; i < G_N_ELEMENTS(outside->threads); i++)
        pthread_join(outside->threads[i], NULL);
    errands_free(outside->watch.errands);
    backlog_free(outside->watch.backlog);
    g_free(outside);
}
