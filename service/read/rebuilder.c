#include "read/rebuilder.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/util.h"
#include "coherence/heartbeat.h"
#include "mysql/states.h"

enum {
    WRITER_WAIT_MS = 250,
    RETRY_MS = 25, /* A message says when a lock is free, but messages can be lost. */
    MYSQL_WAIT_MS = 3000,
    MOST_FOR_REFRESH = 4096,   /* rebuilds under way, past which a refresh is dropped */
    MOST_FOR_BACKGROUND = 500, /* and past which pins and the preload wait */
    MOST_NULL_MARKERS = 10000, /* put into Redis within one of their lifetimes */
};

enum stage { LOCKING, WAITING, LOADING, FILLING };

/* What may be done with a load besides answering with it. */
enum keeping {
    KEEP_NOWHERE,
    KEEP_IN_MEMORY, /* Redis is down */
    KEEP_IN_BOTH,   /* under the read lock */
};

struct rebuild {
    struct rebuilder *rebuilder;
    struct key key;
    struct floor floor;
    enum stage stage;
    enum keeping keeping;
    bool shared, woken, has_waited;
    int64_t started_at, refused_at, renew_after;
    GQueue items;
    GList link;
    struct step step;
    struct db_call call;
    struct state_load load;
    int64_t ttl_ms;
    char key_text[];
};

struct rebuilder {
    const struct read_path *path;
    struct steps *steps;
    GHashTable *shared; /* the rebuilds that may be joined, by key */
    GQueue all;
    atomic_size_t count; /* of `all`, plus the refreshes that other threads have posted */
    struct event *tick;
    int64_t deadline_ms; /* long enough to ask MySQL after Redis has timed out */
    int64_t markers_since;
    unsigned markers;
};

static void join_or_begin(struct rebuilder *rebuilder, struct read_item *item);

static void give_back(struct read *read) {
    loop_post(read->origin, &read->task, read->on_rebuilt);
}

static void finish_item(struct read_item *item, struct entry *entry, enum source source,
                        enum read_failure failure) {
    item->entry = entry ? entry_ref(entry) : NULL;
    item->source = source;
    item->read->failure = MAX(item->read->failure, failure);
    if (--item->read->pending == 0)
        give_back(item->read);
}

static void stop_sharing(struct rebuild *rebuild) {
    if (rebuild->shared)
        g_hash_table_remove(rebuild->rebuilder->shared, &rebuild->key);
    rebuild->shared = false;
}

/* Each request judges the entry for itself, and starts over if it is too old. NULL fails them all. */
static void answer(struct rebuild *rebuild, struct entry *entry, enum source source) {
    stop_sharing(rebuild);
    for (struct read_item *item; (item = queue_pop(&rebuild->items));) {
        if (!entry)
            finish_item(item, NULL, source, READ_UNAVAILABLE);
        else if (entry_passes(entry, item->floor) || (source == SOURCE_MYSQL && item->precedes_load))
            finish_item(item, entry, source, READ_OK);
        else
            join_or_begin(rebuild->rebuilder, item);
    }
}

static void end(struct rebuild *rebuild) {
    struct rebuilder *rebuilder = rebuild->rebuilder;
    stop_sharing(rebuild);
    g_queue_unlink(&rebuilder->all, &rebuild->link);
    rebuilder->count--;
    metric_set(METRIC_QUEUE_MISSES, rebuilder->all.length);
    entry_unref(rebuild->load.entry);
    g_free(rebuild);
}

static void on_filled(struct step *step) {
    struct rebuild *rebuild = CONTAINER_OF(step, struct rebuild, step);
    if (step->entry && step->result == STEP_GO) {
        metric_add(METRIC_FILLS_STORED, step->ttl_ms > 0);
    } else if (step->entry) {
        metric_add(step->result == STEP_FAILED ? METRIC_FILLS_FAILED : METRIC_FILLS_REFUSED, 1);
        memory_mark_due(rebuild->rebuilder->path->memory, rebuild->key);
    }
    end(rebuild);
}

/* Anybody can ask for ids that do not exist, and their markers must not push prices out of Redis. Past the
 * limit, a marker stays in this instance's memory, and goes to Redis only for instances that wait for it. */
static bool has_room_for_marker(struct rebuilder *rebuilder) {
    int64_t now = clock_ms();
    if (now - rebuilder->markers_since >= 1000 * rebuilder->path->settings->null_ttl_seconds) {
        rebuilder->markers_since = now;
        rebuilder->markers = 0;
    }
    bool has_room = rebuilder->markers < MOST_NULL_MARKERS;
    rebuilder->markers += has_room;
    return has_room;
}

/* The requests are answered before the fill, so a fill that fails fails nobody. */
static void on_loaded(struct db_call *call) {
    struct rebuild *rebuild = CONTAINER_OF(call, struct rebuild, call);
    const struct read_path *path = rebuild->rebuilder->path;
    struct entry *entry = rebuild->load.entry;
    bool current = entry && entry_passes(entry, rebuild->floor);
    if (entry && !current)
        heartbeat_request(path->coherence->heartbeat,
                          entry->epoch == 0 ? HEARTBEAT_RECONNECT : HEARTBEAT_READ_LOG);
    if (current && rebuild->keeping != KEEP_NOWHERE)
        read_path_remember(path, entry, rebuild->started_at);
    answer(rebuild, entry, SOURCE_MYSQL);
    if (rebuild->keeping != KEEP_IN_BOTH) {
        end(rebuild);
        return;
    }
    rebuild->stage = FILLING;
    rebuild->step.entry = current ? entry : NULL;
    bool is_marker = current && !entry->price.currency;
    rebuild->step.ttl_ms = is_marker && !has_room_for_marker(rebuild->rebuilder) ? 0 : rebuild->ttl_ms;
    steps_submit(rebuild->rebuilder->steps, &rebuild->step, STEP_FILL, on_filled);
}

static void run_loads(struct db_call *const *calls, size_t count, struct db *db) {
    g_autofree struct state_load **loads = g_new(struct state_load *, count);
    for (size_t i = 0; i < count; i++)
        loads[i] = &CONTAINER_OF(calls[i], struct rebuild, call)->load;
    metric_add(METRIC_LOADS, (int64_t)count);
    states_load(db, "load", loads, count);
    int64_t wall_now = clock_wall_ms();
    for (size_t i = 0; i < count; i++) {
        struct rebuild *rebuild = CONTAINER_OF(calls[i], struct rebuild, call);
        if (rebuild->load.entry)
            rebuild->ttl_ms = read_path_choose_ttl(rebuild->rebuilder->path, rebuild->load.entry, wall_now);
    }
}

static void load(struct rebuild *rebuild, enum keeping keeping) {
    const struct read_path *path = rebuild->rebuilder->path;
    rebuild->stage = LOADING;
    rebuild->keeping = keeping;
    rebuild->load.key = rebuild->key;
    rebuild->call = (struct db_call){
        .pool = path->loads, .origin = path->core, .run_group = run_loads, .weight = 1, .done = on_loaded};
    db_call_send(&rebuild->call);
}

static void lock(struct rebuild *rebuild);

static void wait_for_lock(struct rebuild *rebuild, bool for_writer) {
    int64_t now = clock_ms();
    metric_add(METRIC_READ_LOCK_WAITS, !rebuild->has_waited);
    rebuild->has_waited = true;
    if (!for_writer || !rebuild->refused_at)
        rebuild->refused_at = for_writer ? now : 0;
    if (for_writer && now - rebuild->refused_at >= WRITER_WAIT_MS) {
        metric_add(METRIC_LOCK_BYPASSES, 1);
        load(rebuild, KEEP_NOWHERE);
    } else if (rebuild->woken || !rebuild->step.waits) {
        lock(rebuild);
    } else {
        rebuild->stage = WAITING;
    }
}

static bool is_in_memory(const struct rebuild *rebuild) {
    struct entry *entry =
        memory_get(rebuild->rebuilder->path->memory, rebuild->key, MEMORY_RELEASED, 0, NULL, NULL);
    bool found = entry != NULL;
    entry_unref(entry);
    return found;
}

static void on_lock_answer(struct step *step) {
    struct rebuild *rebuild = CONTAINER_OF(step, struct rebuild, step);
    if (step->entry) { /* the second check */
        read_path_remember(rebuild->rebuilder->path, step->entry, rebuild->started_at);
        answer(rebuild, step->entry, SOURCE_REDIS);
        entry_unref(step->entry);
        end(rebuild);
    } else if (step->result == STEP_GO) {
        load(rebuild, KEEP_IN_BOTH);
    } else if (step->result == STEP_FAILED && (rebuild->items.length > 0 || !is_in_memory(rebuild))) {
        load(rebuild, KEEP_IN_MEMORY);
    } else if (rebuild->items.length == 0) {
        end(rebuild); /* It is a background refresh, which is not worth a wait. */
    } else {
        wait_for_lock(rebuild, step->result == STEP_WAIT_FOR_WRITER);
    }
}

static void lock(struct rebuild *rebuild) {
    rebuild->stage = LOCKING;
    rebuild->woken = false;
    rebuild->step = (struct step){.key = rebuild->key,
                                  .token = random_id(),
                                  .floor = rebuild->floor,
                                  .renew_after = rebuild->renew_after,
                                  .waits = rebuild->items.length > 0};
    steps_submit(rebuild->rebuilder->steps, &rebuild->step, STEP_READ, on_lock_answer);
}

static struct rebuild *rebuild_new(struct rebuilder *rebuilder, struct key key) {
    struct rebuild *rebuild = g_malloc(sizeof *rebuild + key.length + 1);
    *rebuild = (struct rebuild){.rebuilder = rebuilder};
    rebuild->key = key_copy_to(key, rebuild->key_text);
    rebuilder->count++;
    return rebuild;
}

static void begin(struct rebuild *rebuild, struct floor floor, bool shared) {
    struct rebuilder *rebuilder = rebuild->rebuilder;
    rebuild->floor = floor;
    rebuild->started_at = clock_ms();
    rebuild->shared = shared;
    if (rebuilder->all.length == 0)
        timer_start(rebuilder->tick, RETRY_MS);
    queue_push(&rebuilder->all, &rebuild->link, rebuild);
    metric_set(METRIC_QUEUE_MISSES, rebuilder->all.length);
    if (shared) {
        g_hash_table_insert(rebuilder->shared, &rebuild->key, rebuild);
        lock(rebuild);
    } else {
        load(rebuild, KEEP_NOWHERE);
    }
}

/* Without a lease, the floor cannot show that a load which is under way is recent enough. */
static bool may_share(const struct read *read) {
    return read->view.leased && !read->from_primary;
}

/* A load that has begun is joined only if it is sure to pass the request's floor. */
static struct rebuild *find_joinable(struct rebuilder *rebuilder, const struct read_item *item) {
    struct rebuild *rebuild = g_hash_table_lookup(rebuilder->shared, &item->key);
    if (!rebuild)
        return NULL;
    if (item->floor.revision > rebuild->floor.revision && rebuild->stage < LOADING)
        rebuild->floor = item->floor;
    if (rebuild->stage < LOADING ||
        (item->floor.revision <= rebuild->floor.revision && item->floor.epoch == rebuild->floor.epoch))
        return rebuild;
    stop_sharing(rebuild);
    return NULL;
}

static void join_or_begin(struct rebuilder *rebuilder, struct read_item *item) {
    const struct read *read = item->read;
    const struct read_path *path = rebuilder->path;
    bool shares = may_share(read);
    struct rebuild *rebuild = shares ? find_joinable(rebuilder, item) : NULL;
    bool is_first = !rebuild;
    if (is_first) {
        /* A rebuild may have ended while this request was asking Redis. */
        struct entry *entry = shares && !read->skip_memory
                                  ? memory_get(path->memory, item->key, MEMORY_RELEASED, 0, NULL, NULL)
                                  : NULL;
        if (entry) {
            finish_item(item, entry, SOURCE_MEMORY, READ_OK);
            entry_unref(entry);
            return;
        }
        if (clock_ms() - read->missed_at > rebuilder->deadline_ms) {
            finish_item(item, NULL, SOURCE_MYSQL, READ_UNAVAILABLE);
            return;
        }
        rebuild = rebuild_new(rebuilder, item->key);
    }
    item->precedes_load = rebuild->stage < LOADING;
    queue_push(&rebuild->items, &item->link, item);
    if (is_first)
        begin(rebuild, item->floor, shares);
}

/* A read is refused whole and at once, or not at all. One that only joins rebuilds costs MySQL nothing. */
static bool has_room_for(struct rebuilder *rebuilder, const struct read *read) {
    if (!db_pool_is_too_slow_for(rebuilder->path->loads, rebuilder->count))
        return true;
    for (const struct read_item *item = read->items; item < read->items + read->count; item++)
        if (read_item_is_open(item) &&
            !(may_share(read) && g_hash_table_contains(rebuilder->shared, &item->key)))
            return false;
    return true;
}

static void on_read(struct task *task) {
    struct read *read = CONTAINER_OF(task, struct read, task);
    struct rebuilder *rebuilder = read->rebuilder;
    if (!has_room_for(rebuilder, read)) {
        metric_add(METRIC_SHED, 1);
        read->failure = READ_OVERLOADED;
        give_back(read);
        return;
    }
    read->pending = 1; /* so that it is not given back before the last item has been looked at */
    for (struct read_item *item = read->items; item < read->items + read->count; item++) {
        if (read_item_is_open(item)) {
            read->pending++;
            join_or_begin(rebuilder, item);
        }
    }
    if (--read->pending == 0)
        give_back(read);
}

void rebuilder_take(struct rebuilder *rebuilder, struct read *read, struct loop *origin,
                    void (*done)(struct task *task)) {
    read->rebuilder = rebuilder;
    read->origin = origin;
    read->on_rebuilt = done;
    read->missed_at = clock_ms();
    loop_post(rebuilder->path->core, &read->task, on_read);
}

static void on_refresh(struct task *task) {
    struct rebuild *rebuild = CONTAINER_OF(task, struct rebuild, call.task);
    struct rebuilder *rebuilder = rebuild->rebuilder;
    const struct read_path *path = rebuilder->path;
    if (!coherence_view(path->coherence, clock_ms()).leased ||
        g_hash_table_contains(rebuilder->shared, &rebuild->key) || db_pool_is_congested(path->loads)) {
        rebuilder->count--;
        g_free(rebuild);
        return;
    }
    metric_add(METRIC_REFRESHES, 1);
    rebuild->renew_after = clock_wall_ms();
    begin(rebuild, floors_get(path->coherence->floors, rebuild->key.hash), true);
}

void rebuilder_refresh(struct rebuilder *rebuilder, struct key key) {
    if (rebuilder->count < MOST_FOR_REFRESH)
        loop_post(rebuilder->path->core, &rebuild_new(rebuilder, key)->call.task, on_refresh);
}

void rebuilder_note_unlock(struct rebuilder *rebuilder, struct key key) {
    struct rebuild *rebuild = g_hash_table_lookup(rebuilder->shared, &key);
    if (rebuild && rebuild->stage == WAITING)
        lock(rebuild);
    else if (rebuild)
        rebuild->woken = true;
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct rebuilder *rebuilder = context;
    int64_t now = clock_ms();
    for (const GList *link = rebuilder->all.head; link; link = link->next) {
        struct rebuild *rebuild = link->data;
        if (now - rebuild->started_at > rebuilder->deadline_ms)
            answer(rebuild, NULL, SOURCE_MYSQL);
        if (rebuild->stage == WAITING)
            lock(rebuild);
    }
    if (rebuilder->all.length > 0)
        timer_start(rebuilder->tick, RETRY_MS);
}

bool rebuilder_has_spare_time(const struct rebuilder *rebuilder) {
    const struct coherence *coherence = rebuilder->path->coherence;
    return rebuilder->count < MOST_FOR_BACKGROUND && coherence_view(coherence, clock_ms()).leased &&
           !coherence_mysql_is_down(coherence);
}

bool rebuilder_is_idle(const struct rebuilder *rebuilder) {
    return rebuilder->count == 0;
}

struct rebuilder *rebuilder_new(const struct read_path *path, struct steps *steps) {
    struct rebuilder *rebuilder = g_new(struct rebuilder, 1);
    *rebuilder = (struct rebuilder){.path = path,
                                    .steps = steps,
                                    .deadline_ms = path->settings->redis_timeout_ms + MYSQL_WAIT_MS,
                                    .shared = key_table_new(),
                                    .tick = evtimer_new(loop_base(path->core), on_tick, rebuilder)};
    return rebuilder;
}

void rebuilder_free(struct rebuilder *rebuilder) {
    g_hash_table_unref(rebuilder->shared);
    event_free(rebuilder->tick);
    g_free(rebuilder);
}
