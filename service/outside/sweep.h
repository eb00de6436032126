/* The comparison of `prices` with the logged states, a page at a time. It finds the edits that the binlog
 * does not show. A requested sweep runs at full speed, and a routine one at the configured pace. */
#pragma once

#include "mysql/table_diff.h"
#include "outside/outside_state.h"

/* Start from all zeros but for `state`. */
struct sweep {
    struct outside_state *state;
    bool under_way;
    struct table_diff_cursor cursor;
    int64_t started_at, page_at;
    unsigned routine_sweeps; /* since the last requested one */
    int64_t wasted_ms;       /* spent on this sweep's pages that had no difference */
    int64_t next_request_at; /* no request is taken up before this */
    int64_t invalid, invalid_before;
    char first_invalid[KEY_SIZE];
};

/* Compares a page if one is due. Returns when to call again, unless woken earlier. */
int64_t sweep_step(struct sweep *sweep, struct db *db);
