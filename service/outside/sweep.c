#include "outside/sweep.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"

enum {
    PAGE_ROWS = 2000,
    SHORTEST_INTERVAL_MS = 1000,
    LONGEST_INTERVAL_MS = 60000,
    LONGEST_PAUSE_MS = 5000,
    COMMIT_MS = 50, /* the binlog tells of a commit a moment before a plain read can see it */
    RETRY_MS = 250,
};

static void begin(struct sweep *sweep, int64_t now) {
    sweep->under_way = true;
    sweep->cursor = (struct table_diff_cursor){0};
    sweep->started_at = sweep->page_at = now;
    sweep->wasted_ms = sweep->invalid = 0;
}

/* A request restarts a routine sweep, but lets a requested one finish. Otherwise a stream of requests would
 * keep the sweep from ever reaching the last rows. */
static void take_sweep_request(struct sweep *sweep, int64_t now) {
    struct outside_state *state = sweep->state;
    state->sweeping_for = state->sweep_requested_at;
    state->sweep_requested_at = 0;
    begin(sweep, now);
    sweep->page_at = now + COMMIT_MS;
}

static void report_invalid(struct sweep *sweep) {
    if (sweep->invalid > 0 && sweep->invalid != sweep->invalid_before) {
        g_autofree char *example = g_utf8_make_valid(sweep->first_invalid, -1);
        LOG(LOG_WARN, "rows of prices are invalid, and are not served", "rows", LOG_NUMBER(sweep->invalid),
            "first", example);
    }
    sweep->invalid_before = sweep->invalid;
    metric_set(METRIC_INVALID_ROWS, sweep->invalid);
}

/* After a requested sweep the intervals start short again, because the commit that caused it may have taken
 * seconds to become visible. */
static void finish(struct sweep *sweep, int64_t now) {
    struct outside_state *state = sweep->state;
    bool requested = state->sweeping_for != 0;
    if (requested) /* A stream of requests must not keep MySQL scanning without a break. */
        sweep->next_request_at = now + MIN(sweep->wasted_ms, LONGEST_PAUSE_MS);
    sweep->routine_sweeps = requested ? 0 : sweep->routine_sweeps + 1;
    sweep->under_way = false;
    state->swept_from = sweep->started_at;
    state->sweeping_for = 0;
    report_invalid(sweep);
    metric_add(METRIC_SWEEPS, 1);
}

static void compare_page(struct sweep *sweep, struct db *db, int64_t now) {
    struct outside_state *state = sweep->state;
    int64_t requested_at = state->sweeping_for;
    int64_t pace = state->settings->sweep_rows_per_second;
    struct table_diff_page page;
    enum db_result result = table_diff_read(
        db, &sweep->cursor, requested_at ? PAGE_ROWS : (size_t)MIN(PAGE_ROWS, pace / 4), &page);
    g_autoptr(GPtrArray) keys = page.keys;
    if (result != DB_OK) {
        sweep->page_at = clock_ms() + RETRY_MS;
        return;
    }
    for (unsigned i = 0; i < keys->len; i++)
        outside_enqueue(state, QUEUE_SWEPT, key_view(keys->pdata[i]),
                        requested_at ? requested_at : state->swept_from);
    if (keys->len > 0)
        outside_wake(state);
    if (sweep->invalid == 0)
        g_strlcpy(sweep->first_invalid, page.first_invalid, sizeof sweep->first_invalid);
    sweep->invalid += (int64_t)page.invalid;
    sweep->wasted_ms += keys->len == 0 ? clock_ms() - now : 0;
    sweep->page_at = requested_at ? now : now + (int64_t)page.rows * 1000 / pace;
    if (sweep->cursor.table == DIFF_DONE)
        finish(sweep, clock_ms());
}

/* While the binlog is read, routine sweeps are only a safeguard, so they come further and further apart. */
static int64_t next_page_at(const struct sweep *sweep) {
    if (sweep->under_way)
        return sweep->page_at;
    unsigned doublings = sweep->state->mode == MODE_BINLOG ? sweep->routine_sweeps : 0;
    return MAX(sweep->page_at,
               sweep->started_at + backoff_ms(doublings, SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS));
}

int64_t sweep_step(struct sweep *sweep, struct db *db) {
    struct outside_state *state = sweep->state;
    int64_t now = clock_ms();
    if (state->sweep_requested_at && !state->sweeping_for) {
        if (now < sweep->next_request_at)
            return sweep->next_request_at;
        take_sweep_request(sweep, now);
    }
    if (now < next_page_at(sweep))
        return next_page_at(sweep);
    if (backlog_length(state->backlog, QUEUE_SWEPT) >= PAGE_ROWS)
        return now + RETRY_MS;
    if (!sweep->under_way)
        begin(sweep, now);
    compare_page(sweep, db, now);
    return now;
}
