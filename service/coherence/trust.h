/* Which Redis servers may be believed without a lease: those seen before the last good beat read the log.
 * Any other may have been rolled back past a delete that the floors know nothing of. Any thread; one mutex.
 */
#pragma once

#include "price/position.h"

#include <glib.h>
#include <stdbool.h>

/* What a probe of Redis found. */
struct sighting {
    GBytes *identities; /* uint64_t, one for each primary; NULL before the first probe */
    struct position witness;
};

struct trust;

struct trust *trust_new(void);
void trust_free(struct trust *trust);

/* Takes over the reference in `sighting`. */
void trust_report(struct trust *trust, struct sighting sighting);

/* The caller releases `identities`. */
struct sighting trust_latest(struct trust *trust);

/* For a sighting from before a read of the log, once that is applied. */
void trust_confirm(struct trust *trust, GBytes *identities);

/* A request captures this before its floor, and hands it to trust_covers(). */
uint64_t trust_generation(const struct trust *trust);
bool trust_covers(struct trust *trust, uint64_t generation, uint64_t identity);
