#include "read/warmer.h"

#include "base/clock.h"
#include "read/rebuilder.h"

enum { TICK_MS = 20, HOT_FOR_MS = 15 * 60 * 1000 };

struct warmer {
    const struct read_path *path;
    struct event *tick;
    unsigned next_shard;
    GPtrArray *hot; /* the entries that are left of the shard before it */
};

/* Each price is loaded again under the read lock. To copy it from memory could undo a writer's delete. */
static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct warmer *warmer = context;
    const struct read_path *path = warmer->path;
    while (path->coherence->redis_up && rebuilder_has_spare_time(path->rebuilder)) {
        if (warmer->hot->len > 0) {
            struct entry *entry = g_ptr_array_steal_index(warmer->hot, warmer->hot->len - 1);
            rebuilder_refresh(path->rebuilder, entry->key);
            entry_unref(entry);
        } else if (warmer->next_shard < MEMORY_SHARDS) {
            memory_list_hot(path->memory, warmer->next_shard++, clock_ms() - HOT_FOR_MS, warmer->hot);
        } else {
            event_del(warmer->tick);
            return;
        }
    }
}

void warmer_start(struct warmer *warmer) {
    warmer->next_shard = 0;
    timer_start(warmer->tick, TICK_MS);
}

void warmer_stop(struct warmer *warmer) {
    event_del(warmer->tick);
}

struct warmer *warmer_new(const struct read_path *path) {
    struct warmer *warmer = g_new(struct warmer, 1);
    *warmer = (struct warmer){.path = path,
                              .tick = timer_every(path->core, TICK_MS, on_tick, warmer),
                              .next_shard = MEMORY_SHARDS,
                              .hot = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref)};
    return warmer;
}

void warmer_free(struct warmer *warmer) {
    event_free(warmer->tick);
    g_ptr_array_unref(warmer->hot);
    g_free(warmer);
}
