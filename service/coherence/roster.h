/* The instances that may be answering from memory, and how far each has got. Any thread; one mutex. */
#pragma once

#include "mysql/instances.h"
#include "price/position.h"

struct roster;

struct roster *roster_new(void);
void roster_free(struct roster *roster);

/* Takes in a read of the table (`struct instance`) that began after `started_at_us`. */
void roster_observe(struct roster *roster, const GArray *instances, int64_t started_at_us);

void roster_acknowledge(struct roster *roster, uint64_t id, uint64_t epoch, uint64_t applied);

/* The time until which some instance may still serve what `change` replaced; 0 once all have applied it.
 * The table must have been observed after the commit, which was over by `committed_at`. */
int64_t roster_doubt_ends_at(struct roster *roster, struct position change, int64_t committed_at);

/* Copies of the members (`struct instance`); with `only_expired`, of those whose beat has stood still for
 * longer than their lease. The caller frees the array. */
GArray *roster_list(struct roster *roster, bool only_expired);
