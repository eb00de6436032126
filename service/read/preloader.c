#include "read/preloader.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/util.h"
#include "mysql/states.h"
#include "read/rebuilder.h"

enum { TICK_MS = 20, RETRY_MS = 250, PAGE_ROWS = 10000 };

struct preloader {
    const struct read_path *path;
    struct event *tick;
    bool under_way, reading, stopped;
    uint64_t restarts; /* memory's, when the last pass began */
    int64_t started_at, next_page_at;
    struct db_call call;

    /* The pool's while `reading`. */
    struct state_scan scan;
    size_t results[PRELOAD_TOO_OLD + 1]; /* of the page */
};

static void on_price(struct state_scan *scan, struct key key, const struct price *price, struct floor stamp) {
    struct preloader *preloader = CONTAINER_OF(scan, struct preloader, scan);
    preloader->results[memory_preload(preloader->path->memory, key, price, stamp)]++;
}

/* A price can be too old only because a product that shares its floor has changed. No change will bring it
 * then, so the page is read again. */
static enum db_result read_page(struct db_call *call, struct db *db) {
    struct preloader *preloader = CONTAINER_OF(call, struct preloader, call);
    struct state_scan before = preloader->scan;
    memset(preloader->results, 0, sizeof preloader->results);
    enum db_result result = states_scan(db, &preloader->scan, PAGE_ROWS);
    if (preloader->results[PRELOAD_TOO_OLD] > 0)
        preloader->scan = before;
    return result;
}

static void finish(struct preloader *preloader, bool read_all) {
    bool is_full = preloader->results[PRELOAD_NO_ROOM] > 0;
    preloader->under_way = false;
    if (read_all)
        memory_end_preload(preloader->path->memory, preloader->restarts);
    metric_add(METRIC_PRELOADS, 1);
    LOG(LOG_INFO,
        is_full ? "preloaded as many prices as PRICED_MEMORY_CACHE_MB holds" : "preloaded every price",
        "entries", LOG_NUMBER(metric_value(METRIC_MEMORY_ENTRIES)), "ms",
        LOG_NUMBER(clock_ms() - preloader->started_at));
}

static void go_on(struct preloader *preloader) {
    const struct read_path *path = preloader->path;
    int64_t now = clock_ms();
    if (preloader->reading || preloader->stopped)
        return;
    uint64_t restarts = memory_restarts(path->memory);
    if (restarts != preloader->restarts) {
        preloader->restarts = restarts;
        preloader->under_way = true;
        preloader->started_at = now;
        *preloader->scan.after = '\0';
    }
    if (preloader->under_way && now >= preloader->next_page_at && !coherence_mysql_is_down(path->coherence)) {
        preloader->reading = true;
        db_call_send(&preloader->call);
    }
}

/* While many misses wait, it leaves a gap for them. To stop would be worse, since it is what ends them. */
static void on_page(struct db_call *call) {
    struct preloader *preloader = CONTAINER_OF(call, struct preloader, call);
    const size_t *results = preloader->results;
    bool is_full = results[PRELOAD_NO_ROOM] > PAGE_ROWS * 9 / 10;
    bool is_last = !*preloader->scan.after && results[PRELOAD_TOO_OLD] == 0;
    preloader->reading = false;
    if (call->result != DB_CALL_OK || results[PRELOAD_TOO_OLD] > results[PRELOAD_DONE])
        preloader->next_page_at = clock_ms() + RETRY_MS;
    else if (is_full || is_last)
        finish(preloader, is_last);
    else if (rebuilder_has_spare_time(preloader->path->rebuilder))
        go_on(preloader);
}

static void on_tick(evutil_socket_t unused, short events, void *preloader) {
    (void)unused, (void)events;
    go_on(preloader);
}

struct preloader *preloader_new(const struct read_path *path, struct db_pool *queries) {
    struct preloader *preloader = g_new(struct preloader, 1);
    *preloader =
        (struct preloader){.path = path,
                           .tick = timer_every(path->core, TICK_MS, on_tick, preloader),
                           .call = {.pool = queries, .origin = path->core, .run = read_page, .done = on_page},
                           .scan = {.on_price = on_price}};
    if (!path->settings->preload || path->settings->memory_cache_mb == 0)
        preloader_stop(preloader);
    return preloader;
}

bool preloader_stop(struct preloader *preloader) {
    event_del(preloader->tick);
    preloader->stopped = true;
    return !preloader->reading;
}

void preloader_free(struct preloader *preloader) {
    event_free(preloader->tick);
    g_free(preloader);
}
