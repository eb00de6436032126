#include "read/keeper.h"

#include "base/clock.h"
#include "base/util.h"
#include "mysql/pins.h"
#include "read/rebuilder.h"

enum { TICK_MS = 20, PINS_EVERY_MS = 1000, MOST_BACKLOG = 500, HOT_FOR_MS = 15 * 60 * 1000 };

struct keeper {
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
    CONTAINER_OF(task, struct keeper, task)->listing_pins = false;
}

static void list_pins(GQueue *jobs, struct db *db) {
    struct keeper *keeper = CONTAINER_OF(queue_pop(jobs), struct keeper, job);
    if (db && pins_list(db, keeper->pins) == DB_OK)
        metric_set(METRIC_PINS, keeper->pins->len);
    loop_post(keeper->path->core, &keeper->task, on_pins_listed);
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

static bool has_room(const struct keeper *keeper) {
    return rebuilder_backlog(keeper->path->rebuilder) < MOST_BACKLOG;
}

static void tend_pins(struct keeper *keeper, int64_t now) {
    while (keeper->pins->len > 0 && has_room(keeper)) {
        g_autofree char *text = g_ptr_array_steal_index(keeper->pins, keeper->pins->len - 1);
        keep_loaded(keeper->path, key_view(text), now);
    }
    if (keeper->pins->len > 0 || now < keeper->pins_due_at)
        return;
    keeper->pins_due_at = now + PINS_EVERY_MS;
    keeper->listing_pins = true;
    keeper->job = (struct db_job){.weight = 1, .run = list_pins};
    db_pool_submit(keeper->queries, &keeper->job);
}

/* Each is loaded again under the read lock. Copying it from memory would be a fill that no token fences. */
static void rewarm(struct keeper *keeper, int64_t now) {
    while (has_room(keeper) && (keeper->hot->len > 0 || keeper->next_shard < MEMORY_SHARDS)) {
        if (keeper->hot->len == 0) {
            memory_list_hot(keeper->path->memory, keeper->next_shard++, now - HOT_FOR_MS, keeper->hot);
            continue;
        }
        struct entry *entry = g_ptr_array_steal_index(keeper->hot, keeper->hot->len - 1);
        rebuilder_refresh(keeper->path->rebuilder, entry->key);
        entry_unref(entry);
    }
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct keeper *keeper = context;
    const struct coherence *coherence = keeper->path->coherence;
    int64_t now = clock_ms();
    if (!coherence_view(coherence, now).leased || coherence_mysql_is_down(coherence))
        return;
    if (!keeper->listing_pins)
        tend_pins(keeper, now);
    if (coherence->redis_up)
        rewarm(keeper, now);
}

void keeper_rewarm(struct keeper *keeper) {
    keeper->next_shard = 0;
}

struct keeper *keeper_new(const struct read_path *path, struct db_pool *queries) {
    struct keeper *keeper = g_new(struct keeper, 1);
    *keeper = (struct keeper){.path = path,
                              .queries = queries,
                              .tick = timer_every(path->core, TICK_MS, on_tick, keeper),
                              .next_shard = MEMORY_SHARDS,
                              .hot = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref),
                              .pins = g_ptr_array_new_with_free_func(g_free)};
    return keeper;
}

bool keeper_wind_down(struct keeper *keeper) {
    event_del(keeper->tick);
    return !keeper->listing_pins;
}

void keeper_free(struct keeper *keeper) {
    event_free(keeper->tick);
    g_ptr_array_unref(keeper->hot);
    g_ptr_array_unref(keeper->pins);
    g_free(keeper);
}
