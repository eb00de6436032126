#include "outside/reconciler.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/leader_lock.h"
#include "outside/outside_state.h"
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
    struct outside_state *state;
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
    if (commit_together(reconciler->state->coherence, reconciler->db, writes, count))
        return;
    commit_in_parts(reconciler, lane, writes, count / 2);
    commit_in_parts(reconciler, lane, writes + count / 2, count - count / 2);
}

static void try_later(struct reconciler *reconciler, const struct pending_edit *pending_edit) {
    bool fresh = pending_edit->lane == LANE_LIVE && clock_ms() - pending_edit->since < FRESH_MS;
    outside_enqueue(reconciler->state, fresh ? LANE_LIVE : LANE_HELD, pending_edit->key, pending_edit->since);
    if (fresh)
        reconciler->live_at = clock_ms() + FIRST_RETRY_MS;
}

/* Each product is a write of its own, so that a held row keeps back no other. Returns how many are done. */
static size_t reconcile(struct reconciler *reconciler, enum lane lane, const GPtrArray *pending_edits) {
    struct outside_state *state = reconciler->state;
    g_autofree struct edit *edits = g_new(struct edit, pending_edits->len);
    g_autofree struct write *writes = g_new(struct write, pending_edits->len);
    g_autofree struct write **group = g_new(struct write *, pending_edits->len);
    struct key *done = g_new(struct key, pending_edits->len);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    for (unsigned i = 0; i < pending_edits->len; i++) {
        edits[i] = (struct edit){.key = ((struct pending_edit *)pending_edits->pdata[i])->key,
                                 .kind = EDIT_RECONCILE};
        writes[i] = (struct write){.edits = &edits[i], .count = 1, .texts = texts};
        group[i] = &writes[i];
    }
    commit_in_parts(reconciler, lane, group, pending_edits->len);

    size_t count = 0;
    struct position head = {0};
    for (unsigned i = 0; i < pending_edits->len; i++) {
        const struct pending_edit *pending_edit = pending_edits->pdata[i];
        if (writes[i].result != WRITE_OK) {
            try_later(reconciler, pending_edit);
            continue;
        }
        done[count++] = pending_edit->key;
        head = writes[i].head;
    }
    redis_calls_delete(state->redis_calls, head, done, count);
    g_free(done);
    metric_add(METRIC_RECONCILED, (int64_t)count);
    return count;
}

/* Halfway through a restore the tables disagree, and to log that would end sales and break the restore. */
static bool may_write(struct reconciler *reconciler) {
    bool restoring = false;
    bool answered = restore_detect(reconciler->db, &restoring) == DB_OK;
    if (restoring && !reconciler->restoring)
        LOG(LOG_WARN, "the tables are being replaced; outside edits wait");
    reconciler->restoring = restoring;
    if (restoring || !answered)
        reconciler->paused_until = clock_ms() + LAST_RETRY_MS;
    return answered && !restoring;
}

static int64_t due_at(const struct reconciler *reconciler, enum lane lane) {
    if (backlog_length(reconciler->state->backlog, lane) == 0)
        return INT64_MAX;
    int64_t rested_at = lane == LANE_LIVE ? reconciler->live_at : 0;
    return MAX(reconciler->paused_until, lane == LANE_HELD ? reconciler->retry_at : rested_at);
}

static void serve_lane(struct reconciler *reconciler, enum lane lane) {
    struct outside_state *state = reconciler->state;
    if (due_at(reconciler, lane) > clock_ms() || !may_write(reconciler))
        return;
    bool had_held = backlog_length(state->backlog, LANE_HELD) > 0;
    g_autoptr(GPtrArray) pending_edits =
        backlog_take(state->backlog, lane, lane == LANE_HELD ? HELD_BATCH : BATCH);
    size_t done = pending_edits->len ? reconcile(reconciler, lane, pending_edits) : 0;
    if (lane == LANE_HELD || !had_held) {
        bool stuck = lane == LANE_HELD && done == 0;
        reconciler->retry_ms = stuck ? MIN(reconciler->retry_ms * 2, LAST_RETRY_MS) : FIRST_RETRY_MS;
        reconciler->retry_at = clock_ms() + reconciler->retry_ms;
    }
    if (lane == LANE_SWEPT)
        outside_wake(state); /* The sweep may be waiting for room. */
}

/* Two leaders at once, as after a pause, would only do the work twice. */
static void stand_for_election(struct reconciler *reconciler) {
    struct outside_state *state = reconciler->state;
    bool elected = leader_lock_acquire(reconciler->db);
    if (atomic_exchange(&state->elected, elected) != elected)
        outside_wake(state);
    metric_set(METRIC_OUTSIDE_LAG, outside_lag_ms(state));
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
    struct outside_state *state = context;
    struct reconciler reconciler = {
        .state = state, .db = db_new(state->mysql, TIMEOUT_S, DB_LOCKS), .retry_ms = FIRST_RETRY_MS};
    for (uint64_t wake_ups_seen = 0; !state->stopping;) {
        if (clock_ms() >= reconciler.election_at)
            stand_for_election(&reconciler);
        for (enum lane lane = 0; lane < LANES && !state->stopping; lane++)
            serve_lane(&reconciler, lane);
        int64_t work_at = next_work_at(&reconciler);
        outside_sleep(state, &wake_ups_seen, MIN(work_at, reconciler.election_at));
    }
    db_free(reconciler.db);
    return NULL;
}
