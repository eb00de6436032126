// The log gives the order of the writes, so no search is needed: every request gets a place in the log, and a
// request must not be placed before one that had ended when it began.
#include "chaos/checker.h"

#define NOWHERE G_MAXUINT

#define NEVER G_MAXINT64

// What is charged, and the lowest amount before that. A round is far shorter than the prior price's window.
struct charge {
    uint32_t amount, prior;
};

// Place 0 is the time before the first write, when the product had no price.
struct place {
    struct change change;
    int64_t earliest;     // it cannot have been committed before this
    struct charge charge; // as of the change
    // A boundary changes no amount, and instances take it up at different times. So it ranks with the write
    // before it.
    unsigned rank;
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
        [VIOLATION_INVENTED] = "a price was read or logged that nobody had set for that time",
        [VIOLATION_OUT_OF_ORDER] = "a read returned a price older than an earlier read did",
        [VIOLATION_WRONG_PRIOR] = "a read returned a prior price that does not follow from the log",
        [VIOLATION_BOUNDARY] = "a boundary was not logged exactly once, as it was planned",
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

static uint32_t regular_at(const struct change *change, int64_t at) {
    return change->scheduled && at >= change->scheduled_at ? change->scheduled : change->price;
}

static struct charge charge_at(const struct change *change, int64_t at, struct charge before) {
    bool in_sale = change->sale && at >= change->sale_starts_at && at < change->sale_ends_at;
    uint32_t amount = MIN(regular_at(change, at), in_sale ? change->sale : G_MAXUINT32);
    bool new_low =
        before.amount && before.amount != amount && (!before.prior || before.amount < before.prior);
    return (struct charge){amount, new_low ? before.amount : before.prior};
}

static int64_t next_boundary(const struct change *change, int64_t after) {
    int64_t times[] = {change->sale_starts_at, change->sale_ends_at, change->scheduled_at};
    int64_t next = NEVER;
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        next = times[i] > after ? MIN(next, times[i]) : next;
    return next;
}

// Each boundary is logged at its own time, unless a write has replaced the plan before then.
static bool follows(const struct change *before, const struct change *change) {
    int64_t due = next_boundary(before, before->at);
    if (!change->is_boundary)
        return change->at < due;
    return change->at == due && change->price == regular_at(before, due) &&
           next_boundary(change, due) == next_boundary(before, due);
}

static void follow_plans(struct trial *trial) {
    for (unsigned i = 1; i < trial->place_count; i++) {
        struct place *place = &trial->places[i];
        const struct change *change = &place->change;
        place->rank = change->is_boundary ? place[-1].rank : i;
        place->charge = charge_at(change, change->at, place[-1].charge);
        if (!follows(&place[-1].change, change) ||
            (i + 1 == trial->place_count && next_boundary(change, change->at) != NEVER))
            convict(trial, VIOLATION_BOUNDARY, (struct event){.version = change->version});
    }
}

// The answer has to be that of its version's plan at some instant of the request. The slack is for rounding.
static enum violation check_amounts(const struct place *place, const struct event *event) {
    enum { SLACK_US = 100 };
    const struct change *change = &place->change;
    int64_t first = (event->began - SLACK_US) / 1000;
    int64_t last = MAX((event->ended + SLACK_US) / 1000, change->at);
    enum violation violation = VIOLATION_INVENTED;
    struct charge charge = place->charge;
    for (int64_t at = change->at; at <= last; at = next_boundary(change, at)) {
        charge = charge_at(change, at, charge);
        if (next_boundary(change, at) <= first || charge.amount != event->price)
            continue;
        if (event->kind == EVENT_ACKNOWLEDGED || charge.prior == event->prior)
            return VIOLATION_NONE;
        violation = VIOLATION_WRONG_PRIOR;
    }
    return violation;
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
        if (at != NOWHERE && event->scheduled_at &&
            event->scheduled_at != trial->places[at].change.scheduled_at)
            convict(trial, VIOLATION_BOUNDARY, *event);
    }
    for (struct place *place = trial->places + 1; place < trial->places + trial->place_count; place++) {
        if (place->change.is_boundary)
            place->earliest = 1000 * (place->change.at - 1);
        else if (!place->earliest && (place->change.write || place->change.price))
            convict(trial, VIOLATION_INVENTED, (struct event){.version = place->change.version});
        place->earliest = MAX(place->earliest, place[-1].earliest);
    }
}

// "No price" carries no version, so it is given the earliest place that is open to it.
static unsigned locate(const struct trial *trial, const struct event *event, unsigned floor) {
    if (event->write || event->version) {
        unsigned at =
            event->write ? find(trial->by_write, event->write) : find(trial->by_version, event->version);
        bool as_answered =
            at == NOWHERE || !event->version || trial->places[at].change.version == event->version;
        return as_answered ? at : NOWHERE;
    }
    while (floor < trial->place_count && trial->places[floor].change.price)
        floor++;
    return floor < trial->place_count ? floor : NOWHERE;
}

static enum violation fault_of(const struct trial *trial, const struct event *event, unsigned at,
                               unsigned floor) {
    bool exists = at != NOWHERE && trial->places[at].earliest <= event->ended;
    if (event->kind == EVENT_ACKNOWLEDGED && (!exists || (event->write && at <= floor)))
        return VIOLATION_LOST_WRITE;
    if (!exists)
        return event->version ? VIOLATION_INVENTED : VIOLATION_STALE_READ;
    if (at < floor)
        return VIOLATION_STALE_READ;
    return event->version ? check_amounts(&trial->places[at], event) : VIOLATION_NONE;
}

// `binds[i]` says whether later requests must see at least what event i did.
static void sweep(struct trial *trial, const bool *binds, enum violation report_as) {
    unsigned *placed = g_new0(unsigned, trial->count);
    unsigned floor = 0;
    const struct ending *ending = trial->endings;
    for (unsigned i = 0; i < trial->count; i++) {
        const struct event *event = &trial->events[i];
        for (; ending->at < event->began; ending++)
            floor = binds[ending->event] ? MAX(floor, trial->places[placed[ending->event]].rank) : floor;
        if (event->kind > EVENT_ACKNOWLEDGED)
            continue;
        unsigned least = event->kind == EVENT_LAST_READ ? trial->places[trial->place_count - 1].rank : floor;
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
    follow_plans(&trial);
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
