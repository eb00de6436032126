/* Compares samples of this instance's memory and of Redis with MySQL, and drops the copies that are wrong. */
#pragma once

#include "coherence/redis_calls.h"
#include "memory/memory.h"

/* Set the first three, and leave the rest zero. */
struct audit {
    struct coherence *coherence;
    struct memory *memory;
    struct redis_calls *redis_calls;
    char after[KEY_SIZE]; /* where the walk through the states has got to */
};

void audit_sample(struct audit *audit, struct db *db);
