#include "coherence/trust.h"

#include <pthread.h>
#include <stdatomic.h>

struct trust {
    pthread_mutex_t mutex;
    struct sighting latest;
    GBytes *confirmed;
    _Atomic uint64_t generation; /* rises whenever `confirmed` changes */
};

struct trust *trust_new(void) {
    struct trust *trust = g_new0(struct trust, 1);
    pthread_mutex_init(&trust->mutex, NULL);
    trust->confirmed = g_bytes_new(NULL, 0);
    return trust;
}

void trust_free(struct trust *trust) {
    pthread_mutex_destroy(&trust->mutex);
    g_bytes_unref(trust->latest.identities);
    g_bytes_unref(trust->confirmed);
    g_free(trust);
}

/* A copy rather than a reference, so that no two threads share a count outside the mutex. */
static GBytes *copy(GBytes *bytes) {
    return bytes ? g_bytes_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

void trust_report(struct trust *trust, struct sighting sighting) {
    pthread_mutex_lock(&trust->mutex);
    g_bytes_unref(trust->latest.identities);
    trust->latest = sighting;
    pthread_mutex_unlock(&trust->mutex);
}

struct sighting trust_latest(struct trust *trust) {
    pthread_mutex_lock(&trust->mutex);
    struct sighting sighting = {copy(trust->latest.identities), trust->latest.witness};
    pthread_mutex_unlock(&trust->mutex);
    return sighting;
}

void trust_confirm(struct trust *trust, GBytes *identities) {
    pthread_mutex_lock(&trust->mutex);
    if (identities && !g_bytes_equal(identities, trust->confirmed)) {
        g_bytes_unref(trust->confirmed);
        trust->confirmed = copy(identities);
        trust->generation++;
    }
    pthread_mutex_unlock(&trust->mutex);
}

uint64_t trust_generation(const struct trust *trust) {
    return trust->generation;
}

bool trust_covers(struct trust *trust, uint64_t generation, uint64_t identity) {
    bool listed = false;
    pthread_mutex_lock(&trust->mutex);
    size_t size;
    const uint64_t *identities = g_bytes_get_data(trust->confirmed, &size);
    for (size_t i = 0; i < size / sizeof *identities; i++)
        listed |= identities[i] == identity;
    bool covered = listed && identity != 0 && generation == trust->generation;
    pthread_mutex_unlock(&trust->mutex);
    return covered;
}
