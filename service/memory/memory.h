/* The memory tier: copies of prices within a fixed budget, which every thread shares, and the floors.
 *
 * It is exact. Applying a change raises the product's floor and voids or replaces its record, under the lock
 * under which a copy is let in only if it passes the floor. So a record that is not void lacks no change that
 * has been applied, and a hit needs no floor. Times are clock_ms(). */
#pragma once

#include "price/entry.h"

struct memory;

/* A budget of 0 holds nothing. With `takes_changes`, a change leaves its new price here. */
struct memory *memory_new(size_t budget_bytes, bool takes_changes);
void memory_free(struct memory *memory);

/* Reading. Each entry that is returned is the caller's own, and its stamp is only its version. */

/* A price that came by a change or a preload is held back until memory_release() has reached its version,
 * since another instance may still be serving the one before it. */
enum held_prices { MEMORY_RELEASED, MEMORY_HELD_TOO };

/* The current copy, or NULL. While the tier holds every price, a product that it lacks gets a null marker.
 * Unless `due` is NULL, it is set when the caller is to refresh the price, once a second at most for a
 * record. Only that, and a record's first hit, write anything. `room` may be NULL. */
struct entry *memory_get(struct memory *memory, struct key key, enum held_prices held, int64_t now, bool *due,
                         struct entry_room *room);

/* Makes memory_get() of many keys faster. Call it for all with `step` 0, and then for all with 1. */
void memory_prefetch(const struct memory *memory, uint64_t hash, int step);

#define MEMORY_CURRENT INT64_MAX

/* Any copy, and when it was last known to be true, or MEMORY_CURRENT. Not counted as a use. */
struct entry *memory_peek(struct memory *memory, struct key key, int64_t *true_at);

/* Appends the keys of up to `most` records that have been hit, from a random place on, as new texts. */
void memory_sample(struct memory *memory, size_t most, GPtrArray *names);

/* The lowest stamp that a copy from elsewhere may have. Products can share a floor. */
struct floor memory_floor(const struct memory *memory, uint64_t hash);

/* Storing. */

/* For a copy that came through Redis or its lock. Others may be evicted for it. */
void memory_put(struct memory *memory, const struct entry *entry, int64_t refresh_at);

enum preload_result { PRELOAD_DONE, PRELOAD_NO_ROOM, PRELOAD_TOO_OLD };

/* For a price that nobody has asked for, read at `stamp` or later. It is held, and evicts nothing. A deleted
 * price takes no room, and neither does a damaged one, which is NULL. */
enum preload_result memory_preload(struct memory *memory, struct key key, const struct price *price,
                                   struct floor stamp);

/* Every stored price has been preloaded since memory_restarts() gave `restarts`. */
void memory_end_preload(struct memory *memory, uint64_t restarts);

/* Has the next hit ask for a refresh, because Redis may have lost the entry. */
void memory_mark_due(struct memory *memory, struct key key);
void memory_mark_all_due(struct memory *memory);

void memory_drop(struct memory *memory, struct key key);

/* Following the change log: one thread at a time, in the log's order. `true_at` is a time at which the tier
 * lacked no change. */

void memory_apply(struct memory *memory, const struct logged_change *change, int64_t true_at);

/* For a new epoch or a gap in the log: raises the floors by `hashes`, which are those of the changes after
 * `start`, raises all to `start`, and voids every record. */
void memory_restart(struct memory *memory, struct floor start, const uint64_t *hashes, size_t count,
                    int64_t true_at);

/* How many of those have been completed. */
uint64_t memory_restarts(const struct memory *memory);

/* Any thread. Every live instance has applied this revision. */
void memory_release(struct memory *memory, uint64_t revision);
