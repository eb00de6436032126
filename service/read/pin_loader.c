#include "read/pin_loader.h"

#include "base/clock.h"
#include "base/util.h"
#include "mysql/pins.h"
#include "read/rebuilder.h"

enum { TICK_MS = 20, ROUND_MS = 1000 };

struct pin_loader {
    const struct read_path *path;
    struct event *tick;
    GPtrArray *pins; /* the key texts that are left of this round; the pool's while `listing` */
    bool listing;
    int64_t next_round_at;
    struct db_call call;
};

static enum db_result list_pins(struct db_call *call, struct db *db) {
    return pins_list(db, CONTAINER_OF(call, struct pin_loader, call)->pins);
}

static void on_listed(struct db_call *call) {
    struct pin_loader *loader = CONTAINER_OF(call, struct pin_loader, call);
    loader->listing = false;
    if (call->result == DB_CALL_OK)
        metric_set(METRIC_PINS, loader->pins->len);
}

/* Looking counts as a use, which also keeps the entry from being evicted. */
static void keep_loaded(const struct read_path *path, struct key key, int64_t now) {
    bool due = false;
    struct entry *entry = memory_get(path->memory, key, MEMORY_HELD_TOO, now, &due, NULL);
    if (!entry || due)
        rebuilder_refresh(path->rebuilder, key);
    entry_unref(entry);
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct pin_loader *loader = context;
    int64_t now = clock_ms();
    while (!loader->listing && rebuilder_has_spare_time(loader->path->rebuilder)) {
        if (loader->pins->len > 0) {
            g_autofree char *text = g_ptr_array_steal_index(loader->pins, loader->pins->len - 1);
            keep_loaded(loader->path, key_view(text), now);
        } else if (now >= loader->next_round_at) {
            loader->next_round_at = now + ROUND_MS;
            loader->listing = true;
            db_call_send(&loader->call);
        } else {
            return;
        }
    }
}

struct pin_loader *pin_loader_new(const struct read_path *path, struct db_pool *queries) {
    struct pin_loader *loader = g_new(struct pin_loader, 1);
    *loader = (struct pin_loader){
        .path = path,
        .tick = timer_every(path->core, TICK_MS, on_tick, loader),
        .pins = g_ptr_array_new_with_free_func(g_free),
        .call = {.pool = queries, .origin = path->core, .run = list_pins, .done = on_listed}};
    return loader;
}

bool pin_loader_stop(struct pin_loader *loader) {
    event_del(loader->tick);
    return !loader->listing;
}

void pin_loader_free(struct pin_loader *loader) {
    event_free(loader->tick);
    g_ptr_array_unref(loader->pins);
    g_free(loader);
}
