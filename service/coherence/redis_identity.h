/* Which Redis servers may be trusted without a lease: those seen before the last good heartbeat read the log.
 * Any other may be an old copy that still has an entry which a write deleted, and the floors may not know of
 * that write. Any thread; one mutex. */
#pragma once

#include "price/position.h"

#include <glib.h>
#include <stdbool.h>

/* What a probe of Redis found. */
struct redis_observation {
    GBytes *identities; /* uint64_t, one for each primary; NULL before the first probe */
    struct position witness;
    uint64_t mark; /* the witness's, which a flush changes */
};

struct redis_identity;

struct redis_identity *redis_identity_new(void);
void redis_identity_free(struct redis_identity *redis_identity);

/* Takes over the reference in `observation`. */
void redis_identity_report(struct redis_identity *redis_identity, struct redis_observation observation);

/* The caller releases `identities`. */
struct redis_observation redis_identity_latest(struct redis_identity *redis_identity);

/* Trusts the servers that were observed before a read of the log, once that read is applied. */
void redis_identity_confirm(struct redis_identity *redis_identity, struct redis_observation observation);

/* The mark of that observation; 0 before the first. */
uint64_t redis_identity_confirmed_mark(const struct redis_identity *redis_identity);

/* A request captures this before its floor, and hands it to redis_identity_is_confirmed(). */
uint64_t redis_identity_generation(const struct redis_identity *redis_identity);
bool redis_identity_is_confirmed(struct redis_identity *redis_identity, uint64_t generation,
                                 uint64_t identity);
