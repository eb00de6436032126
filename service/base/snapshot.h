/* A value that never changes, and is replaced as a whole. Any thread may hold a reference to one. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

/* Zeroed, with one reference. `clear`, which may be NULL, runs before it is freed. */
void *snapshot_new(size_t size, GDestroyNotify clear);

/* Takes NULL too. */
void snapshot_unref(const void *value);

/* Holds the current value. Start from all zeros. */
struct snapshot_slot {
    pthread_mutex_t mutex;
    const void *_Atomic current; /* without a reference of one's own, it may only be compared */
};

/* A new reference to the current value. */
const void *snapshot_get(struct snapshot_slot *slot);

/* Takes over the reference to `value`, which may be NULL. */
void snapshot_set(struct snapshot_slot *slot, const void *value);
