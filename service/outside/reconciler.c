#include "outside/reconciler.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "mysql/restore.h"
#include "write/commit.h"

enum {
    GROUP_SIZE = 500,
    RETRY_GROUP_SIZE = 100, /* each locked row costs about two transactions */
    FRESH_MS = 500,         /* the binlog can show an edit before its transaction has unlocked the row */
    FIRST_RETRY_MS = 5,
    LONGEST_RETRY_MS = 250,
    DUE_CHECK_MS = 250,
};

static void reconcile_queue(struct reconciler *reconciler, enum backlog_queue queue);

/* A group that meets a locked row is halved until that row is alone. This can take a thousand
 * transactions, so QUEUE_LIVE gets a turn before each. */
static void commit_in_parts(struct reconciler *reconciler, enum backlog_queue queue,
                            struct write *const *writes, size_t count) {
    if (queue != QUEUE_LIVE)
        reconcile_queue(reconciler, QUEUE_LIVE);
    if (commit_group(reconciler->state->coherence, reconciler->db, writes, count))
        return;
    commit_in_parts(reconciler, queue, writes, count / 2);
    commit_in_parts(reconciler, queue, writes + count / 2, count - count / 2);
}

static void try_later(struct reconciler *reconciler, const struct pending_edit *pending) {
    bool fresh = pending->queue == QUEUE_LIVE && clock_ms() - pending->since < FRESH_MS;
    outside_enqueue(reconciler->state, fresh ? QUEUE_LIVE : QUEUE_RETRY, pending->key, pending->since);
    if (fresh)
        reconciler->live_at = clock_ms() + FIRST_RETRY_MS;
}

/* Each product is a write of its own, so that a locked row delays no other. Returns how many are done. */
static size_t reconcile(struct reconciler *reconciler, enum backlog_queue queue, const GPtrArray *taken) {
    struct outside_state *state = reconciler->state;
    g_autofree struct edit *edits = g_new(struct edit, taken->len);
    g_autofree struct write *writes = g_new(struct write, taken->len);
    g_autofree struct write **group = g_new(struct write *, taken->len);
    g_autofree struct key *done = g_new(struct key, taken->len);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    for (unsigned i = 0; i < taken->len; i++) {
        edits[i] =
            (struct edit){.key = ((struct pending_edit *)taken->pdata[i])->key, .kind = EDIT_RECONCILE};
        writes[i] = (struct write){.edits = &edits[i], .count = 1, .texts = texts};
        group[i] = &writes[i];
    }
    commit_in_parts(reconciler, queue, group, taken->len);

    size_t count = 0;
    struct position head = {0};
    for (unsigned i = 0; i < taken->len; i++) {
        const struct pending_edit *pending = taken->pdata[i];
        if (writes[i].result != WRITE_OK) {
            try_later(reconciler, pending);
            continue;
        }
        done[count++] = pending->key;
        head = writes[i].head;
    }
    redis_calls_delete(state->redis_calls, head, done, count);
    metric_add(METRIC_RECONCILED, (int64_t)count);
    return count;
}

/* Halfway through a restore, `prices` and the states disagree. Logging those differences would end sales
 * and break the restore, so the reconciler waits. */
static bool may_write(struct reconciler *reconciler) {
    bool restoring = false;
    bool answered = restore_detect(reconciler->db, &restoring) == DB_OK;
    if (restoring && !reconciler->restoring)
        LOG(LOG_WARN, "the tables are being replaced; outside edits wait");
    reconciler->restoring = restoring;
    if (restoring || !answered)
        reconciler->paused_until = clock_ms() + LONGEST_RETRY_MS;
    return answered && !restoring;
}

static int64_t due_at(const struct reconciler *reconciler, enum backlog_queue queue) {
    if (backlog_length(reconciler->state->backlog, queue) == 0)
        return INT64_MAX;
    int64_t ready_at = queue == QUEUE_LIVE ? reconciler->live_at : 0;
    return MAX(reconciler->paused_until, queue == QUEUE_RETRY ? reconciler->retry_at : ready_at);
}

static void reconcile_queue(struct reconciler *reconciler, enum backlog_queue queue) {
    struct outside_state *state = reconciler->state;
    if (due_at(reconciler, queue) > clock_ms() || !may_write(reconciler))
        return;
    bool had_retries = backlog_length(state->backlog, QUEUE_RETRY) > 0;
    g_autoptr(GPtrArray) taken =
        backlog_take(state->backlog, queue, queue == QUEUE_RETRY ? RETRY_GROUP_SIZE : GROUP_SIZE);
    size_t done = taken->len ? reconcile(reconciler, queue, taken) : 0;
    if (queue == QUEUE_RETRY || !had_retries) {
        bool stuck = queue == QUEUE_RETRY && done == 0;
        reconciler->failed_retries = stuck ? reconciler->failed_retries + 1 : 0;
        reconciler->retry_at =
            clock_ms() + backoff_ms(reconciler->failed_retries, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    }
    if (queue == QUEUE_SWEPT)
        outside_wake(state); /* The sweep may be waiting for room. */
}

/* Adds one group at a time, so that a whole list which is due cannot fill the backlog. Returns when to call
 * again. */
static int64_t find_due(struct reconciler *reconciler) {
    struct outside_state *state = reconciler->state;
    int64_t now = clock_ms();
    if (!state->elected || backlog_length(state->backlog, QUEUE_DUE) > 0)
        return INT64_MAX;
    if (now < reconciler->due_check_at)
        return reconciler->due_check_at;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    bool more =
        plans_list_due(reconciler->db, &reconciler->due, clock_wall_ms(), GROUP_SIZE, keys) == DB_OK &&
        *reconciler->due.key;
    for (unsigned i = 0; i < keys->len; i++)
        outside_enqueue(state, QUEUE_DUE, key_view(keys->pdata[i]), now);
    reconciler->due_check_at = more ? now : now + DUE_CHECK_MS;
    return reconciler->due_check_at;
}

int64_t reconciler_step(struct reconciler *reconciler) {
    for (enum backlog_queue queue = 0; queue < QUEUE_COUNT && !reconciler->state->stopping; queue++)
        reconcile_queue(reconciler, queue);
    int64_t earliest = find_due(reconciler);
    for (enum backlog_queue queue = 0; queue < QUEUE_COUNT; queue++) {
        int64_t at = due_at(reconciler, queue);
        earliest = MIN(earliest, at);
    }
    return earliest;
}
