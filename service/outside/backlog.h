/* The products that wait to be reconciled: a bounded set, in five queues. Any thread; one mutex. */
#pragma once

#include "price/key.h"

enum backlog_queue {
    QUEUE_LIVE,  /* from a small transaction in the binlog; it goes before the others */
    QUEUE_DUE,   /* it has passed a boundary */
    QUEUE_BULK,  /* from a large one */
    QUEUE_SWEPT, /* from a sweep */
    QUEUE_RETRY, /* tried before, while another transaction had the row locked */
    QUEUE_COUNT,
};

struct pending_edit {
    GList link;
    enum backlog_queue queue;
    int64_t since; /* the earliest that the edit can have been made, by clock_ms() */
    struct key key;
    char storage[];
};

struct backlog;

struct backlog *backlog_new(void);
void backlog_free(struct backlog *backlog);

/* False if a product was dropped for lack of room: this one or, for QUEUE_LIVE, the oldest of the longest
 * queue. A product waits once; if it is waiting, only QUEUE_LIVE moves it, to that queue's end. */
G_GNUC_WARN_UNUSED_RESULT bool backlog_add(struct backlog *backlog, enum backlog_queue queue, struct key key,
                                           int64_t since);

/* Removes up to `most` products, so that an edit made from now on is added anew. Half are the oldest and half
 * the newest, so that an edit does not wait for a flood that came before it. The caller frees the array. */
GPtrArray *backlog_take(struct backlog *backlog, enum backlog_queue queue, size_t most);

size_t backlog_length(struct backlog *backlog, enum backlog_queue queue);

/* The earliest `since`, if that is before `otherwise`. */
int64_t backlog_oldest(struct backlog *backlog, int64_t otherwise);
