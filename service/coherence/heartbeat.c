#include "coherence/heartbeat.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/metrics.h"
#include "base/wakeup.h"
#include "coherence/log_reader.h"
#include "coherence/membership.h"

enum {
    CLOCK_MARGIN_MS = 20, /* others time this lease by their own clocks */
    POLL_MS = 50,         /* for the log, while some instance cannot use Redis's channel */
    BUSY_POLL_MS = 4,     /* the same, for BUSY_MS after a change */
    BUSY_MS = 1000,
    RETRY_MS = 100,
    TIMEOUT_S = 2,
};

struct heartbeat {
    struct coherence *coherence;
    void (*on_progress)(void *context);
    void *context;
    pthread_t thread;
    struct wakeup wakeup;
    atomic_bool has_conflict;

    struct db *db;
    struct epoch_guard guard;
    struct membership membership;
    struct log_reader log_reader;
    int64_t changed_at; /* when a heartbeat last had a change to report */
};

static bool lacks_channel(const struct coherence *coherence) {
    return !coherence->subscribed || !coherence->redis_up;
}

/* One heartbeat. No stale price is served because the row is committed before the log is read: a write either
 * finds this row on the roster and waits for this instance, or is already in the log that is read next. */
static bool renew(struct heartbeat *heartbeat) {
    struct coherence *coherence = heartbeat->coherence;
    struct membership *membership = &heartbeat->membership;
    struct instance *self = &membership->self;
    bool allowed = epoch_guard_check_if_due(&heartbeat->guard);
    int64_t started_at = clock_ms(); /* after the check, whose round trips would shorten the lease */
    struct redis_observation observation = redis_identity_latest(coherence->redis_identity);
    g_autoptr(GBytes) identities G_GNUC_UNUSED = observation.identities;
    struct redis_evidence evidence = {observation.witness, coherence->highest_stamp};
    struct position cursor = floors_position(coherence->floors);
    if (cursor.revision != self->applied)
        heartbeat->changed_at = started_at;
    self->heartbeats++;
    self->polling = lacks_channel(coherence);
    self->epoch = cursor.epoch;
    self->applied = cursor.revision;
    self->redis_servers = roster_redis_servers(coherence->roster);

    bool stored = allowed && membership_sync(membership, self);
    if (stored)
        epoch_guard_note_heartbeat(&heartbeat->guard, membership->replaced_heartbeats, self->heartbeats);
    bool renewed = stored && log_reader_catch_up(&heartbeat->log_reader, evidence);
    if (renewed) {
        redis_identity_confirm(coherence->redis_identity, observation);
        coherence->log_read_at = started_at;
        coherence->lease_ends_at = started_at + LEASE_MS - CLOCK_MARGIN_MS;
    }
    const char *refusal = db_refusal(heartbeat->db);
    heartbeat->has_conflict = heartbeat->guard.conflict && !refusal;
    notice_set(&coherence->mysql_problem, heartbeat->has_conflict ? EPOCH_GUARD_CONFLICT : refusal);
    coherence->heartbeat_failing = !renewed;
    metric_add(renewed ? METRIC_BEATS : METRIC_BEATS_FAILED, 1);
    return renewed;
}

/* Whether this instance has applied more than its row on the roster says. */
static bool row_is_behind(struct heartbeat *heartbeat) {
    const struct instance *self = &heartbeat->membership.self;
    struct position cursor = floors_position(heartbeat->coherence->floors);
    return cursor.epoch != self->epoch || cursor.revision != self->applied;
}

/* A change that a heartbeat finds may have been announced on a Redis that this instance does not see. Its
 * writer is then watching the roster, so a second heartbeat brings the row up to date at once. */
static bool renew_and_clean_up(struct heartbeat *heartbeat) {
    if (!renew(heartbeat))
        return false;
    if (row_is_behind(heartbeat)) {
        heartbeat->on_progress(heartbeat->context);
        if (!renew(heartbeat))
            return false;
    }
    membership_mark_lapsed(&heartbeat->membership);
    log_reader_settle_epoch(&heartbeat->log_reader);
    return true;
}

static bool read_as_requested(struct heartbeat *heartbeat, unsigned requests) {
    struct membership *membership = &heartbeat->membership;
    if (requests & HEARTBEAT_READ_LOG &&
        !log_reader_catch_up(&heartbeat->log_reader, (struct redis_evidence){0}))
        return false;
    return !(requests & HEARTBEAT_READ_ROSTER) || membership_sync(membership, NULL);
}

/* Without messages, writes are found in the log, and the others' progress on the roster. */
static unsigned poll_requests(const struct coherence *coherence) {
    bool awaited = !roster_has_applied(coherence->roster, ROSTER_LIVE, floors_position(coherence->floors));
    return HEARTBEAT_READ_LOG | (awaited ? HEARTBEAT_READ_ROSTER : 0);
}

static void *run(void *context) {
    struct heartbeat *heartbeat = context;
    struct coherence *coherence = heartbeat->coherence;
    int64_t due_at = 0;
    int64_t wake_at = 0;
    for (unsigned requests; !((requests = wakeup_wait(&heartbeat->wakeup, wake_at)) & HEARTBEAT_STOP);) {
        bool polling = lacks_channel(coherence) || roster_has(coherence->roster, ROSTER_POLLING);
        int64_t now = clock_ms();
        if (requests & HEARTBEAT_RECONNECT)
            db_disconnect(heartbeat->db);
        if (now >= due_at ||
            (requests & (HEARTBEAT_RENEW | HEARTBEAT_RECONNECT) && !coherence->heartbeat_failing)) {
            due_at = renew_and_clean_up(heartbeat) ? now + HEARTBEAT_MS : clock_ms() + RETRY_MS;
        } else if (!coherence->heartbeat_failing) {
            bool ok = read_as_requested(heartbeat, requests | (polling ? poll_requests(coherence) : 0));
            if (!ok || now >= coherence->lease_ends_at || (polling && row_is_behind(heartbeat)))
                due_at = 0;
        }
        heartbeat->on_progress(heartbeat->context);
        int64_t poll_ms = now - heartbeat->changed_at < BUSY_MS ? BUSY_POLL_MS : POLL_MS;
        wake_at = polling ? MIN(due_at, now + poll_ms) : due_at;
    }

    coherence->lease_ends_at = 0;
    if (!coherence->heartbeat_failing &&
        instances_remove(heartbeat->db, &heartbeat->membership.self) != DB_OK)
        LOG(LOG_WARN, "could not leave the roster; the next write may wait for this lease to run out");
    db_free(heartbeat->db);
    return NULL;
}

struct heartbeat *heartbeat_new(struct coherence *coherence, struct db_server *server,
                                const struct instance *self, void (*on_progress)(void *context),
                                void *context) {
    struct heartbeat *heartbeat = g_new(struct heartbeat, 1);
    struct db *db = db_new(server, TIMEOUT_S, DB_LOCKS);
    *heartbeat =
        (struct heartbeat){.coherence = coherence,
                           .on_progress = on_progress,
                           .context = context,
                           .db = db,
                           .guard = {.coherence = coherence, .db = db},
                           .membership = {.coherence = coherence, .db = db, .self = *self},
                           .log_reader = {.coherence = coherence, .db = db, .guard = &heartbeat->guard}};
    return heartbeat;
}

void heartbeat_start(struct heartbeat *heartbeat) {
    heartbeat->thread = thread_start("heartbeat", run, heartbeat);
}

void heartbeat_stop(struct heartbeat *heartbeat) {
    heartbeat_request(heartbeat, HEARTBEAT_STOP);
    pthread_join(heartbeat->thread, NULL);
}

void heartbeat_free(struct heartbeat *heartbeat) {
    g_free(heartbeat);
}

bool heartbeat_has_conflict(const struct heartbeat *heartbeat) {
    return heartbeat->has_conflict;
}

void heartbeat_request(struct heartbeat *heartbeat, enum heartbeat_request request) {
    wakeup_send(&heartbeat->wakeup, request);
}
