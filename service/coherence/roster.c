#include "coherence/roster.h"

#include "base/clock.h"
#include "base/metrics.h"

#include <pthread.h>
#include <stdatomic.h>

enum { STRANGER_MS = 1000 }; /* an instance that starts or stops is heard without a row for less than this */

struct member {
    struct instance instance;
    int64_t heartbeat_seen_at; /* when this heartbeat was first seen: its lease began before that */
    int64_t listed_at_us;
    bool seen_on_same_redis, seen_on_other_redis;
    bool seen_beating; /* since this instance started */
};

struct roster {
    pthread_mutex_t mutex;
    GArray *members;
    struct instance self; /* only its id and its addresses are used */
    _Atomic int64_t read_at;
    _Atomic uint64_t unlocked_head;

    atomic_bool may_have_unlisted;
    _Atomic uint64_t signs_of_unlisted;
    uint64_t stranger; /* the id of an instance that was heard, and has no row */
    int64_t stranger_since;
};

struct roster *roster_new(const struct instance *self) {
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){.self = *self, .may_have_unlisted = true};
    pthread_mutex_init(&roster->mutex, NULL);
    roster->members = g_array_new(FALSE, TRUE, sizeof(struct member));
    return roster;
}

void roster_free(struct roster *roster) {
    pthread_mutex_destroy(&roster->mutex);
    g_array_unref(roster->members);
    g_free(roster);
}

static struct member *member_at(const struct roster *roster, unsigned index) {
    return &g_array_index(roster->members, struct member, index);
}

static struct member *find(const struct roster *roster, uint64_t id) {
    for (unsigned i = 0; i < roster->members->len; i++)
        if (member_at(roster, i)->instance.id == id)
            return member_at(roster, i);
    return NULL;
}

/* An instance's revision rises across epochs too, so the higher one is the more recent. */
static void note_progress(struct member *member, uint64_t epoch, uint64_t applied) {
    if (applied > member->instance.applied || member->instance.epoch == 0) {
        member->instance.epoch = epoch;
        member->instance.applied = applied;
    }
}

void roster_set_redis_servers(struct roster *roster, uint64_t fingerprint) {
    pthread_mutex_lock(&roster->mutex);
    roster->self.redis_servers = fingerprint;
    for (unsigned i = 0; i < roster->members->len && fingerprint; i++)
        member_at(roster, i)->seen_on_same_redis |=
            member_at(roster, i)->instance.redis_servers == fingerprint;
    pthread_mutex_unlock(&roster->mutex);
}

uint64_t roster_redis_servers(struct roster *roster) {
    pthread_mutex_lock(&roster->mutex);
    uint64_t fingerprint = roster->self.redis_servers;
    pthread_mutex_unlock(&roster->mutex);
    return fingerprint;
}

/* Two processes cannot listen on one address. Two hosts can have one name, but then both go on beating. */
static bool is_predecessor(const struct roster *roster, const struct member *member) {
    return member->instance.address == roster->self.address && member->instance.id != roster->self.id &&
           !member->seen_beating;
}

/* Whether it could answer from a Redis that this instance's writes do not delete from. A process keeps its
 * settings, so once the two were seen on the same Redis, a difference is only a failover in progress. */
static bool uses_another_redis(const struct roster *roster, const struct member *member) {
    const struct instance *other = &member->instance;
    if (member->seen_on_same_redis || other->fallback_ms == 0 || other->id == roster->self.id ||
        is_predecessor(roster, member))
        return false;
    return member->seen_on_other_redis || other->redis_address != roster->self.redis_address;
}

static void note_unlisted(struct roster *roster) {
    roster->signs_of_unlisted++;
    roster->may_have_unlisted = true;
}

static void update(struct roster *roster, struct member *member, const struct instance *row, int64_t now_us) {
    uint64_t own_servers = roster->self.redis_servers;
    if (row->heartbeats > member->instance.heartbeats) {
        member->instance.heartbeats = row->heartbeats;
        member->instance.lease_ms = row->lease_ms;
        member->instance.redis_servers = row->redis_servers;
        member->instance.polling = row->polling;
        member->heartbeat_seen_at = now_us / 1000;
        member->seen_beating = true;
        member->seen_on_other_redis |= own_servers && row->redis_servers && row->redis_servers != own_servers;
    } else if (row->heartbeats == member->instance.heartbeats && row->lease_ms == 0) {
        member->instance.lease_ms = 0;
    }
    member->seen_on_same_redis |= own_servers && row->redis_servers == own_servers;
    member->listed_at_us = now_us;
    note_progress(member, row->epoch, row->applied);
    if (row->id == roster->stranger) /* It was only starting. */
        roster->stranger = 0;
    if (row->format < STORED_FORMAT)
        note_unlisted(roster);
}

void roster_observe(struct roster *roster, const GArray *instances, int64_t started_at_us) {
    pthread_mutex_lock(&roster->mutex);
    int64_t now_us = clock_us();
    roster->read_at = MAX(roster->read_at, started_at_us / 1000);
    for (unsigned i = 0; i < instances->len; i++) {
        const struct instance *row = &g_array_index(instances, struct instance, i);
        if (!find(roster, row->id))
            g_array_append_vals(roster->members,
                                &(struct member){.instance = *row, .heartbeat_seen_at = now_us / 1000}, 1);
        update(roster, find(roster, row->id), row, now_us);
        roster->unlocked_head = MAX(roster->unlocked_head, row->unlocked_head);
    }
    /* Reads overlap. Only one that began after a member was last listed shows that it has left. */
    for (unsigned i = roster->members->len; i-- > 0;)
        if (member_at(roster, i)->listed_at_us < started_at_us)
            g_array_remove_index(roster->members, i);
    int64_t live = 0;
    for (unsigned i = 0; i < roster->members->len; i++)
        live += member_at(roster, i)->instance.lease_ms > 0;
    metric_set(METRIC_INSTANCES, live);
    pthread_mutex_unlock(&roster->mutex);
}

int64_t roster_read_at(struct roster *roster) {
    return roster->read_at;
}

uint64_t roster_unlocked_head(struct roster *roster) {
    return roster->unlocked_head;
}

/* One stranger is watched at a time. One without an epoch has never served. */
static void note_stranger(struct roster *roster, uint64_t id, uint64_t epoch) {
    if (epoch == 0 || id == roster->self.id)
        return;
    if (clock_ms() - roster->stranger_since > 3 * STRANGER_MS) {
        roster->stranger = id;
        roster->stranger_since = clock_ms();
    } else if (id == roster->stranger && roster->read_at - roster->stranger_since > STRANGER_MS) {
        note_unlisted(roster);
    }
}

void roster_acknowledge(struct roster *roster, uint64_t id, uint64_t epoch, uint64_t applied) {
    pthread_mutex_lock(&roster->mutex);
    struct member *member = find(roster, id);
    if (member)
        note_progress(member, epoch, applied);
    else
        note_stranger(roster, id, epoch);
    pthread_mutex_unlock(&roster->mutex);
}

static bool has_applied(const struct member *member, struct position change) {
    return member->instance.epoch == change.epoch && member->instance.applied >= change.revision;
}

/* A heartbeat that the roster did not show after the commit reads the log later still, and finds the change.
 * So only leases from the heartbeats seen so far matter, and a dead instance delays writes only once. */
int64_t roster_stale_until(struct roster *roster, struct position change, int64_t committed_at) {
    int64_t ends_at = 0;
    pthread_mutex_lock(&roster->mutex);
    for (unsigned i = 0; i < roster->members->len; i++) {
        const struct member *member = member_at(roster, i);
        if (has_applied(member, change))
            continue;
        if (uses_another_redis(roster, member))
            ends_at = ROSTER_NEVER;
        else if (member->instance.lease_ms > 0)
            ends_at = MAX(ends_at, MIN(member->heartbeat_seen_at, committed_at) + member->instance.lease_ms);
    }
    pthread_mutex_unlock(&roster->mutex);
    return ends_at;
}

static bool is_wanted(const struct roster *roster, const struct member *member, enum roster_filter filter) {
    int64_t lease_ms = member->instance.lease_ms;
    switch (filter) {
    case ROSTER_ANY:
        return true;
    case ROSTER_LIVE:
        return lease_ms > 0;
    case ROSTER_POLLING:
        return lease_ms > 0 && member->instance.polling;
    case ROSTER_NEEDING_REDIS:
        return member->instance.id != roster->self.id &&
               (lease_ms == 0 || member->instance.format < STORED_FORMAT);
    case ROSTER_GONE: /* MySQL's time of day will not do, since it can jump. */
        return lease_ms == 0 && (is_predecessor(roster, member) ||
                                 clock_ms() - member->heartbeat_seen_at > member->instance.fallback_ms);
    case ROSTER_EXPIRED:
        return lease_ms > 0 && clock_ms() - member->heartbeat_seen_at > lease_ms;
    case ROSTER_LAPSED:
        return lease_ms == 0;
    case ROSTER_OLDER:
        return member->instance.format < STORED_FORMAT;
    default:
        return lease_ms == 0 && uses_another_redis(roster, member);
    }
}

GArray *roster_list(struct roster *roster, enum roster_filter filter) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct instance));
    pthread_mutex_lock(&roster->mutex);
    for (unsigned i = 0; i < roster->members->len; i++)
        if (is_wanted(roster, member_at(roster, i), filter))
            g_array_append_val(list, member_at(roster, i)->instance);
    pthread_mutex_unlock(&roster->mutex);
    return list;
}

bool roster_has(struct roster *roster, enum roster_filter filter) {
    g_autoptr(GArray) instances = roster_list(roster, filter);
    return instances->len > 0;
}

bool roster_has_applied(struct roster *roster, enum roster_filter filter, struct position change) {
    bool all = true;
    pthread_mutex_lock(&roster->mutex);
    for (unsigned i = 0; i < roster->members->len; i++)
        all &= !is_wanted(roster, member_at(roster, i), filter) || has_applied(member_at(roster, i), change);
    pthread_mutex_unlock(&roster->mutex);
    return all;
}

uint64_t roster_signs_of_unlisted(struct roster *roster) {
    return roster->signs_of_unlisted;
}

void roster_set_unlisted(struct roster *roster, bool may_serve, uint64_t signs) {
    pthread_mutex_lock(&roster->mutex);
    roster->may_have_unlisted = may_serve || signs != roster->signs_of_unlisted;
    pthread_mutex_unlock(&roster->mutex);
}

bool roster_may_have_unlisted(struct roster *roster) {
    return roster->may_have_unlisted;
}

bool roster_needs_redis(struct roster *roster) {
    return roster_may_have_unlisted(roster) || roster_has(roster, ROSTER_NEEDING_REDIS);
}

int64_t roster_history_days(struct roster *roster) {
    g_autoptr(GArray) instances = roster_list(roster, ROSTER_LIVE);
    int64_t longest = 0;
    for (unsigned i = 0; i < instances->len; i++) {
        int64_t days = g_array_index(instances, struct instance, i).history_days;
        if (days == 0)
            return 0;
        longest = MAX(longest, days);
    }
    return longest;
}
