/* A write's hold on the Redis locks of its products. On the core loop. One call at a time, each of which ends
 * with `done`, never from within the call. */
#pragma once

#include "redis/steps.h"

enum hold_result {
    HOLD_DONE,
    HOLD_WAIT,   /* somebody else has a lock: call hold_acquire() again */
    HOLD_FAILED, /* Redis did not confirm it */
};

struct hold {
    struct steps *steps;
    struct step *locks; /* in key order */
    size_t count;
    size_t first, reach; /* the locks outside this range are not asked for until those in it are held */
    size_t refused;      /* the first lock that another writer has, or `count` */
    int64_t refused_at;  /* since when */
    size_t pending;
    uint64_t token;
    int64_t started_at;
    struct step witness;
    void (*done)(struct hold *hold, enum hold_result result);
};

/* The caller then sets each `locks[i].key`, no key twice, and calls hold_sort(). */
void hold_init(struct hold *hold, struct steps *steps, size_t count);
void hold_sort(struct hold *hold);
void hold_clear(struct hold *hold);

/* Takes the write locks, which deletes the entries. */
void hold_acquire(struct hold *hold, void (*done)(struct hold *hold, enum hold_result result));

bool hold_awaits(const struct hold *hold, struct key key);

/* Keeps the locks from running out. It may overlap the other calls, and reports nothing. */
void hold_renew(const struct hold *hold);

/* For a write that has changed nothing. It may call hold_acquire() again. */
void hold_release(struct hold *hold, void (*done)(struct hold *hold, enum hold_result result));

/* Deletes the entries again, drops any read tokens, unlocks, and has Redis witness `head`. May be repeated.
 */
void hold_unlock(struct hold *hold, struct position head,
                 void (*done)(struct hold *hold, enum hold_result result));
