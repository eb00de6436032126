/* Holds samples of this instance's memory and of Redis against MySQL, and drops the copies that are wrong. */
#pragma once

#include "outside/outside_state.h"

/* Start from all zeros but for `watch`. */
struct audit {
    struct outside_state *state;
    unsigned shard;
    char after[KEY_SIZE]; /* where the walk through the states has got to */
};

void audit_sample(struct audit *audit, struct db *db);
