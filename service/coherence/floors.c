#include "coherence/floors.h"

#include "base/clock.h"
#include "base/metrics.h"
#include "base/util.h"

#include <pthread.h>
#include <string.h>

/* Two products that share a slot cost each other a miss, never a wrong answer. */
enum { SLOTS = 1 << 20 };

struct floors {
    _Atomic uint64_t epoch;
    _Atomic uint64_t base; /* the floor of every product: older changes were not read one by one */
    _Atomic uint64_t revision;
    pthread_mutex_t mutex; /* orders the appliers, and guards the next two */
    uint64_t nonce;
    int64_t epoch_seen_at;
    _Atomic uint64_t lists[LIST_SLOTS];
    _Atomic uint64_t slots[SLOTS];
};

struct floors *floors_new(void) {
    struct floors *floors = g_new0(struct floors, 1);
    pthread_mutex_init(&floors->mutex, NULL);
    return floors;
}

void floors_free(struct floors *floors) {
    pthread_mutex_destroy(&floors->mutex);
    g_free(floors);
}

/* The epoch is stored last and loaded first, so a new epoch is never seen with the old one's floors. */
struct floor floors_get(const struct floors *floors, uint64_t hash) {
    uint64_t epoch = floors->epoch;
    uint64_t base = floors->base;
    uint64_t slot = floors->slots[hash % SLOTS];
    return (struct floor){epoch, MAX(base, slot)};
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

static void advance(struct floors *floors, struct position head, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++)
        atomic_raise(&floors->slots[hashes[i] % SLOTS], head.revision - count + 1 + i);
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

void floors_apply_tail(struct floors *floors, const struct changelog_tail *tail) {
    pthread_mutex_lock(&floors->mutex);
    if (tail->first.revision > floors->revision)
        atomic_raise(&floors->base, tail->first.revision);
    for (size_t word = 0; word < G_N_ELEMENTS(tail->lists); word++)
        for (uint64_t bits = tail->lists[word]; bits; bits &= bits - 1)
            atomic_raise(&floors->lists[word * 64 + (size_t)__builtin_ctzll(bits)], tail->head.revision);
    advance(floors, tail->head, (const uint64_t *)(void *)tail->hashes->data, tail->hashes->len);
    pthread_mutex_unlock(&floors->mutex);
}

bool floors_apply_commit(struct floors *floors, struct position head, const struct key *keys, size_t count) {
    g_autofree uint64_t *hashes = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        hashes[i] = keys[i].hash;
        atomic_raise(&floors->lists[list_slot(keys[i].text, keys[i].list_length)], head.revision);
    }
    pthread_mutex_lock(&floors->mutex);
    bool follows = head.epoch == floors->epoch && head.revision - count <= floors->revision;
    if (follows)
        advance(floors, head, hashes, count);
    pthread_mutex_unlock(&floors->mutex);
    return follows;
}
