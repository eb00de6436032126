#include "base/snapshot.h"

#include "base/util.h"

struct snapshot {
    atomic_uint references;
    GDestroyNotify clear;
    max_align_t value[];
};

void *snapshot_new(size_t size, GDestroyNotify clear) {
    struct snapshot *snapshot = g_malloc0(sizeof *snapshot + size);
    snapshot->references = 1;
    snapshot->clear = clear;
    return snapshot->value;
}

void snapshot_unref(const void *value) {
    struct snapshot *snapshot = value ? CONTAINER_OF(value, struct snapshot, value) : NULL;
    if (!snapshot || --snapshot->references > 0)
        return;
    if (snapshot->clear)
        snapshot->clear(snapshot->value);
    g_free(snapshot);
}

const void *snapshot_get(struct snapshot_slot *slot) {
    pthread_mutex_lock(&slot->mutex);
    const void *value = slot->current;
    CONTAINER_OF(value, struct snapshot, value)->references++;
    pthread_mutex_unlock(&slot->mutex);
    return value;
}

void snapshot_set(struct snapshot_slot *slot, const void *value) {
    pthread_mutex_lock(&slot->mutex);
    const void *old = atomic_exchange(&slot->current, value);
    pthread_mutex_unlock(&slot->mutex);
    snapshot_unref(old);
}
