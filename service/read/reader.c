#include "read/reader.h"

#include "base/clock.h"
#include "base/util.h"
#include "read/rebuilder.h"

/* Hits have their prices put into Redis, for the time when memory may not be used. After a preload that is
 * nearly every price, so the pace is limited. The hottest get there first, since they ask most often. */
enum { REFRESH_PERIOD_MS = 100, REFRESHES_PER_PERIOD = 32 };

struct reader {
    const struct read_path *path;
    struct loop *loop;
    struct steps *steps;
    int64_t next_period_at, refreshes_left;
};

static void count_sources(const struct read *read) {
    static const enum metric metrics[] = {[SOURCE_MEMORY] = METRIC_READS_MEMORY,
                                          [SOURCE_STALE] = METRIC_READS_STALE,
                                          [SOURCE_REDIS] = METRIC_READS_REDIS,
                                          [SOURCE_MYSQL] = METRIC_READS_MYSQL};
    int64_t hits = 0;
    for (const struct read_item *item = read->items; item < read->items + read->count; item++) {
        if (item->entry && item->source == SOURCE_MEMORY)
            hits++;
        else
            metric_add(item->entry ? metrics[item->source] : METRIC_READS_FAILED, 1);
    }
    metric_add(METRIC_READS_MEMORY, hits);
}

static bool follow_fallbacks(struct read *read);

static void finish(struct read *read) {
    if (follow_fallbacks(read))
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
        if (read_item_is_open(&read->items[i]))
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
    if (true_at == MEMORY_CURRENT)
        true_at = log_read_at;
    if (entry && entry->price.currency && now - true_at < item->read->max_stale_ms)
        return entry;
    entry_unref(entry);
    return NULL;
}

static bool may_refresh(struct reader *reader, int64_t now) {
    if (now >= reader->next_period_at) {
        reader->next_period_at = now + REFRESH_PERIOD_MS;
        reader->refreshes_left = MAX(REFRESHES_PER_PERIOD / reader->path->settings->threads, 1);
    }
    return reader->refreshes_left > 0;
}

static void look_in_memory(struct read_item *item, int64_t now) {
    const struct read *read = item->read;
    struct reader *reader = read->reader;
    const struct read_path *path = reader->path;
    bool due = false;
    item->source = SOURCE_MEMORY;
    if (read->view.leased)
        item->entry = memory_get(path->memory, item->key, MEMORY_RELEASED, now,
                                 may_refresh(reader, now) ? &due : NULL, &item->room);
    else if (read->memory_is_current) /* Without MySQL nothing is released, and promise 2 does not apply. */
        item->entry = memory_get(path->memory, item->key, MEMORY_HELD_TOO, now, NULL, &item->room);
    reader->refreshes_left -= due;
    if (!item->entry && read->max_stale_ms > 0) {
        item->entry = find_stale_copy(item, now);
        item->source = SOURCE_STALE;
        due = item->entry && read->view.leased;
    }
    if (due)
        rebuilder_refresh(path->rebuilder, item->key);
}

/* So that a lookup waits for main memory twice in all, and not twice for each product. */
static void prefetch(const struct read *read) {
    for (int step = 0; step < 2 && read->count > 1; step++)
        for (const struct read_item *item = read->items; item < read->items + read->count; item++)
            memory_prefetch(read->reader->path->memory, item->key.hash, step);
}

/* Tries memory, and then asks Redis. True if memory had everything. `read->view` must have been captured
 * first: the floors are complete only if they are read after the lease was found valid. */
static bool look_up(struct read *read, int64_t now) {
    struct reader *reader = read->reader;
    read->pending = 0;
    prefetch(read);
    for (struct read_item *item = read->items; item < read->items + read->count; item++) {
        if (!read_item_is_open(item))
            continue;
        if (!read->from_primary && !read->skip_memory)
            look_in_memory(item, now);
        if (!item->entry)
            item->floor = floors_get(reader->path->coherence->floors, item->key.hash);
        if (read->from_primary)
            continue;
        if (!item->entry && read->only_memory)
            read->failure = READ_UNAVAILABLE;
        if (item->entry || read->only_memory)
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

/* A fallback's price counts only in the list's currency. */
static bool has_price(const struct read *read, const struct entry *entry) {
    const struct currency *currency = entry->price.currency;
    return currency && (read->asked == read->list || currency == read->list->currency);
}

/* Ends the item, or moves it on to the list `next`. Only a copy that says "no price" does that, never a
 * failure. */
static void end_or_fall_back(struct read_item *item, const struct price_list *next) {
    struct entry *entry = item->entry;
    if (item->source != SOURCE_STALE)
        item->source = MAX(item->source, item->earlier_source);
    item->is_final = !entry || !next || has_price(item->read, entry);
    if (!item->is_final) {
        item->earlier_source = item->source;
        item->key = key_make(item->key_text, next->name, key_id(entry->key));
        g_clear_pointer(&item->entry, entry_unref);
    } else if (entry && entry->price.currency && !has_price(item->read, entry)) {
        item->entry = entry_new(entry->key, &PRICE_ABSENT, entry->epoch, entry->stamp, 0);
        entry_unref(entry);
    }
}

/* To be called when a list has been asked. True once the results are in. */
static bool follow_fallbacks(struct read *read) {
    for (bool goes_on = true; goes_on;) {
        bool may_go_on = read->asked && (read->failure == READ_OK || read->partial);
        const struct price_list *next = may_go_on ? read->asked->fallback : NULL;
        goes_on = false;
        for (struct read_item *item = read->items; item < read->items + read->count; item++) {
            if (!item->is_final)
                end_or_fall_back(item, next);
            goes_on |= !item->is_final;
        }
        read->asked = next;
        if (goes_on && !look_up(read, read->started_at))
            return false;
    }
    count_sources(read);
    return true;
}

bool reader_read(struct reader *reader, struct read *read, int64_t now) {
    read->reader = reader;
    read->failure = READ_OK;
    read->started_at = now;
    read->asked = read->list;
    read->view = coherence_view(reader->path->coherence, now);
    for (struct read_item *item = read->items; item < read->items + read->count; item++) {
        item->read = read;
        item->entry = NULL;
        item->is_final = false;
        item->source = item->earlier_source = SOURCE_MEMORY;
    }
    return look_up(read, now) && follow_fallbacks(read);
}

struct reader *reader_new(const struct read_path *path, struct steps *steps, struct loop *loop) {
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){.path = path, .loop = loop, .steps = steps};
    return reader;
}
