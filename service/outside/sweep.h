/* The comparison of `prices` with the logged states, a page at a time. It finds what the binlog cannot tell.
 */
#pragma once

#include "mysql/table_diff.h"
#include "outside/outside_state.h"

/* Start from all zeros but for `watch`. */
struct sweep {
    struct outside_state *state;
    bool under_way;
    struct table_diff_cursor cursor;
    int64_t started_at, page_at;
    int64_t rest_ms;   /* from the start of one sweep to that of the next, while the binlog is followed */
    int64_t wasted_ms; /* spent on this sweep's pages that had no difference */
    int64_t hurry_again_at;
    int64_t invalid, invalid_before;
    char first_invalid[KEY_SIZE];
};

/* Compares a page if one is due. Returns when to call again, unless the bell rings first. */
int64_t sweep_step(struct sweep *sweep, struct db *db);
