#include "coherence/roster.h"

#include "base/clock.h"
#include "base/metrics.h"

#include <pthread.h>

struct member {
    struct instance instance;
    int64_t beat_seen_at; /* when this beat count was first seen: its lease began before that */
    int64_t listed_at_us;
};

struct roster {
    pthread_mutex_t mutex;
    GArray *members;
};

struct roster *roster_new(void) {
    struct roster *roster = g_new(struct roster, 1);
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

/* An instance's revision rises across epochs too, so the higher one is the later news. */
static void note_progress(struct member *member, uint64_t epoch, uint64_t applied) {
    if (applied > member->instance.applied || member->instance.epoch == 0) {
        member->instance.epoch = epoch;
        member->instance.applied = applied;
    }
}

void roster_observe(struct roster *roster, const GArray *instances, int64_t started_at_us) {
    pthread_mutex_lock(&roster->mutex);
    int64_t now_us = clock_us();
    for (unsigned i = 0; i < instances->len; i++) {
        const struct instance *row = &g_array_index(instances, struct instance, i);
        struct member *member = find(roster, row->id);
        if (!member) {
            g_array_append_vals(roster->members, &(struct member){*row, now_us / 1000, now_us}, 1);
            continue;
        }
        if (row->beat > member->instance.beat) {
            member->instance.beat = row->beat;
            member->beat_seen_at = now_us / 1000;
        }
        member->listed_at_us = now_us;
        note_progress(member, row->epoch, row->applied);
    }
    /* Reads overlap. Only one that began after a member was last listed shows that it has left. */
    for (unsigned i = roster->members->len; i-- > 0;)
        if (member_at(roster, i)->listed_at_us < started_at_us)
            g_array_remove_index(roster->members, i);
    metric_set(METRIC_INSTANCES, roster->members->len);
    pthread_mutex_unlock(&roster->mutex);
}

void roster_acknowledge(struct roster *roster, uint64_t id, uint64_t epoch, uint64_t applied) {
    pthread_mutex_lock(&roster->mutex);
    struct member *member = find(roster, id);
    if (member)
        note_progress(member, epoch, applied);
    pthread_mutex_unlock(&roster->mutex);
}

/* A beat that the read after the commit did not show reads the log later still, and finds the change. So only
 * leases from the beats seen so far are in doubt, and a dead instance delays writes once, not one by one. */
int64_t roster_doubt_ends_at(struct roster *roster, struct position change, int64_t committed_at) {
    int64_t ends_at = 0;
    pthread_mutex_lock(&roster->mutex);
    for (unsigned i = 0; i < roster->members->len; i++) {
        const struct member *member = member_at(roster, i);
        if (member->instance.epoch != change.epoch || member->instance.applied < change.revision)
            ends_at = MAX(ends_at, MIN(member->beat_seen_at, committed_at) + member->instance.lease_ms);
    }
    pthread_mutex_unlock(&roster->mutex);
    return ends_at;
}

GArray *roster_list(struct roster *roster, bool only_expired) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct instance));
    int64_t now = clock_ms();
    pthread_mutex_lock(&roster->mutex);
    for (unsigned i = 0; i < roster->members->len; i++) {
        const struct member *member = member_at(roster, i);
        if (!only_expired || now - member->beat_seen_at > member->instance.lease_ms)
            g_array_append_val(list, member->instance);
    }
    pthread_mutex_unlock(&roster->mutex);
    return list;
}
