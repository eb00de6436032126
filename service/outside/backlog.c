#include "outside/backlog.h"

#include "base/util.h"

#include <pthread.h>

enum { MOST_PENDING_EDITS = 100000 };

struct backlog {
    pthread_mutex_t mutex;
    GHashTable *by_key;
    GQueue queues[QUEUE_COUNT];
};

struct backlog *backlog_new(void) {
    struct backlog *backlog = g_new0(struct backlog, 1);
    pthread_mutex_init(&backlog->mutex, NULL);
    backlog->by_key = key_table_new();
    return backlog;
}

void backlog_free(struct backlog *backlog) {
    for (enum backlog_queue queue = 0; queue < QUEUE_COUNT; queue++)
        g_ptr_array_unref(backlog_take(backlog, queue, MOST_PENDING_EDITS));
    g_hash_table_unref(backlog->by_key);
    pthread_mutex_destroy(&backlog->mutex);
    g_free(backlog);
}

static void drop_one(struct backlog *backlog) {
    GQueue *longest = backlog->queues;
    for (enum backlog_queue queue = 0; queue < QUEUE_COUNT; queue++)
        if (backlog->queues[queue].length > longest->length)
            longest = &backlog->queues[queue];
    struct pending_edit *edit = queue_pop(longest);
    g_hash_table_remove(backlog->by_key, &edit->key);
    g_free(edit);
}

bool backlog_add(struct backlog *backlog, enum backlog_queue queue, struct key key, int64_t since) {
    pthread_mutex_lock(&backlog->mutex);
    struct pending_edit *edit = g_hash_table_lookup(backlog->by_key, &key);
    bool fits = edit || g_hash_table_size(backlog->by_key) < MOST_PENDING_EDITS;
    if (!fits && queue == QUEUE_LIVE)
        drop_one(backlog);
    if (!edit && (fits || queue == QUEUE_LIVE)) {
        edit = g_malloc(sizeof *edit + key.length + 1);
        *edit = (struct pending_edit){.queue = queue, .since = since};
        edit->key = key_copy_to(key, edit->storage);
        g_hash_table_insert(backlog->by_key, &edit->key, edit);
        queue_push(&backlog->queues[queue], &edit->link, edit);
    } else if (edit && queue == QUEUE_LIVE) {
        g_queue_unlink(&backlog->queues[edit->queue], &edit->link);
        edit->queue = queue;
        queue_push(&backlog->queues[queue], &edit->link, edit);
    }
    pthread_mutex_unlock(&backlog->mutex);
    return fits;
}

GPtrArray *backlog_take(struct backlog *backlog, enum backlog_queue queue, size_t most) {
    GPtrArray *taken = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_lock(&backlog->mutex);
    GQueue *waiting = &backlog->queues[queue];
    for (GList *link = waiting->head; link && taken->len < most;) {
        if (taken->len == most / 2 && waiting->length > most - taken->len)
            link = g_queue_peek_nth_link(waiting, waiting->length - (guint)(most - taken->len));
        struct pending_edit *edit = link->data;
        link = link->next;
        g_queue_unlink(waiting, &edit->link);
        g_hash_table_remove(backlog->by_key, &edit->key);
        g_ptr_array_add(taken, edit);
    }
    pthread_mutex_unlock(&backlog->mutex);
    return taken;
}

size_t backlog_length(struct backlog *backlog, enum backlog_queue queue) {
    pthread_mutex_lock(&backlog->mutex);
    size_t length = backlog->queues[queue].length;
    pthread_mutex_unlock(&backlog->mutex);
    return length;
}

int64_t backlog_oldest(struct backlog *backlog, int64_t otherwise) {
    pthread_mutex_lock(&backlog->mutex);
    for (enum backlog_queue queue = 0; queue < QUEUE_COUNT; queue++)
        for (const GList *link = backlog->queues[queue].head; link; link = link->next)
            otherwise = MIN(otherwise, ((const struct pending_edit *)link->data)->since);
    pthread_mutex_unlock(&backlog->mutex);
    return otherwise;
}
