/* The products that wait to be reconciled: a bounded set, in four queues. Any thread; one mutex. */
#pragma once

#include "price/key.h"

enum lane {
    LANE_LIVE,  /* from a small transaction in the binlog; never behind the others */
    LANE_BULK,  /* from a large one */
    LANE_SWEPT, /* from a sweep */
    LANE_HELD,  /* tried before, while another transaction had the row */
    LANES,
};

struct pending_edit {
    GList link;
    enum lane lane;
    int64_t since; /* the earliest that the edit can have been made, by clock_ms() */
    struct key key;
    char storage[];
};

struct backlog;

struct backlog *backlog_new(void);
void backlog_free(struct backlog *backlog);

/* False if a product was dropped for lack of room: this one or, for LANE_LIVE, the oldest of the longest
 * lane. A product waits once; if it is waiting, only LANE_LIVE moves it, to that lane's end. */
G_GNUC_WARN_UNUSED_RESULT bool backlog_add(struct backlog *backlog, enum lane lane, struct key key,
                                           int64_t since);

/* Removes up to `most` suspects, so that an edit made from now on is added anew. Half are the oldest and half
 * the newest, so that an edit does not wait for a flood that came before it. The caller frees the array. */
GPtrArray *backlog_take(struct backlog *backlog, enum lane lane, size_t most);

size_t backlog_length(struct backlog *backlog, enum lane lane);

/* The earliest `since`, if that is before `otherwise`. */
int64_t backlog_oldest(struct backlog *backlog, int64_t otherwise);
