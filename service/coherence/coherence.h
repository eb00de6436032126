/* What an instance needs to tell whether a cached price is current. Every thread shares it. */
#pragma once

#include "base/notice.h"
#include "base/snapshot.h"
#include "coherence/floors.h"
#include "coherence/redis_identity.h"
#include "coherence/roster.h"
#include "memory/memory.h"

enum {
    LEASE_MS = 2000,
    HEARTBEAT_MS = 500,
    CONFLICT_GRACE_MS = 3500, /* outlasts the lease and the prefix claim of an instance that has died */
};

struct coherence {
    uint64_t id; /* random for each start */
    struct floors *floors;
    struct memory *memory;
    struct roster *roster;
    struct redis_identity *redis_identity;
    struct heartbeat *heartbeat;
    struct snapshot_slot lists; /* replaced before the floors reach the revision of a change */

    _Atomic int64_t lease_ends_at;
    _Atomic int64_t log_read_at; /* the start of the last good heartbeat */
    int64_t fallback_ms;         /* how long after that it may go on serving from Redis without a lease */
    atomic_bool heartbeat_failing;
    _Atomic int64_t overdue_after;  /* `log_read_at` when a request gave up waiting for a heartbeat */
    _Atomic uint64_t highest_stamp; /* seen in Redis; the next heartbeat checks that the log has it */
    atomic_bool redis_up, subscribed, has_prefix;
    atomic_bool witness_failing; /* Redis cannot store the witness, so no write can finish there */
    atomic_bool writes_blocked;  /* the roster has a member that is ROSTER_BLOCKING_WRITES */
    atomic_bool older_instance;  /* likewise ROSTER_OLDER, so nothing may be stored that it would get wrong */
    struct notice mysql_problem; /* why a server that answers is not used */
    struct notice redis_problem;
    struct notice settings_conflict; /* why this instance has to stop */
};

/* True when no request should wait for MySQL. The next good heartbeat ends it. */
static inline bool coherence_mysql_is_down(const struct coherence *coherence) {
    return coherence->heartbeat_failing || coherence->overdue_after == coherence->log_read_at;
}

/* Stops this instance, as SIGTERM would, because its settings clash with those of others. */
G_GNUC_PRINTF(2, 3) void coherence_refuse_settings(struct coherence *coherence, const char *format, ...);

/* Which caches a request may use. It takes this before it reads any floor. */
struct view {
    bool leased;
    bool may_fall_back; /* on Redis's entries and its witness, without a lease */
    uint64_t redis_identity_generation;
};

static inline struct view coherence_view_without_lease(const struct coherence *coherence, int64_t now) {
    return (struct view){.may_fall_back = now < coherence->log_read_at + coherence->fallback_ms,
                         .redis_identity_generation = redis_identity_generation(coherence->redis_identity)};
}

static inline struct view coherence_view(const struct coherence *coherence, int64_t now) {
    return now < coherence->lease_ends_at ? (struct view){.leased = true}
                                          : coherence_view_without_lease(coherence, now);
}
