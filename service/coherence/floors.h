/* What this instance has read of the change log. A product's floor is the lowest stamp that a cached copy of
 * it may have. Readers use only atomics. The heartbeat and the commits apply changes, under a mutex. */
#pragma once

#include "coherence/roster.h"
#include "memory/memory.h"
#include "mysql/changelog.h"

struct floors;

/* The changes are applied to `memory`, which also stores the floors. */
struct floors *floors_new(struct memory *memory);
void floors_free(struct floors *floors);

/* Complete only if the lease was found valid before the call. */
struct floor floors_get(const struct floors *floors, uint64_t hash);

/* The cursor: every change up to it is applied. Its epoch is 0 until the log has been read once. */
struct position floors_position(struct floors *floors);
uint64_t floors_revision(const struct floors *floors);

/* The list has no change after this revision, up to any position that was taken before the call. */
uint64_t floors_list_revision(const struct floors *floors, const char *list);

/* When this instance first saw `epoch`, or `otherwise` if that is not the current one. */
int64_t floors_epoch_seen_at(struct floors *floors, uint64_t epoch, int64_t otherwise);

/* `true_at` is a time at which no change was missing. */
void floors_apply_tail(struct floors *floors, const struct changelog_tail *tail, int64_t true_at);

/* Applies this instance's own commit (`struct logged_change`), which ended at `head`. False if others'
 * changes come first. */
bool floors_apply_commit(struct floors *floors, struct position head, const GArray *changes, int64_t true_at);

/* Lets memory serve the prices up to `revision`, as far as every live instance has applied them. The roster
 * must have been read after that revision was committed, or it may lack an instance that is behind. */
void floors_release(struct floors *floors, struct roster *roster, uint64_t revision);
