#include "coherence/heartbeat.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/metrics.h"
#include "coherence/epoch_guard.h"

enum {
    DRIFT_MARGIN_MS = 20, /* others time this lease by their own clocks */
    DEAF_FOLLOW_MS = 50,  /* without the channel, nobody tells this instance of a write */
    RETRY_MS = 100,
    TIMEOUT_S = 2,
    FOLLOW_ATTEMPTS = 5,
    BEATS_PER_CLEAN_UP = 20,
};

struct heartbeat {
    struct coherence *coherence;
    void (*on_news)(void *context);
    void *context;
    pthread_t thread;

    struct db *db;
    struct instance self;
    const struct price_lists *lists;
    char *currencies;
    int64_t conflict_since; /* 0 unless the last beat found other currencies */
    struct position verified_witness;
    struct epoch_guard guard;
    _Atomic(const char *) refusal;
    bool settled;
    int64_t roster_empty_since; /* 0 unless the last read found it so */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    unsigned requests;
    bool stopping;
};

/* Evidence gathered before the log is read, so an unchanged past has to include it. */
struct claims {
    struct position witness;
    uint64_t stamp;
};

static const char *sign_of_another_past(const struct changelog_tail *tail, struct position cursor,
                                        uint64_t stamp) {
    if (!tail->same_server)
        return "MySQL was restarted, replaced or restored";
    if (!tail->whole)
        return "the change log lacks rows that it had";
    if (stamp > tail->head.revision)
        return "Redis holds an entry from beyond the head of the log";
    if (cursor.epoch != 0 && cursor.epoch != tail->head.epoch && tail->epoch_start <= cursor.revision)
        return "the epoch starts at a revision that has been used";
    if (cursor.epoch != 0 && tail->first.revision == cursor.revision && tail->first.nonce != cursor.nonce)
        return "the last change applied is not the one in the log";
    return NULL;
}

static bool check_witness(struct heartbeat *heartbeat, struct position witness, const char **sign) {
    bool contradicts = false;
    if (witness.nonce == 0 || witness.revision > REVISION_LIMIT ||
        (witness.revision == heartbeat->verified_witness.revision &&
         witness.nonce == heartbeat->verified_witness.nonce))
        return true;
    if (changelog_contradicts(heartbeat->db, witness, &contradicts) != DB_OK)
        return false;
    if (contradicts)
        *sign = "Redis witnessed a change that is not in the log";
    else
        heartbeat->verified_witness = witness;
    return true;
}

static bool follow(struct heartbeat *heartbeat, struct claims claims) {
    struct coherence *coherence = heartbeat->coherence;
    bool identified = false;
    for (int attempt = 0; attempt < FOLLOW_ATTEMPTS; attempt++) {
        struct position cursor = floors_position(coherence->floors);
        struct changelog_tail tail;
        enum db_result result = changelog_read(heartbeat->db, cursor.revision, &tail);
        g_autoptr(GArray) hashes G_GNUC_UNUSED = tail.hashes;
        const char *sign = sign_of_another_past(&tail, cursor, claims.stamp);
        if (result != DB_OK || (!sign && !check_witness(heartbeat, claims.witness, &sign)))
            return false;
        if (!sign) {
            floors_apply_tail(coherence->floors, &tail);
            heartbeat->settled = tail.settled;
            return true;
        }
        coherence->lease_ends_at = 0;
        identified = !identified;
        if (identified) { /* The session may be older than the tables, or the epoch in use elsewhere. */
            result = epoch_guard_check(&heartbeat->guard, heartbeat->db, coherence, heartbeat->self.beat)
                         ? DB_OK
                         : DB_DOWN;
        } else {
            LOG(LOG_WARN, "starting a new epoch", "because", sign);
            uint64_t witnessed = claims.witness.revision > REVISION_LIMIT ? 0 : claims.witness.revision;
            result = changelog_start_epoch(heartbeat->db, tail.head.epoch,
                                           MAX(cursor.revision, MAX(claims.stamp, witnessed)));
        }
        if (result != DB_OK)
            return false;
    }
    return false;
}

static bool shows_beat(const GArray *instances, const struct instance *self) {
    for (unsigned i = 0; i < instances->len; i++) {
        const struct instance *row = &g_array_index(instances, struct instance, i);
        if (row->id == self->id)
            return row->beat >= self->beat;
    }
    return false;
}

static bool has_any(struct roster *roster, enum roster_filter filter) {
    g_autoptr(GArray) instances = roster_list(roster, filter);
    return instances->len > 0;
}

/* An empty table may be one that a restore has just created. The dump holds this instance's row, and would
 * stop at a duplicate, with the prices not yet restored. So only a roster that stays empty is joined again.
 */
static bool read_roster(struct heartbeat *heartbeat, const struct instance *self) {
    g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(struct instance));
    int64_t started_at_us = clock_us();
    int64_t now = started_at_us / 1000;
    int64_t empty_since = heartbeat->roster_empty_since;
    bool even_if_empty =
        !heartbeat->coherence->log_read_at || (empty_since && now - empty_since >= HEARTBEAT_MS);
    heartbeat->roster_empty_since = 0;
    if (instances_exchange(heartbeat->db, self, heartbeat->currencies, even_if_empty, instances) != DB_OK)
        return false;
    if (instances->len == 0)
        heartbeat->roster_empty_since = empty_since ? empty_since : clock_ms();
    roster_observe(heartbeat->coherence->roster, instances, started_at_us);
    heartbeat->coherence->writes_blocked = has_any(heartbeat->coherence->roster, ROSTER_BLOCKING_WRITES);
    return !self || shows_beat(instances, self);
}

static void mark_lapsed(struct heartbeat *heartbeat) {
    struct roster *roster = heartbeat->coherence->roster;
    g_autoptr(GArray) expired = roster_list(roster, ROSTER_EXPIRED);
    for (unsigned i = 0; i < expired->len; i++) {
        const struct instance *instance = &g_array_index(expired, struct instance, i);
        if (instance->id != heartbeat->self.id &&
            instances_lapse(heartbeat->db, instance, &heartbeat->self) == DB_OK)
            LOG(LOG_INFO, "an instance stopped beating", "instance", instance->name);
    }
    bool due = heartbeat->self.beat % BEATS_PER_CLEAN_UP == 1;
    if (has_any(roster, due ? ROSTER_LAPSED : ROSTER_BLOCKING_WRITES) &&
        instances_lapse(heartbeat->db, NULL, &heartbeat->self) == DB_OK)
        read_roster(heartbeat, NULL);
}

struct currency_check {
    const struct price_lists *lists;
    char *conflict;
};

static void compare_currencies(void *context, const struct db_row *row) {
    struct currency_check *check = context;
    g_autofree char *difference = check->conflict ? NULL : price_lists_differ(check->lists, row->cells[1]);
    if (difference)
        check->conflict =
            g_strdup_printf("%s at the instance %s. PRICED_CURRENCY and PRICED_LISTS must give a "
                            "list the same currency everywhere; to change one, stop every instance",
                            difference, row->cells[0]);
}

/* An instance that joins the roster, for the first time or again, gives way to those that are on it. Its own
 * row comes first, so of two that join together at least one sees the other. */
static bool may_join(struct heartbeat *heartbeat) {
    struct currency_check check = {.lists = heartbeat->lists};
    enum db_result result = instances_read_currencies(heartbeat->db, compare_currencies, &check);
    g_autofree char *conflict = check.conflict;
    if (!conflict) {
        heartbeat->conflict_since = 0;
        return result == DB_OK;
    }
    heartbeat->conflict_since = heartbeat->conflict_since ? heartbeat->conflict_since : clock_ms();
    mark_lapsed(heartbeat); /* It may be the row of a predecessor that crashed. */
    if (instances_remove(heartbeat->db, &heartbeat->self) == DB_OK &&
        clock_ms() - heartbeat->conflict_since > CONFLICT_PATIENCE_MS)
        coherence_refuse_settings(heartbeat->coherence, "%s", conflict);
    return false;
}

static void tidy(struct heartbeat *heartbeat) {
    struct coherence *coherence = heartbeat->coherence;
    mark_lapsed(heartbeat);
    uint64_t epoch = floors_position(coherence->floors).epoch;
    int64_t now = clock_ms();
    if (!heartbeat->settled && now - floors_epoch_seen_at(coherence->floors, epoch, now) > LEASE_MS)
        heartbeat->settled = changelog_settle(heartbeat->db, epoch) == DB_OK;
}

/* The order is the proof: a write either finds this row on the roster, or is in the log that is read next. */
static bool renew(struct heartbeat *heartbeat) {
    struct coherence *coherence = heartbeat->coherence;
    bool may_beat =
        epoch_guard_check_if_due(&heartbeat->guard, heartbeat->db, coherence, heartbeat->self.beat);
    int64_t started_at = clock_ms(); /* after the check, whose round trips would shorten the lease */
    struct redis_observation observation = redis_identity_latest(coherence->redis_identity);
    g_autoptr(GBytes) identities = observation.identities;
    struct claims claims = {observation.witness, coherence->highest_stamp};
    struct position cursor = floors_position(coherence->floors);
    heartbeat->self.beat++;
    heartbeat->self.epoch = cursor.epoch;
    heartbeat->self.applied = cursor.revision;
    heartbeat->self.redis_servers = roster_redis_servers(coherence->roster);

    bool renewed = may_beat && read_roster(heartbeat, &heartbeat->self) &&
                   (clock_ms() < coherence->lease_ends_at || may_join(heartbeat)) &&
                   follow(heartbeat, claims);
    if (renewed) {
        redis_identity_confirm(coherence->redis_identity, identities);
        coherence->log_read_at = started_at;
        coherence->lease_ends_at = started_at + LEASE_MS - DRIFT_MARGIN_MS;
    }
    heartbeat->refusal = db_refusal(heartbeat->db);
    coherence->heartbeat_failing = !renewed;
    metric_add(renewed ? METRIC_BEATS : METRIC_BEATS_FAILED, 1);
    return renewed;
}

static bool await_requests(struct heartbeat *heartbeat, int64_t until, unsigned *requests) {
    pthread_mutex_lock(&heartbeat->mutex);
    if (!heartbeat->requests && !heartbeat->stopping)
        condition_wait(&heartbeat->changed, &heartbeat->mutex, until - clock_ms());
    *requests = heartbeat->requests;
    heartbeat->requests = 0;
    bool stopping = heartbeat->stopping;
    pthread_mutex_unlock(&heartbeat->mutex);
    return !stopping;
}

static bool row_is_behind(struct heartbeat *heartbeat) {
    struct position cursor = floors_position(heartbeat->coherence->floors);
    return cursor.epoch != heartbeat->self.epoch || cursor.revision != heartbeat->self.applied;
}

static void *run(void *context) {
    struct heartbeat *heartbeat = context;
    struct coherence *coherence = heartbeat->coherence;
    int64_t due_at = 0;
    int64_t wake_at = 0;
    for (unsigned requests; await_requests(heartbeat, wake_at, &requests);) {
        bool deaf = !coherence->subscribed;
        int64_t now = clock_ms();
        if (requests & HEARTBEAT_RECONNECT)
            db_disconnect(heartbeat->db);
        if (now >= due_at ||
            (requests & (HEARTBEAT_RENEW | HEARTBEAT_RECONNECT) && !coherence->heartbeat_failing)) {
            /* What a beat finds may have been announced on a Redis that this instance does not see. Its
             * writer is then watching the roster, so the row is brought up to date at once. */
            bool renewed = renew(heartbeat) && (!row_is_behind(heartbeat) ||
                                                (heartbeat->on_news(heartbeat->context), renew(heartbeat)));
            if (renewed)
                tidy(heartbeat);
            due_at = renewed ? now + HEARTBEAT_MS : clock_ms() + RETRY_MS;
        } else if (!coherence->heartbeat_failing) {
            bool ok = !(requests & HEARTBEAT_READ_LOG || deaf) || follow(heartbeat, (struct claims){0});
            ok = ok && (!(requests & HEARTBEAT_READ_ROSTER) || read_roster(heartbeat, NULL));
            if (!ok || now >= coherence->lease_ends_at || (deaf && row_is_behind(heartbeat)))
                due_at = 0;
        }
        heartbeat->on_news(heartbeat->context);
        wake_at = deaf ? MIN(due_at, now + DEAF_FOLLOW_MS) : due_at;
    }

    coherence->lease_ends_at = 0;
    if (!coherence->heartbeat_failing && instances_remove(heartbeat->db, &heartbeat->self) != DB_OK)
        LOG(LOG_WARN, "could not leave the roster; the next write may wait for this lease to run out");
    db_free(heartbeat->db);
    return NULL;
}

struct heartbeat *heartbeat_new(struct coherence *coherence, struct db_server *server,
                                const struct instance *self, const struct price_lists *lists,
                                void (*on_news)(void *context), void *context) {
    struct heartbeat *heartbeat = g_new(struct heartbeat, 1);
    *heartbeat = (struct heartbeat){.coherence = coherence,
                                    .on_news = on_news,
                                    .context = context,
                                    .db = db_new(server, TIMEOUT_S, DB_LOCKS),
                                    .self = *self,
                                    .lists = lists,
                                    .currencies = price_lists_describe(lists)};
    pthread_mutex_init(&heartbeat->mutex, NULL);
    pthread_cond_init(&heartbeat->changed, NULL);
    return heartbeat;
}

void heartbeat_start(struct heartbeat *heartbeat) {
    heartbeat->thread = thread_start("beat", run, heartbeat);
}

void heartbeat_stop(struct heartbeat *heartbeat) {
    pthread_mutex_lock(&heartbeat->mutex);
    heartbeat->stopping = true;
    pthread_cond_signal(&heartbeat->changed);
    pthread_mutex_unlock(&heartbeat->mutex);
    pthread_join(heartbeat->thread, NULL);
}

void heartbeat_free(struct heartbeat *heartbeat) {
    pthread_cond_destroy(&heartbeat->changed);
    pthread_mutex_destroy(&heartbeat->mutex);
    g_free(heartbeat->currencies);
    g_free(heartbeat);
}

bool heartbeat_has_conflict(const struct heartbeat *heartbeat) {
    return heartbeat->guard.conflict && !heartbeat->refusal;
}

const char *heartbeat_failure_cause(const struct heartbeat *heartbeat) {
    return heartbeat_has_conflict(heartbeat)
               ? "other instances use this database through another MySQL server"
               : heartbeat->refusal;
}

void heartbeat_request(struct heartbeat *heartbeat, enum heartbeat_request request) {
    pthread_mutex_lock(&heartbeat->mutex);
    heartbeat->requests |= request;
    pthread_mutex_unlock(&heartbeat->mutex);
    pthread_cond_signal(&heartbeat->changed);
}
