/* The second layer: what lets an instance judge any cached copy. These parts are shared by every thread. */
#pragma once

#include "coherence/floors.h"
#include "coherence/roster.h"
#include "coherence/trust.h"

enum { LEASE_MS = 2000, BEAT_MS = 500 };

struct coherence {
    uint64_t id; /* random for each start */
    struct floors *floors;
    struct roster *roster;
    struct trust *trust;
    struct beat *beat;

    _Atomic int64_t lease_ends_at;
    _Atomic int64_t log_read_at; /* the start of the last good beat */
    atomic_bool beat_failing;    /* no request should wait for it */
    atomic_bool redis_up, subscribed;
    _Atomic uint64_t
        highest_stamp; /* seen in Redis above the cursor; the next beat holds it against the head */
};

/* What a request captures first, before any floor. */
struct view {
    bool leased;
    uint64_t trust_generation;
};

static inline struct view coherence_view(const struct coherence *coherence, int64_t now) {
    bool leased = now < coherence->lease_ends_at;
    return (struct view){leased, leased ? 0 : trust_generation(coherence->trust)};
}
