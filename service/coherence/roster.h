/* The instances that may be answering from memory, and how far each has got. Any thread; one mutex. */
#pragma once

#include "mysql/instances.h"
#include "price/position.h"

struct roster;

struct roster *roster_new(const struct instance *self);
void roster_free(struct roster *roster);

/* The Redis servers that this instance reaches now, as in its row; 0 if they give no identity. */
void roster_set_redis_servers(struct roster *roster, uint64_t fingerprint);
uint64_t roster_redis_servers(struct roster *roster);

/* Takes in a read of the table (`struct instance`) that began after `started_at_us`. */
void roster_observe(struct roster *roster, const GArray *instances, int64_t started_at_us);

/* When the latest of those reads began. */
int64_t roster_read_at(struct roster *roster);

/* The last revision that was committed without a lock in Redis, as of those reads. */
uint64_t roster_unlocked_head(struct roster *roster);

void roster_acknowledge(struct roster *roster, uint64_t id, uint64_t epoch, uint64_t applied);

#define ROSTER_NEVER INT64_MAX

/* The time until which some instance may still serve what `change` replaced; 0 once all have applied it.
 * ROSTER_NEVER while one that uses another Redis has not: without a lease, it would go on serving from there.
 * The table must have been observed after the commit, which was over by `committed_at`. */
int64_t roster_stale_until(struct roster *roster, struct position change, int64_t committed_at);

enum roster_filter {
    ROSTER_ANY,
    ROSTER_LIVE,
    ROSTER_POLLING, /* live, but its writes are not announced */
    ROSTER_EXPIRED, /* it has sent no heartbeat for longer than its lease, but its row does not say so */
    ROSTER_LAPSED,  /* its row says so */
    ROSTER_OLDER,   /* it does not understand STORED_FORMAT */
    ROSTER_BLOCKING_WRITES, /* lapsed, and it uses another Redis */
    ROSTER_NEEDING_REDIS, /* another instance that is lapsed or older, so a write needs its delete in Redis */
    ROSTER_GONE, /* lapsed, and this instance has taken its address, or has watched its `fallback_ms` pass */
};

bool roster_has(struct roster *roster, enum roster_filter filter);
bool roster_has_applied(struct roster *roster, enum roster_filter filter, struct position change);

/* Copies of the members (`struct instance`). The caller frees the array. */
GArray *roster_list(struct roster *roster, enum roster_filter filter);

/* Release 0.1.0 deletes the rows of instances that have lost their lease, although they go on serving from
 * Redis. So an instance may be unlisted for a while after one of that release was seen, or after one without
 * a row was heard. This counts those signs. */
uint64_t roster_signs_of_unlisted(struct roster *roster);

/* What MySQL says, once it has been told of that many signs. */
void roster_set_unlisted(struct roster *roster, bool may_serve, uint64_t signs);
bool roster_may_have_unlisted(struct roster *roster);

/* Whether some instance could miss a write that does not reach Redis. */
bool roster_needs_redis(struct roster *roster);

/* The longest history that any instance is set to keep; 0 for all of it. */
int64_t roster_history_days(struct roster *roster);
