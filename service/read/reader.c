#include "read/reader.h"

#include "base/clock.h"
#include "base/util.h"
#include "read/rebuilder.h"

enum { LEASE_WAIT_MS = 200, LEASE_POLL_MS = 2 };

struct reader {
    const struct read_path *path;
    struct loop *loop;
    struct steps *steps;
    GQueue awaiting_lease;
    struct event *lease_poll;
};

static void count_sources(const struct read *read) {
    static const enum metric metrics[] = {[SOURCE_MEMORY] = METRIC_READS_MEMORY,
                                          [SOURCE_STALE] = METRIC_READS_STALE,
                                          [SOURCE_REDIS] = METRIC_READS_REDIS,
                                          [SOURCE_MYSQL] = METRIC_READS_MYSQL};
    for (const struct read_item *item = read->items; item < read->items + read->count; item++)
        metric_add(item->entry ? metrics[item->source] : METRIC_READS_FAILED, 1);
}

static void finish(struct read *read) {
    count_sources(read);
    read->done(read);
}

static void on_rebuilt(struct task *task) {
    finish(CONTAINER_OF(task, struct read, task));
}

static void rebuild_the_rest(struct read *read) {
    rebuilder_take(read->reader->path->rebuilder, read, read->reader->loop, on_rebuilt);
}

static bool is_complete(const struct read *read) {
    for (size_t i = 0; i < read->count; i++)
        if (!read->items[i].entry)
            return false;
    return true;
}

/* Without a lease the floors may lack recent writes. But each of those deleted its entry, so an entry that is
 * still there is current, provided that this is the Redis server that they deleted from. */
static bool may_use_redis_entry(const struct read_item *item) {
    const struct read *read = item->read;
    const struct coherence *coherence = read->reader->path->coherence;
    return item->step.entry && entry_passes(item->step.entry, item->floor) &&
           (read->view.leased ||
            (read->view.may_fall_back &&
             redis_identity_is_confirmed(coherence->redis_identity, read->view.redis_identity_generation,
                                         item->step.mark)));
}

static void use_redis_entry(struct read_item *item) {
    const struct read *read = item->read;
    const struct read_path *path = read->reader->path;
    item->entry = g_steal_pointer(&item->step.entry);
    item->source = SOURCE_REDIS;
    if (!read->view.leased)
        return;
    read_path_remember(path, item->entry, read->started_at);
    if (item->entry->renew_at <= clock_wall_ms())
        rebuilder_refresh(path->rebuilder, item->key);
}

static void on_redis_answer(struct step *step) {
    struct read_item *item = CONTAINER_OF(step, struct read_item, step);
    struct read *read = item->read;
    if (may_use_redis_entry(item))
        use_redis_entry(item);
    entry_unref(step->entry);
    if (--read->pending > 0)
        return;
    if (is_complete(read))
        finish(read);
    else
        rebuild_the_rest(read);
}

/* A product with no price is never answered stale, since a 404 cannot say that it is. */
static struct entry *find_stale_copy(const struct read_item *item, int64_t now) {
    const struct read_path *path = item->read->reader->path;
    int64_t true_at;
    int64_t log_read_at = path->coherence->log_read_at;
    struct entry *entry = memory_peek(path->memory, item->key, &true_at);
    if (entry && entry_passes(entry, floors_get(path->coherence->floors, item->key.hash)))
        true_at = MAX(true_at, log_read_at);
    if (entry && entry->price.currency && now - true_at < item->read->max_stale_ms)
        return entry;
    entry_unref(entry);
    return NULL;
}

static void look_in_memory(struct read_item *item, int64_t now) {
    const struct read *read = item->read;
    const struct read_path *path = read->reader->path;
    bool due = false;
    item->source = SOURCE_MEMORY;
    if (read->view.leased)
        item->entry = memory_get(path->memory, item->key, item->floor, now, &due);
    if (!item->entry && read->max_stale_ms > 0) {
        item->entry = find_stale_copy(item, now);
        item->source = SOURCE_STALE;
        due = item->entry && read->view.leased;
    }
    if (due)
        rebuilder_refresh(path->rebuilder, item->key);
}

/* Tries memory, and then asks Redis. True if memory had everything. `read->view` must have been captured
 * first: the floors are complete only if they are read after the lease was found valid. */
static bool look_up(struct read *read, int64_t now) {
    struct reader *reader = read->reader;
    read->pending = 0;
    for (struct read_item *item = read->items; item < read->items + read->count; item++) {
        item->read = read;
        item->entry = NULL;
        item->floor = floors_get(reader->path->coherence->floors, item->key.hash);
        if (read->from_primary)
            continue;
        if (!read->skip_memory)
            look_in_memory(item, now);
        if (item->entry)
            continue;
        read->pending++;
        item->step.key = item->key;
        steps_submit(reader->steps, &item->step, read->view.leased ? STEP_GET : STEP_PEEK, on_redis_answer);
    }
    if (!read->from_primary)
        return read->pending == 0;
    rebuild_the_rest(read);
    return false;
}

/* False if the read should wait a moment for the heartbeat to renew the lease. */
static bool capture_view(struct read *read, int64_t now) {
    const struct coherence *coherence = read->reader->path->coherence;
    read->view = coherence_view(coherence, now);
    return read->view.leased || coherence_mysql_is_down(coherence) || read->from_primary ||
           read->max_stale_ms > 0;
}

static void poll_lease(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct reader *reader = context;
    struct coherence *coherence = reader->path->coherence;
    /* Read before the lease, so that a heartbeat which succeeds meanwhile cancels `overdue_after`. */
    int64_t last_heartbeat_at = coherence->log_read_at;
    int64_t now = clock_ms();
    for (struct read *read; (read = g_queue_peek_head(&reader->awaiting_lease));) {
        if (!capture_view(read, now) && now - read->started_at < LEASE_WAIT_MS) {
            timer_start(reader->lease_poll, LEASE_POLL_MS);
            return;
        }
        if (!read->view.leased)
            coherence->overdue_after = last_heartbeat_at;
        queue_pop(&reader->awaiting_lease);
        if (look_up(read, now))
            finish(read);
    }
}

bool reader_read(struct reader *reader, struct read *read, int64_t now) {
    read->reader = reader;
    read->failure = READ_OK;
    read->started_at = now;
    if (!capture_view(read, now)) {
        if (reader->awaiting_lease.length == 0)
            timer_start(reader->lease_poll, LEASE_POLL_MS);
        queue_push(&reader->awaiting_lease, &read->task.link, read);
        return false;
    }
    if (!look_up(read, now))
        return false;
    count_sources(read);
    return true;
}

struct reader *reader_new(const struct read_path *path, const struct redis_config *redis, struct loop *loop) {
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){.path = path,
                              .loop = loop,
                              .steps = steps_new(redis, loop),
                              .lease_poll = evtimer_new(loop_base(loop), poll_lease, reader)};
    return reader;
}

void reader_free(struct reader *reader) {
    steps_free(reader->steps);
    event_free(reader->lease_poll);
    g_free(reader);
}
