#include "coherence/redis_identity.h"

#include <pthread.h>
#include <stdatomic.h>

struct redis_identity {
    pthread_mutex_t mutex;
    struct redis_observation latest;
    GBytes *confirmed;
    _Atomic uint64_t confirmed_mark;
    _Atomic uint64_t generation; /* rises whenever `confirmed` changes */
};

struct redis_identity *redis_identity_new(void) {
    struct redis_identity *redis_identity = g_new0(struct redis_identity, 1);
    pthread_mutex_init(&redis_identity->mutex, NULL);
    redis_identity->confirmed = g_bytes_new(NULL, 0);
    return redis_identity;
}

void redis_identity_free(struct redis_identity *redis_identity) {
    pthread_mutex_destroy(&redis_identity->mutex);
    g_bytes_unref(redis_identity->latest.identities);
    g_bytes_unref(redis_identity->confirmed);
    g_free(redis_identity);
}

/* A copy rather than a reference, so that no two threads share a count outside the mutex. */
static GBytes *copy(GBytes *bytes) {
    return bytes ? g_bytes_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

void redis_identity_report(struct redis_identity *redis_identity, struct redis_observation observation) {
    pthread_mutex_lock(&redis_identity->mutex);
    g_bytes_unref(redis_identity->latest.identities);
    redis_identity->latest = observation;
    pthread_mutex_unlock(&redis_identity->mutex);
}

struct redis_observation redis_identity_latest(struct redis_identity *redis_identity) {
    pthread_mutex_lock(&redis_identity->mutex);
    struct redis_observation observation = redis_identity->latest;
    observation.identities = copy(observation.identities);
    pthread_mutex_unlock(&redis_identity->mutex);
    return observation;
}

void redis_identity_confirm(struct redis_identity *redis_identity, struct redis_observation observation) {
    GBytes *identities = observation.identities;
    redis_identity->confirmed_mark = observation.mark;
    pthread_mutex_lock(&redis_identity->mutex);
    if (identities && !g_bytes_equal(identities, redis_identity->confirmed)) {
        g_bytes_unref(redis_identity->confirmed);
        redis_identity->confirmed = copy(identities);
        redis_identity->generation++;
    }
    pthread_mutex_unlock(&redis_identity->mutex);
}

uint64_t redis_identity_confirmed_mark(const struct redis_identity *redis_identity) {
    return redis_identity->confirmed_mark;
}

uint64_t redis_identity_generation(const struct redis_identity *redis_identity) {
    return redis_identity->generation;
}

bool redis_identity_is_confirmed(struct redis_identity *redis_identity, uint64_t generation,
                                 uint64_t identity) {
    bool listed = false;
    pthread_mutex_lock(&redis_identity->mutex);
    size_t size;
    const uint64_t *identities = g_bytes_get_data(redis_identity->confirmed, &size);
    for (size_t i = 0; i < size / sizeof *identities; i++)
        listed |= identities[i] == identity;
    bool covered = listed && identity != 0 && generation == redis_identity->generation;
    pthread_mutex_unlock(&redis_identity->mutex);
    return covered;
}
