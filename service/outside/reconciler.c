#include "outside/reconciler.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/duty.h"
#include "outside/watch.h"
#include "write/commit.h"

enum {
    TIMEOUT_S = 5,
    ELECTION_MS = 500,
    BATCH = 500,
    HELD_BATCH = 100, /* each held row costs about two transactions */
    FRESH_MS = 500,   /* the binlog can tell of an edit before its transaction has let go of the row */
    FIRST_RETRY_MS = 5,
    LAST_RETRY_MS = 250,
};

struct reconciler {
    struct watch *watch;
    struct db *db;
    int64_t election_at, paused_until, live_at, retry_at, retry_ms;
    bool restoring;
};

static void serve_lane(struct reconciler *reconciler, enum lane lane);

/* Held rows can split a batch into a thousand transactions, so the live lane goes before each. */
static void commit_in_parts(struct reconciler *reconciler, enum lane lane, struct write *const *writes,
                            size_t count) {
    if (lane != LANE_LIVE)
        serve_lane(reconciler, LANE_LIVE);
    if (commit_together(reconciler->watch->coherence, reconciler->db, writes, count))
        return;
    commit_in_parts(reconciler, lane, writes, count / 2);
    commit_in_parts(reconciler, lane, writes + count / 2, count - count / 2);
}

static void try_later(struct reconciler *reconciler, const struct suspect *suspect) {
    bool fresh = suspect->lane == LANE_LIVE && clock_ms() - suspect->since < FRESH_MS;
    watch_suspect(reconciler->watch, fresh ? LANE_LIVE : LANE_HELD, suspect->key, suspect->since);
    if (fresh)
        reconciler->live_at = clock_ms() + FIRST_RETRY_MS;
}

/* Each product is a write of its own, so that a held row keeps back no other. Returns how many are done. */
static size_t reconcile(struct reconciler *reconciler, enum lane lane, const GPtrArray *suspects) {
    struct watch *watch = reconciler->watch;
    g_autofree struct edit *edits = g_new(struct edit, suspects->len);
    g_autofree struct write *writes = g_new(struct write, suspects->len);
    g_autofree struct write **group = g_new(struct write *, suspects->len);
    struct key *done = g_new(struct key, suspects->len);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    for (unsigned i = 0; i < suspects->len; i++) {
        edits[i] = (struct edit){.key = ((struct suspect *)suspects->pdata[i])->key, .kind = EDIT_RECONCILE};
        writes[i] = (struct write){.edits = &edits[i], .count = 1, .texts = texts};
        group[i] = &writes[i];
    }
    commit_in_parts(reconciler, lane, group, suspects->len);

    size_t count = 0;
    struct position head = {0};
    for (unsigned i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = suspects->pdata[i];
        if (writes[i].result != WRITE_OK) {
            try_later(reconciler, suspect);
            continue;
        }
        done[count++] = suspect->key;
        head = writes[i].head;
    }
    errands_forget(watch->errands, head, done, count);
    g_free(done);
    metric_add(METRIC_RECONCILED, (int64_t)count);
    return count;
}

/* Halfway through a restore the tables disagree, and to log that would end sales and break the restore. */
static bool may_write(struct reconciler *reconciler) {
    bool restoring = false;
    bool answered = duty_detect_restore(reconciler->db, &restoring) == DB_OK;
    if (restoring && !reconciler->restoring)
        LOG(LOG_WARN, "the tables are being replaced; outside edits wait");
    reconciler->restoring = restoring;
    if (restoring || !answered)
        reconciler->paused_until = clock_ms() + LAST_RETRY_MS;
    return answered && !restoring;
}

static int64_t due_at(const struct reconciler *reconciler, enum lane lane) {
    if (backlog_length(reconciler->watch->backlog, lane) == 0)
        return INT64_MAX;
    int64_t rested_at = lane == LANE_LIVE ? reconciler->live_at : 0;
    return MAX(reconciler->paused_until, lane == LANE_HELD ? reconciler->retry_at : rested_at);
}

static void serve_lane(struct reconciler *reconciler, enum lane lane) {
    struct watch *watch = reconciler->watch;
    if (due_at(reconciler, lane) > clock_ms() || !may_write(reconciler))
        return;
    bool had_held = backlog_length(watch->backlog, LANE_HELD) > 0;
    g_autoptr(GPtrArray) suspects =
        backlog_take(watch->backlog, lane, lane == LANE_HELD ? HELD_BATCH : BATCH);
    size_t done = suspects->len ? reconcile(reconciler, lane, suspects) : 0;
    if (lane == LANE_HELD || !had_held) {
        bool stuck = lane == LANE_HELD && done == 0;
        reconciler->retry_ms = stuck ? MIN(reconciler->retry_ms * 2, LAST_RETRY_MS) : FIRST_RETRY_MS;
        reconciler->retry_at = clock_ms() + reconciler->retry_ms;
    }
    if (lane == LANE_SWEPT)
        watch_ring(watch); /* The sweep may be waiting for room. */
}

/* Two leaders at once, as after a pause, would only do the work twice. */
static void stand_for_election(struct reconciler *reconciler) {
    struct watch *watch = reconciler->watch;
    bool elected = duty_claim(reconciler->db);
    if (atomic_exchange(&watch->elected, elected) != elected)
        watch_ring(watch);
    metric_set(METRIC_OUTSIDE_LAG, watch_lag_ms(watch));
    reconciler->election_at = clock_ms() + ELECTION_MS;
}

static int64_t next_work_at(const struct reconciler *reconciler) {
    int64_t earliest = INT64_MAX;
    for (enum lane lane = 0; lane < LANES; lane++) {
        int64_t at = due_at(reconciler, lane);
        earliest = MIN(earliest, at);
    }
    return earliest;
}

void *reconciler_run(void *context) {
    struct watch *watch = context;
    struct reconciler reconciler = {
        .watch = watch, .db = db_new(watch->mysql, TIMEOUT_S, DB_LOCKS), .retry_ms = FIRST_RETRY_MS};
    for (uint64_t heard = 0; !watch->stopping;) {
        if (clock_ms() >= reconciler.election_at)
            stand_for_election(&reconciler);
        for (enum lane lane = 0; lane < LANES && !watch->stopping; lane++)
            serve_lane(&reconciler, lane);
        int64_t work_at = next_work_at(&reconciler);
        watch_sleep(watch, &heard, MIN(work_at, reconciler.election_at));
    }
    db_free(reconciler.db);
    return NULL;
}
