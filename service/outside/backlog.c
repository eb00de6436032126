#include "outside/backlog.h"

#include "base/util.h"

#include <pthread.h>

enum { MOST_PENDING_EDITS = 100000 };

struct backlog {
    pthread_mutex_t mutex;
    GHashTable *pending_edits;
    GQueue lanes[LANES];
};

struct backlog *backlog_new(void) {
    struct backlog *backlog = g_new0(struct backlog, 1);
    pthread_mutex_init(&backlog->mutex, NULL);
    backlog->pending_edits = key_table_new();
    return backlog;
}

void backlog_free(struct backlog *backlog) {
    for (enum lane lane = 0; lane < LANES; lane++)
        g_ptr_array_unref(backlog_take(backlog, lane, MOST_PENDING_EDITS));
    g_hash_table_unref(backlog->pending_edits);
    pthread_mutex_destroy(&backlog->mutex);
    g_free(backlog);
}

static void drop_one(struct backlog *backlog) {
    GQueue *longest = backlog->lanes;
    for (enum lane lane = 0; lane < LANES; lane++)
        if (backlog->lanes[lane].length > longest->length)
            longest = &backlog->lanes[lane];
    struct pending_edit *pending_edit = queue_pop(longest);
    g_hash_table_remove(backlog->pending_edits, &pending_edit->key);
    g_free(pending_edit);
}

bool backlog_add(struct backlog *backlog, enum lane lane, struct key key, int64_t since) {
    pthread_mutex_lock(&backlog->mutex);
    struct pending_edit *pending_edit = g_hash_table_lookup(backlog->pending_edits, &key);
    bool fits = pending_edit || g_hash_table_size(backlog->pending_edits) < MOST_PENDING_EDITS;
    if (!fits && lane == LANE_LIVE)
        drop_one(backlog);
    if (!pending_edit && (fits || lane == LANE_LIVE)) {
        pending_edit = g_malloc(sizeof *pending_edit + key.length + 1);
        *pending_edit = (struct pending_edit){.lane = lane, .since = since};
        pending_edit->key = key_copy_to(key, pending_edit->storage);
        g_hash_table_insert(backlog->pending_edits, &pending_edit->key, pending_edit);
        queue_push(&backlog->lanes[lane], &pending_edit->link, pending_edit);
    } else if (pending_edit && lane == LANE_LIVE) {
        g_queue_unlink(&backlog->lanes[pending_edit->lane], &pending_edit->link);
        pending_edit->lane = lane;
        queue_push(&backlog->lanes[lane], &pending_edit->link, pending_edit);
    }
    pthread_mutex_unlock(&backlog->mutex);
    return fits;
}

GPtrArray *backlog_take(struct backlog *backlog, enum lane lane, size_t most) {
    GPtrArray *taken = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_lock(&backlog->mutex);
    GQueue *queue = &backlog->lanes[lane];
    for (GList *link = queue->head; link && taken->len < most;) {
        if (taken->len == most / 2 && queue->length > most - taken->len)
            link = g_queue_peek_nth_link(queue, queue->length - (guint)(most - taken->len));
        struct pending_edit *pending_edit = link->data;
        link = link->next;
        g_queue_unlink(queue, &pending_edit->link);
        g_hash_table_remove(backlog->pending_edits, &pending_edit->key);
        g_ptr_array_add(taken, pending_edit);
    }
    pthread_mutex_unlock(&backlog->mutex);
    return taken;
}

size_t backlog_length(struct backlog *backlog, enum lane lane) {
    pthread_mutex_lock(&backlog->mutex);
    size_t length = backlog->lanes[lane].length;
    pthread_mutex_unlock(&backlog->mutex);
    return length;
}

int64_t backlog_oldest(struct backlog *backlog, int64_t otherwise) {
    pthread_mutex_lock(&backlog->mutex);
    for (enum lane lane = 0; lane < LANES; lane++)
        for (const GList *link = backlog->lanes[lane].head; link; link = link->next)
            otherwise = MIN(otherwise, ((const struct pending_edit *)link->data)->since);
    pthread_mutex_unlock(&backlog->mutex);
    return otherwise;
}
