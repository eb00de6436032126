#include "outside/sweep.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"

enum {
    PAGE_ROWS = 2000,
    SHORTEST_REST_MS = 1000,
    LONGEST_REST_MS = 60000,
    LONGEST_BREATHER_MS = 5000,
    COMMIT_MS = 50, /* the binlog tells of a commit a moment before a plain read can see it */
    RETRY_MS = 250,
};

static void begin(struct sweep *sweep, int64_t now) {
    sweep->under_way = true;
    sweep->cursor = (struct table_diff_cursor){0};
    sweep->started_at = sweep->page_at = now;
    sweep->wasted_ms = sweep->invalid = 0;
}

/* A doubt restarts a paced sweep, but lets a hurried one finish, so that a stream of doubts starves no row.
 */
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

/* After a hurried sweep the rests start short again: its commit may have taken seconds to become visible. */
static void finish(struct sweep *sweep, int64_t now) {
    struct outside_state *state = sweep->state;
    bool hurried = state->sweeping_for != 0;
    if (hurried) /* A stream of doubts must not keep MySQL scanning without a break. */
        sweep->hurry_again_at = now + MIN(sweep->wasted_ms, LONGEST_BREATHER_MS);
    sweep->rest_ms =
        hurried ? SHORTEST_REST_MS : CLAMP(sweep->rest_ms * 2, SHORTEST_REST_MS, LONGEST_REST_MS);
    sweep->under_way = false;
    state->swept_from = sweep->started_at;
    state->sweeping_for = 0;
    report_invalid(sweep);
    metric_add(METRIC_SWEEPS, 1);
}

static void compare_page(struct sweep *sweep, struct db *db, int64_t now) {
    struct outside_state *state = sweep->state;
    int64_t sweep_requested_at = state->sweeping_for;
    int64_t pace = state->settings->sweep_rows_per_second;
    struct table_diff_page page;
    enum db_result result = table_diff_read(
        db, &sweep->cursor, sweep_requested_at ? PAGE_ROWS : (size_t)MIN(PAGE_ROWS, pace / 4), &page);
    g_autoptr(GPtrArray) keys = page.keys;
    if (result != DB_OK) {
        sweep->page_at = clock_ms() + RETRY_MS;
        return;
    }
    for (unsigned i = 0; i < keys->len; i++)
        outside_enqueue(state, LANE_SWEPT, key_view(keys->pdata[i]),
                        sweep_requested_at ? sweep_requested_at : state->swept_from);
    if (keys->len > 0)
        outside_wake(state);
    if (sweep->invalid == 0)
        g_strlcpy(sweep->first_invalid, page.first_invalid, sizeof sweep->first_invalid);
    sweep->invalid += (int64_t)page.invalid;
    sweep->wasted_ms += keys->len == 0 ? clock_ms() - now : 0;
    sweep->page_at = sweep_requested_at ? now : now + (int64_t)page.rows * 1000 / pace;
    if (sweep->cursor.table == DIFF_DONE)
        finish(sweep, clock_ms());
}

static int64_t next_page_at(const struct sweep *sweep) {
    if (sweep->under_way)
        return sweep->page_at;
    int64_t rest_ms = sweep->state->mode == MODE_BINLOG ? sweep->rest_ms : SHORTEST_REST_MS;
    return MAX(sweep->page_at, sweep->started_at + rest_ms);
}

int64_t sweep_step(struct sweep *sweep, struct db *db) {
    struct outside_state *state = sweep->state;
    int64_t now = clock_ms();
    if (state->sweep_requested_at && !state->sweeping_for) {
        if (now < sweep->hurry_again_at)
            return sweep->hurry_again_at;
        take_sweep_request(sweep, now);
    }
    if (now < next_page_at(sweep))
        return next_page_at(sweep);
    if (backlog_length(state->backlog, LANE_SWEPT) >= PAGE_ROWS)
        return now + RETRY_MS;
    if (!sweep->under_way)
        begin(sweep, now);
    compare_page(sweep, db, now);
    return now;
}
