#include "coherence/beat.h"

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

struct beat {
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
    unsigned wishes;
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

static bool check_witness(struct beat *beat, struct position witness, const char **sign) {
    bool contradicts = false;
    if (witness.nonce == 0 || witness.revision > REVISION_LIMIT ||
        (witness.revision == beat->verified_witness.revision &&
         witness.nonce == beat->verified_witness.nonce))
        return true;
    if (changelog_contradicts(beat->db, witness, &contradicts) != DB_OK)
        return false;
    if (contradicts)
        *sign = "Redis witnessed a change that is not in the log";
    else
        beat->verified_witness = witness;
    return true;
}

static bool follow(struct beat *beat, struct claims claims) {
    struct coherence *coherence = beat->coherence;
    bool identified = false;
    for (int attempt = 0; attempt < FOLLOW_ATTEMPTS; attempt++) {
        struct position cursor = floors_position(coherence->floors);
        struct changelog_tail tail;
        enum db_result result = changelog_read(beat->db, cursor.revision, &tail);
        g_autoptr(GArray) hashes G_GNUC_UNUSED = tail.hashes;
        const char *sign = sign_of_another_past(&tail, cursor, claims.stamp);
        if (result != DB_OK || (!sign && !check_witness(beat, claims.witness, &sign)))
            return false;
        if (!sign) {
            floors_apply_tail(coherence->floors, &tail);
            beat->settled = tail.settled;
            return true;
        }
        coherence->lease_ends_at = 0;
        identified = !identified;
        if (identified) { /* The session may be older than the tables, or the epoch in use elsewhere. */
            result = epoch_guard_check(&beat->guard, beat->db, coherence, beat->self.beat) ? DB_OK : DB_DOWN;
        } else {
            LOG(LOG_WARN, "starting a new epoch", "because", sign);
            uint64_t witnessed = claims.witness.revision > REVISION_LIMIT ? 0 : claims.witness.revision;
            result = changelog_start_epoch(beat->db, tail.head.epoch,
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
static bool read_roster(struct beat *beat, const struct instance *self) {
    g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(struct instance));
    int64_t started_at_us = clock_us();
    int64_t now = started_at_us / 1000;
    int64_t empty_since = beat->roster_empty_since;
    bool even_if_empty = !beat->coherence->log_read_at || (empty_since && now - empty_since >= BEAT_MS);
    beat->roster_empty_since = 0;
    if (instances_exchange(beat->db, self, beat->currencies, even_if_empty, instances) != DB_OK)
        return false;
    if (instances->len == 0)
        beat->roster_empty_since = empty_since ? empty_since : clock_ms();
    roster_observe(beat->coherence->roster, instances, started_at_us);
    beat->coherence->writes_blocked = has_any(beat->coherence->roster, ROSTER_BLOCKING_WRITES);
    return !self || shows_beat(instances, self);
}

static void mark_lapsed(struct beat *beat) {
    struct roster *roster = beat->coherence->roster;
    g_autoptr(GArray) expired = roster_list(roster, ROSTER_EXPIRED);
    for (unsigned i = 0; i < expired->len; i++) {
        const struct instance *instance = &g_array_index(expired, struct instance, i);
        if (instance->id != beat->self.id && instances_lapse(beat->db, instance, &beat->self) == DB_OK)
            LOG(LOG_INFO, "an instance stopped beating", "instance", instance->name);
    }
    bool due = beat->self.beat % BEATS_PER_CLEAN_UP == 1;
    if (has_any(roster, due ? ROSTER_LAPSED : ROSTER_BLOCKING_WRITES) &&
        instances_lapse(beat->db, NULL, &beat->self) == DB_OK)
        read_roster(beat, NULL);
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
static bool may_join(struct beat *beat) {
    struct currency_check check = {.lists = beat->lists};
    enum db_result result = instances_read_currencies(beat->db, compare_currencies, &check);
    g_autofree char *conflict = check.conflict;
    if (!conflict) {
        beat->conflict_since = 0;
        return result == DB_OK;
    }
    beat->conflict_since = beat->conflict_since ? beat->conflict_since : clock_ms();
    mark_lapsed(beat); /* It may be the row of a predecessor that crashed. */
    if (instances_remove(beat->db, &beat->self) == DB_OK &&
        clock_ms() - beat->conflict_since > CONFLICT_PATIENCE_MS)
        coherence_refuse_settings(beat->coherence, "%s", conflict);
    return false;
}

static void tidy(struct beat *beat) {
    struct coherence *coherence = beat->coherence;
    mark_lapsed(beat);
    uint64_t epoch = floors_position(coherence->floors).epoch;
    int64_t now = clock_ms();
    if (!beat->settled && now - floors_epoch_seen_at(coherence->floors, epoch, now) > LEASE_MS)
        beat->settled = changelog_settle(beat->db, epoch) == DB_OK;
}

/* The order is the proof: a write either finds this row on the roster, or is in the log that is read next. */
static bool renew(struct beat *beat) {
    struct coherence *coherence = beat->coherence;
    bool may_beat = epoch_guard_check_if_due(&beat->guard, beat->db, coherence, beat->self.beat);
    int64_t started_at = clock_ms(); /* after the check, whose round trips would shorten the lease */
    struct sighting sighting = trust_latest(coherence->trust);
    g_autoptr(GBytes) identities = sighting.identities;
    struct claims claims = {sighting.witness, coherence->highest_stamp};
    struct position cursor = floors_position(coherence->floors);
    beat->self.beat++;
    beat->self.epoch = cursor.epoch;
    beat->self.applied = cursor.revision;
    beat->self.redis_servers = roster_redis_servers(coherence->roster);

    bool renewed = may_beat && read_roster(beat, &beat->self) &&
                   (clock_ms() < coherence->lease_ends_at || may_join(beat)) && follow(beat, claims);
    if (renewed) {
        trust_confirm(coherence->trust, identities);
        coherence->log_read_at = started_at;
        coherence->lease_ends_at = started_at + LEASE_MS - DRIFT_MARGIN_MS;
    }
    beat->refusal = db_refusal(beat->db);
    coherence->beat_failing = !renewed;
    metric_add(renewed ? METRIC_BEATS : METRIC_BEATS_FAILED, 1);
    return renewed;
}

static bool await_wishes(struct beat *beat, int64_t until, unsigned *wishes) {
    pthread_mutex_lock(&beat->mutex);
    if (!beat->wishes && !beat->stopping)
        condition_wait(&beat->changed, &beat->mutex, until - clock_ms());
    *wishes = beat->wishes;
    beat->wishes = 0;
    bool stopping = beat->stopping;
    pthread_mutex_unlock(&beat->mutex);
    return !stopping;
}

static bool row_is_behind(struct beat *beat) {
    struct position cursor = floors_position(beat->coherence->floors);
    return cursor.epoch != beat->self.epoch || cursor.revision != beat->self.applied;
}

static void *run(void *context) {
    struct beat *beat = context;
    struct coherence *coherence = beat->coherence;
    int64_t due_at = 0;
    int64_t wake_at = 0;
    for (unsigned wishes; await_wishes(beat, wake_at, &wishes);) {
        bool deaf = !coherence->subscribed;
        int64_t now = clock_ms();
        if (wishes & BEAT_SUSPECT)
            db_disconnect(beat->db);
        if (now >= due_at || (wishes & (BEAT_RENEW | BEAT_SUSPECT) && !coherence->beat_failing)) {
            /* What a beat finds may have been announced on a Redis that this instance does not see. Its
             * writer is then watching the roster, so the row is brought up to date at once. */
            bool renewed =
                renew(beat) && (!row_is_behind(beat) || (beat->on_news(beat->context), renew(beat)));
            if (renewed)
                tidy(beat);
            due_at = renewed ? now + BEAT_MS : clock_ms() + RETRY_MS;
        } else if (!coherence->beat_failing) {
            bool ok = !(wishes & BEAT_FOLLOW || deaf) || follow(beat, (struct claims){0});
            ok = ok && (!(wishes & BEAT_ROSTER) || read_roster(beat, NULL));
            if (!ok || now >= coherence->lease_ends_at || (deaf && row_is_behind(beat)))
                due_at = 0;
        }
        beat->on_news(beat->context);
        wake_at = deaf ? MIN(due_at, now + DEAF_FOLLOW_MS) : due_at;
    }

    coherence->lease_ends_at = 0;
    if (!coherence->beat_failing && instances_remove(beat->db, &beat->self) != DB_OK)
        LOG(LOG_WARN, "could not leave the roster; the next write may wait for this lease to run out");
    db_free(beat->db);
    return NULL;
}

struct beat *beat_new(struct coherence *coherence, struct db_server *server, const struct instance *self,
                      const struct price_lists *lists, void (*on_news)(void *context), void *context) {
    struct beat *beat = g_new(struct beat, 1);
    *beat = (struct beat){.coherence = coherence,
                          .on_news = on_news,
                          .context = context,
                          .db = db_new(server, TIMEOUT_S, DB_LOCKS),
                          .self = *self,
                          .lists = lists,
                          .currencies = price_lists_describe(lists)};
    pthread_mutex_init(&beat->mutex, NULL);
    pthread_cond_init(&beat->changed, NULL);
    return beat;
}

void beat_start(struct beat *beat) {
    beat->thread = thread_start("beat", run, beat);
}

void beat_stop(struct beat *beat) {
    pthread_mutex_lock(&beat->mutex);
    beat->stopping = true;
    pthread_cond_signal(&beat->changed);
    pthread_mutex_unlock(&beat->mutex);
    pthread_join(beat->thread, NULL);
}

void beat_free(struct beat *beat) {
    pthread_cond_destroy(&beat->changed);
    pthread_mutex_destroy(&beat->mutex);
    g_free(beat->currencies);
    g_free(beat);
}

bool beat_has_conflict(const struct beat *beat) {
    return beat->guard.conflict && !beat->refusal;
}

const char *beat_failure_cause(const struct beat *beat) {
    return beat_has_conflict(beat) ? "other instances use this database through another MySQL server"
                                   : beat->refusal;
}

void beat_wish(struct beat *beat, enum beat_wish wish) {
    pthread_mutex_lock(&beat->mutex);
    beat->wishes |= wish;
    pthread_mutex_unlock(&beat->mutex);
    pthread_cond_signal(&beat->changed);
}
