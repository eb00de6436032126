/* The memory tier: entries within a fixed budget, shared by every thread, in shards with a mutex each.
 * A write does not remove an entry: the floor that the next reader passes in turns it down. Eviction is
 * S3-FIFO, so a scan spares the hot entries. Times are clock_ms(). */
#pragma once

#include "price/entry.h"

enum { MEMORY_SHARDS = 64 };

struct memory;

/* A budget of 0 holds nothing. */
struct memory *memory_new(size_t budget_bytes);
void memory_free(struct memory *memory);

/* A reference to the entry if it passes `floor`. Sets `*due` when it is time to refresh it, once a second at
 * most. */
struct entry *memory_get(struct memory *memory, struct key key, struct floor floor, int64_t now, bool *due);

/* A reference to the entry whatever its stamp, and when it was last known to be true. Not counted as a use.
 */
struct entry *memory_peek(struct memory *memory, struct key key, int64_t *true_at);

/* Takes a reference, unless it holds a later entry of the same epoch. */
void memory_put(struct memory *memory, struct entry *entry, int64_t now, int64_t refresh_at);

/* Takes over a new entry, and keeps it only in the place of an earlier one of its product. This is for logged
 * boundaries, which would otherwise turn a whole list into misses at one instant. */
void memory_renew(struct memory *memory, struct entry *entry);

/* Has the next hit ask for a refresh. */
void memory_mark_due(struct memory *memory, struct key key);

void memory_drop(struct memory *memory, struct key key);

/* Appends references to one shard's entries that have been hit since `since`. */
void memory_list_hot(struct memory *memory, unsigned index, int64_t since, GPtrArray *entries);
