#include "coherence/roster.h"

#include "base/clock.h"
#include "base/metrics.h"

#include <pthread.h>

struct member {
    struct instance instance;
    int64_t heartbeat_seen_at; /* when this heartbeat was first seen: its lease began before that */
    int64_t listed_at_us;
    bool seen_on_same_redis, seen_on_other_redis;
};

struct roster {
    pthread_mutex_t mutex;
    GArray *members;
    struct instance self; /* only its id and its addresses are used */
};

struct roster *roster_new(const struct instance *self) {
    struct roster *roster = g_new(struct roster, 1);
    roster->self = *self;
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

/* Whether it could answer from a Redis that this instance's writes do not delete from. A process keeps its
 * settings, so once the two were seen on the same Redis, a difference is only a failover in progress. */
static bool uses_another_redis(const struct roster *roster, const struct member *member) {
    const struct instance *other = &member->instance;
    if (member->seen_on_same_redis || other->fallback_ms == 0 || other->address == roster->self.address)
        return false;
    return member->seen_on_other_redis || other->redis_address != roster->self.redis_address;
}

static void update(struct roster *roster, struct member *member, const struct instance *row, int64_t now_us) {
    uint64_t own_servers = roster->self.redis_servers;
    if (row->heartbeats > member->instance.heartbeats) {
        member->instance.heartbeats = row->heartbeats;
        member->instance.lease_ms = row->lease_ms;
        member->instance.redis_servers = row->redis_servers;
        member->heartbeat_seen_at = now_us / 1000;
        member->seen_on_other_redis |= own_servers && row->redis_servers && row->redis_servers != own_servers;
    } else if (row->heartbeats == member->instance.heartbeats && row->lease_ms == 0) {
        member->instance.lease_ms = 0;
    }
    member->seen_on_same_redis |= own_servers && row->redis_servers == own_servers;
    member->listed_at_us = now_us;
    note_progress(member, row->epoch, row->applied);
}

void roster_observe(struct roster *roster, const GArray *instances, int64_t started_at_us) {
    pthread_mutex_lock(&roster->mutex);
    int64_t now_us = clock_us();
    for (unsigned i = 0; i < instances->len; i++) {
        const struct instance *row = &g_array_index(instances, struct instance, i);
        if (!find(roster, row->id))
            g_array_append_vals(roster->members,
                                &(struct member){.instance = *row, .heartbeat_seen_at = now_us / 1000}, 1);
        update(roster, find(roster, row->id), row, now_us);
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

void roster_acknowledge(struct roster *roster, uint64_t id, uint64_t epoch, uint64_t applied) {
    pthread_mutex_lock(&roster->mutex);
    struct member *member = find(roster, id);
    if (member)
        note_progress(member, epoch, applied);
    pthread_mutex_unlock(&roster->mutex);
}

/* A heartbeat that the roster did not show after the commit reads the log later still, and finds the change.
 * So only leases from the heartbeats seen so far matter, and a dead instance delays writes only once. */
int64_t roster_stale_until(struct roster *roster, struct position change, int64_t committed_at) {
    int64_t ends_at = 0;
    pthread_mutex_lock(&roster->mutex);
    for (unsigned i = 0; i < roster->members->len; i++) {
        const struct member *member = member_at(roster, i);
        if (member->instance.epoch == change.epoch && member->instance.applied >= change.revision)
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
    case ROSTER_LIVE:
        return lease_ms > 0;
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
