/* Which Redis servers may be believed without a lease: those seen before the last good beat read the log.
 * Any other may have been rolled back past a delete that the floors know nothing of. Any thread; one mutex.
 */
#pragma once

#include "price/position.h"

#include <glib.h>
#include <stdbool.h>

/* What a probe of Redis found. */
struct redis_observation {
    GBytes *identities; /* uint64_t, one for each primary; NULL before the first probe */
    struct position witness;
};

struct redis_identity;

struct redis_identity *redis_identity_new(void);
void redis_identity_free(struct redis_identity *redis_identity);

/* Takes over the reference in `sighting`. */
void redis_identity_report(struct redis_identity *redis_identity, struct redis_observation observation);

/* The caller releases `identities`. */
struct redis_observation redis_identity_latest(struct redis_identity *redis_identity);

/* For a sighting from before a read of the log, once that is applied. */
void redis_identity_confirm(struct redis_identity *redis_identity, GBytes *identities);

/* A request captures this before its floor, and hands it to redis_identity_is_confirmed(). */
uint64_t redis_identity_generation(const struct redis_identity *redis_identity);
bool redis_identity_is_confirmed(struct redis_identity *redis_identity, uint64_t generation,
                                 uint64_t identity);
