#include "read/warmer.h"

#include "base/clock.h"
#include "base/util.h"
#include "mysql/pins.h"
#include "read/rebuilder.h"

enum { TICK_MS = 20, PINS_EVERY_MS = 1000, MOST_BACKLOG = 500, HOT_FOR_MS = 15 * 60 * 1000 };

struct warmer {
    const struct read_path *path;
    struct db_pool *queries;
    struct event *tick;

    unsigned next_shard; /* MEMORY_SHARDS: no rewarming to do */
    GPtrArray *hot;      /* entries of the shard before it */

    GPtrArray *pins; /* key texts; the pool's while `listing_pins` */
    bool listing_pins;
    int64_t pins_due_at;
    struct db_job job;
    struct task task;
};

static void on_pins_listed(struct task *task) {
    CONTAINER_OF(task, struct warmer, task)->listing_pins = false;
}

static void list_pins(GQueue *jobs, struct db *db) {
    struct warmer *warmer = CONTAINER_OF(queue_pop(jobs), struct warmer, job);
    if (db && pins_list(db, warmer->pins) == DB_OK)
        metric_set(METRIC_PINS, warmer->pins->len);
    loop_post(warmer->path->core, &warmer->task, on_pins_listed);
}

/* Looking counts as a use, which also keeps the entry from being evicted. */
static void keep_loaded(const struct read_path *path, struct key key, int64_t now) {
    bool due = false;
    struct entry *entry =
        memory_get(path->memory, key, floors_get(path->coherence->floors, key.hash), now, &due);
    if (!entry || due)
        rebuilder_refresh(path->rebuilder, key);
    entry_unref(entry);
}

static bool has_room(const struct warmer *warmer) {
    return rebuilder_backlog(warmer->path->rebuilder) < MOST_BACKLOG;
}

static void tend_pins(struct warmer *warmer, int64_t now) {
    while (warmer->pins->len > 0 && has_room(warmer)) {
        g_autofree char *text = g_ptr_array_steal_index(warmer->pins, warmer->pins->len - 1);
        keep_loaded(warmer->path, key_view(text), now);
    }
    if (warmer->pins->len > 0 || now < warmer->pins_due_at)
        return;
    warmer->pins_due_at = now + PINS_EVERY_MS;
    warmer->listing_pins = true;
    warmer->job = (struct db_job){.weight = 1, .run = list_pins};
    db_pool_submit(warmer->queries, &warmer->job);
}

/* Each is loaded again under the read lock. Copying it from memory would be a fill that no token fences. */
static void rewarm(struct warmer *warmer, int64_t now) {
    while (has_room(warmer) && (warmer->hot->len > 0 || warmer->next_shard < MEMORY_SHARDS)) {
        if (warmer->hot->len == 0) {
            memory_list_hot(warmer->path->memory, warmer->next_shard++, now - HOT_FOR_MS, warmer->hot);
            continue;
        }
        struct entry *entry = g_ptr_array_steal_index(warmer->hot, warmer->hot->len - 1);
        rebuilder_refresh(warmer->path->rebuilder, entry->key);
        entry_unref(entry);
    }
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct warmer *warmer = context;
    const struct coherence *coherence = warmer->path->coherence;
    int64_t now = clock_ms();
    if (!coherence_view(coherence, now).leased || coherence_mysql_is_down(coherence))
        return;
    if (!warmer->listing_pins)
        tend_pins(warmer, now);
    if (coherence->redis_up)
        rewarm(warmer, now);
}

void warmer_rewarm(struct warmer *warmer) {
    warmer->next_shard = 0;
}

struct warmer *warmer_new(const struct read_path *path, struct db_pool *queries) {
    struct warmer *warmer = g_new(struct warmer, 1);
    *warmer = (struct warmer){.path = path,
                              .queries = queries,
                              .tick = timer_every(path->core, TICK_MS, on_tick, warmer),
                              .next_shard = MEMORY_SHARDS,
                              .hot = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref),
                              .pins = g_ptr_array_new_with_free_func(g_free)};
    return warmer;
}

bool warmer_stop(struct warmer *warmer) {
    event_del(warmer->tick);
    return !warmer->listing_pins;
}

void warmer_free(struct warmer *warmer) {
    event_free(warmer->tick);
    g_ptr_array_unref(warmer->hot);
    g_ptr_array_unref(warmer->pins);
    g_free(warmer);
}
