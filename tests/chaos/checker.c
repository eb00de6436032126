// The log gives the order of the writes, so no search is needed: every request gets a place in the log, and a
// request must not be placed before one that had ended when it began.
#include "chaos/checker.h"

#define NOWHERE G_MAXUINT

// Place 0 is the time before the first write, when the product had no price.
struct place {
    struct change change;
    int64_t earliest; // it cannot have been committed before this
};

struct ending {
    int64_t at;
    unsigned event;
};

struct trial {
    const struct event *events; // by beginning
    unsigned count;
    struct ending *endings; // by time
    struct place *places;
    unsigned place_count;
    GHashTable *by_version, *by_write; // to places
    struct verdict verdict;
};

const char *checker_describe(enum violation violation) {
    static const char *const texts[] = {
        [VIOLATION_NONE] = "nothing is wrong",
        [VIOLATION_STALE_READ] = "a read returned a price older than an acknowledged write",
        [VIOLATION_LOST_WRITE] = "an acknowledged write is missing from the log, or out of place in it",
        [VIOLATION_REFUSED_WRITE_STANDS] = "a refused write is in the log",
        [VIOLATION_INVENTED] = "a price was read or logged that nobody had written",
        [VIOLATION_OUT_OF_ORDER] = "a read returned a price older than an earlier read did",
    };
    return texts[violation];
}

static void convict(struct trial *trial, enum violation violation, struct event culprit) {
    if (trial->verdict.violation == VIOLATION_NONE) {
        trial->verdict.violation = violation;
        trial->verdict.culprit = culprit;
    }
}

static unsigned find(GHashTable *table, uint64_t key) {
    void *place = g_hash_table_lookup(table, &key);
    return place ? GPOINTER_TO_UINT(place) : NOWHERE;
}

// A write that is in the log twice was applied twice.
static void index_log(struct trial *trial, const GArray *log) {
    for (unsigned i = 1; i < trial->place_count; i++) {
        struct change change = trial->places[i].change = g_array_index(log, struct change, i - 1);
        g_hash_table_insert(trial->by_version, &trial->places[i].change.version, GUINT_TO_POINTER(i));
        uint64_t write = change.write;
        if (write &&
            !g_hash_table_insert(trial->by_write, g_memdup2(&write, sizeof write), GUINT_TO_POINTER(i)))
            convict(trial, VIOLATION_INVENTED, (struct event){.version = change.version});
    }
}

static void match_writes(struct trial *trial) {
    for (const struct event *event = trial->events; event < trial->events + trial->count; event++) {
        unsigned at = event->write ? find(trial->by_write, event->write) : NOWHERE;
        if (at != NOWHERE)
            trial->places[at].earliest = event->began;
        if (at != NOWHERE && event->kind == EVENT_REFUSED)
            convict(trial, VIOLATION_REFUSED_WRITE_STANDS, *event);
    }
    for (struct place *place = trial->places + 1; place < trial->places + trial->place_count; place++) {
        if (!place->earliest && (place->change.write || place->change.price))
            convict(trial, VIOLATION_INVENTED, (struct event){.version = place->change.version});
        place->earliest = MAX(place->earliest, place[-1].earliest);
    }
}

// "No price" carries no version, so it is given the earliest place that is open to it.
static unsigned locate(const struct trial *trial, const struct event *event, unsigned floor) {
    if (event->write || event->version) {
        unsigned at =
            event->write ? find(trial->by_write, event->write) : find(trial->by_version, event->version);
        bool as_answered = at == NOWHERE || !event->version ||
                           (trial->places[at].change.version == event->version &&
                            trial->places[at].change.price == event->price);
        return as_answered ? at : NOWHERE;
    }
    while (floor < trial->place_count && trial->places[floor].change.price)
        floor++;
    return floor < trial->place_count ? floor : NOWHERE;
}

static enum violation fault_of(const struct trial *trial, const struct event *event, unsigned at,
                               unsigned floor) {
    bool exists = at != NOWHERE && trial->places[at].earliest <= event->ended;
    if (event->kind == EVENT_ACKNOWLEDGED)
        return exists && (at > floor || !event->write) ? VIOLATION_NONE : VIOLATION_LOST_WRITE;
    if (!exists)
        return event->version ? VIOLATION_INVENTED : VIOLATION_STALE_READ;
    return at < floor ? VIOLATION_STALE_READ : VIOLATION_NONE;
}

// `binds[i]` says whether later requests must see at least what event i did.
static void sweep(struct trial *trial, const bool *binds, enum violation report_as) {
    unsigned *placed = g_new0(unsigned, trial->count);
    unsigned floor = 0;
    const struct ending *ending = trial->endings;
    for (unsigned i = 0; i < trial->count; i++) {
        const struct event *event = &trial->events[i];
        for (; ending->at < event->began; ending++)
            floor = binds[ending->event] ? MAX(floor, placed[ending->event]) : floor;
        if (event->kind > EVENT_ACKNOWLEDGED)
            continue;
        unsigned least = event->kind == EVENT_LAST_READ ? trial->place_count - 1 : floor;
        placed[i] = locate(trial, event, least);
        enum violation violation = fault_of(trial, event, placed[i], least);
        if (violation != VIOLATION_NONE) {
            convict(trial, report_as == VIOLATION_NONE ? violation : report_as, *event);
            break;
        }
    }
    g_free(placed);
}

// A reader stops waiting for a slow writer, and a writer for a slow load. What either lets out early can be
// read until the write, which may itself be quick, has ended.
static void bind_reads(struct trial *trial, bool *binds) {
    int64_t excused_until = G_MININT64;
    unsigned next = 0;
    for (const struct ending *ending = trial->endings; ending < trial->endings + trial->count; ending++) {
        for (; next < trial->count && trial->events[next].began <= ending->at; next++)
            if (trial->events[next].ended - trial->events[next].began >= SLOW_US)
                excused_until = MAX(excused_until, trial->events[next].ended + SLOW_US);
        const struct event *event = &trial->events[ending->event];
        if (event->kind == EVENT_READ) {
            binds[ending->event] = event->began > excused_until;
            trial->verdict.excused += !binds[ending->event];
        }
    }
}

// For both events and endings, which start with the time.
static int compare_times(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

struct verdict checker_judge(GArray *events, const GArray *log, bool linearizable) {
    g_array_sort(events, compare_times);
    struct ending *endings = g_new(struct ending, events->len + 1);
    struct place *places = g_new0(struct place, log->len + 1);
    bool *binds = g_new(bool, events->len);
    g_autoptr(GHashTable) by_version = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) by_write = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct trial trial = {.events = (const struct event *)(void *)events->data,
                          .count = events->len,
                          .endings = endings,
                          .places = places,
                          .place_count = log->len + 1,
                          .by_version = by_version,
                          .by_write = by_write};
    for (unsigned i = 0; i < trial.count; i++) {
        endings[i] = (struct ending){trial.events[i].ended, i};
        binds[i] = trial.events[i].kind == EVENT_ACKNOWLEDGED;
    }
    endings[trial.count] = (struct ending){G_MAXINT64, 0};
    qsort(endings, trial.count, sizeof *endings, compare_times);

    index_log(&trial, log);
    match_writes(&trial);
    sweep(&trial, binds, VIOLATION_NONE);
    if (linearizable) {
        bind_reads(&trial, binds);
        sweep(&trial, binds, VIOLATION_OUT_OF_ORDER);
    }
    g_free(binds);
    g_free(places);
    g_free(endings);
    return trial.verdict;
}
