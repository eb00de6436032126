/* The products that wait to be reconciled: a bounded set, in three queues. Any thread; one mutex. */
#pragma once

#include "price/key.h"

enum lane {
    LANE_LIVE,  /* from the binlog; never behind a sweep's findings */
    LANE_SWEPT, /* from a sweep */
    LANE_HELD,  /* tried before, while another transaction had the row */
    LANES,
};

struct suspect {
    GList link;
    enum lane lane;
    int64_t since; /* the earliest that the edit can have been made, by clock_ms() */
    struct key key;
    char storage[];
};

struct backlog;

struct backlog *backlog_new(void);
void backlog_free(struct backlog *backlog);

/* False if there is no room. A product waits once; if it is waiting, only LANE_LIVE moves it. */
G_GNUC_WARN_UNUSED_RESULT bool backlog_add(struct backlog *backlog, enum lane lane, struct key key,
                                           int64_t since);

/* Removes up to `most` suspects, so that an edit made from now on is added anew. The caller frees the array.
 */
GPtrArray *backlog_take(struct backlog *backlog, enum lane lane, size_t most);

size_t backlog_length(struct backlog *backlog, enum lane lane);

/* The earliest `since`, if that is before `otherwise`. */
int64_t backlog_oldest(struct backlog *backlog, int64_t otherwise);
