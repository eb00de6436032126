#include "outside/backlog.h"

#include "base/util.h"

#include <pthread.h>

enum { MOST_SUSPECTS = 100000 };

struct backlog {
    pthread_mutex_t mutex;
    GHashTable *suspects;
    GQueue lanes[LANES];
};

struct backlog *backlog_new(void) {
    struct backlog *backlog = g_new0(struct backlog, 1);
    pthread_mutex_init(&backlog->mutex, NULL);
    backlog->suspects = key_table_new();
    return backlog;
}

void backlog_free(struct backlog *backlog) {
    for (enum lane lane = 0; lane < LANES; lane++)
        g_ptr_array_unref(backlog_take(backlog, lane, MOST_SUSPECTS));
    g_hash_table_unref(backlog->suspects);
    pthread_mutex_destroy(&backlog->mutex);
    g_free(backlog);
}

static void drop_one(struct backlog *backlog) {
    GQueue *longest = backlog->lanes;
    for (enum lane lane = 0; lane < LANES; lane++)
        if (backlog->lanes[lane].length > longest->length)
            longest = &backlog->lanes[lane];
    struct suspect *suspect = queue_pop(longest);
    g_hash_table_remove(backlog->suspects, &suspect->key);
    g_free(suspect);
}

bool backlog_add(struct backlog *backlog, enum lane lane, struct key key, int64_t since) {
    pthread_mutex_lock(&backlog->mutex);
    struct suspect *suspect = g_hash_table_lookup(backlog->suspects, &key);
    bool fits = suspect || g_hash_table_size(backlog->suspects) < MOST_SUSPECTS;
    if (!fits && lane == LANE_LIVE)
        drop_one(backlog);
    if (!suspect && (fits || lane == LANE_LIVE)) {
        suspect = g_malloc(sizeof *suspect + key.length + 1);
        *suspect = (struct suspect){.lane = lane, .since = since};
        suspect->key = key_copy_to(key, suspect->storage);
        g_hash_table_insert(backlog->suspects, &suspect->key, suspect);
        queue_push(&backlog->lanes[lane], &suspect->link, suspect);
    } else if (suspect && lane == LANE_LIVE) {
        g_queue_unlink(&backlog->lanes[suspect->lane], &suspect->link);
        suspect->lane = lane;
        queue_push(&backlog->lanes[lane], &suspect->link, suspect);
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
        struct suspect *suspect = link->data;
        link = link->next;
        g_queue_unlink(queue, &suspect->link);
        g_hash_table_remove(backlog->suspects, &suspect->key);
        g_ptr_array_add(taken, suspect);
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
            otherwise = MIN(otherwise, ((const struct suspect *)link->data)->since);
    pthread_mutex_unlock(&backlog->mutex);
    return otherwise;
}
