/* Finds out whether this instance's lists, and its memory too, are current while it has no lease. It waits a
 * moment for one, then asks Redis's witness, and then MySQL. One question serves all the requests that were
 * waiting when it was sent. Each worker has a checker. */
#pragma once

#include "read/read.h"

enum list_check_result {
    LISTS_CURRENT,            /* they lack no change that was answered before the check began */
    LISTS_AND_MEMORY_CURRENT, /* nor do the floors, so memory may answer */
    LISTS_CHANGED,
    LISTS_UNKNOWN,
};

struct list_check {
    const char *name; /* the list whose fields and fallbacks matter, or NULL for all */
    bool hurries;     /* it would rather have LISTS_UNKNOWN than wait for a store that seems to be down */
    void (*done)(struct list_check *check, enum list_check_result result);

    int64_t started_at;
    GList link;
};

struct list_checker *list_checker_new(const struct read_path *path, struct steps *steps, struct loop *loop);

/* Once the loop has stopped and the load pool is gone. */
void list_checker_free(struct list_checker *checker);

/* `done` runs on the loop within a few seconds, and never from within this call. */
void list_checker_submit(struct list_checker *checker, struct list_check *check);
