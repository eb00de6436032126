#include "coherence/floors.h"

#include "base/clock.h"
#include "base/metrics.h"
#include "base/util.h"

#include <pthread.h>
#include <string.h>

struct floors {
    struct memory *memory;
    _Atomic uint64_t base; /* the changes up to it were not read one by one */
    _Atomic uint64_t revision;
    pthread_mutex_t mutex; /* orders the appliers, and guards the next three */
    uint64_t epoch, nonce;
    int64_t epoch_seen_at;
    _Atomic uint64_t lists[LIST_SLOTS];
};

struct floors *floors_new(struct memory *memory) {
    struct floors *floors = g_new0(struct floors, 1);
    floors->memory = memory;
    pthread_mutex_init(&floors->mutex, NULL);
    return floors;
}

void floors_free(struct floors *floors) {
    pthread_mutex_destroy(&floors->mutex);
    g_free(floors);
}

struct floor floors_get(const struct floors *floors, uint64_t hash) {
    return memory_floor(floors->memory, hash);
}

struct position floors_position(struct floors *floors) {
    pthread_mutex_lock(&floors->mutex);
    struct position position = {floors->epoch, floors->revision, floors->nonce};
    pthread_mutex_unlock(&floors->mutex);
    return position;
}

uint64_t floors_revision(const struct floors *floors) {
    return floors->revision;
}

uint64_t floors_list_revision(const struct floors *floors, const char *list) {
    uint64_t base = floors->base;
    uint64_t slot = floors->lists[list_slot(list, strlen(list))];
    return MAX(base, slot);
}

int64_t floors_epoch_seen_at(struct floors *floors, uint64_t epoch, int64_t otherwise) {
    pthread_mutex_lock(&floors->mutex);
    int64_t seen_at = epoch == floors->epoch ? floors->epoch_seen_at : otherwise;
    pthread_mutex_unlock(&floors->mutex);
    return seen_at;
}

static void advance(struct floors *floors, struct position head) {
    if (head.epoch != floors->epoch) {
        metric_add(METRIC_EPOCHS, floors->epoch != 0);
        floors->epoch_seen_at = clock_ms();
    } else if (head.revision <= floors->revision) {
        return;
    }
    floors->nonce = head.nonce;
    floors->revision = head.revision;
    floors->epoch = head.epoch;
    metric_set(METRIC_REVISION, (int64_t)head.revision);
}

/* A commit and a read of the log can both bring a change, and the second would put an old price back. */
static void apply_new(struct floors *floors, const GArray *changes, int64_t true_at) {
    for (unsigned i = 0; i < changes->len; i++) {
        const struct logged_change *change = &g_array_index(changes, struct logged_change, i);
        if (change->price.version > floors->revision)
            memory_apply(floors->memory, change, true_at);
    }
}

void floors_apply_tail(struct floors *floors, const struct changelog_tail *tail, int64_t true_at) {
    pthread_mutex_lock(&floors->mutex);
    for (size_t word = 0; word < G_N_ELEMENTS(tail->lists); word++)
        for (uint64_t bits = tail->lists[word]; bits; bits &= bits - 1)
            atomic_raise(&floors->lists[word * 64 + (size_t)__builtin_ctzll(bits)], tail->head.revision);
    if (tail->follows) {
        apply_new(floors, tail->changes, true_at);
    } else {
        atomic_raise(&floors->base, tail->first.revision);
        memory_restart(floors->memory, (struct floor){tail->head.epoch, tail->first.revision},
                       (const uint64_t *)(void *)tail->hashes->data, tail->hashes->len, true_at);
    }
    advance(floors, tail->head);
    pthread_mutex_unlock(&floors->mutex);
}

bool floors_apply_commit(struct floors *floors, struct position head, const GArray *changes,
                         int64_t true_at) {
    for (unsigned i = 0; i < changes->len; i++) {
        struct key key = g_array_index(changes, struct logged_change, i).key;
        atomic_raise(&floors->lists[list_slot(key.text, key.list_length)], head.revision);
    }
    pthread_mutex_lock(&floors->mutex);
    bool follows = head.epoch == floors->epoch && head.revision - changes->len <= floors->revision;
    if (follows) {
        apply_new(floors, changes, true_at);
        advance(floors, head);
    }
    pthread_mutex_unlock(&floors->mutex);
    return follows;
}

/* An instance's revision rises across epochs too, so the epochs need no comparing. */
void floors_release(struct floors *floors, struct roster *roster, uint64_t revision) {
    g_autoptr(GArray) instances = roster_list(roster, ROSTER_LIVE);
    for (unsigned i = 0; i < instances->len; i++)
        revision = MIN(revision, g_array_index(instances, struct instance, i).applied);
    memory_release(floors->memory, MIN(revision, floors_revision(floors)));
}
