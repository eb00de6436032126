/* The Redis locks of a write's products. On the core loop. One call at a time, each of which ends with
 * `done`, never from within the call. */
#pragma once

#include "price/edit.h"
#include "redis/steps.h"

enum write_locks_result {
    WRITE_LOCKS_DONE,
    WRITE_LOCKS_WAIT,   /* somebody else has a lock: call write_locks_acquire() again */
    WRITE_LOCKS_FAILED, /* Redis did not confirm it */
};

struct write_locks;
typedef void write_locks_fn(struct write_locks *locks, enum write_locks_result result);

struct write_locks {
    struct steps *steps;
    struct step *items; /* in key order */
    size_t count;
    size_t first, end;  /* the locks outside this range are not asked for until those in it are held */
    size_t refused;     /* the first lock that another writer has, or `count` */
    int64_t refused_at; /* since when */
    size_t pending;
    uint64_t token;
    int64_t started_at;
    struct step witness;
    write_locks_fn *done;
};

/* No product twice. The keys are borrowed from `edits`. */
void write_locks_init(struct write_locks *locks, struct steps *steps, const struct edit *edits, size_t count);
void write_locks_clear(struct write_locks *locks);

/* Takes the write locks, which deletes the entries. */
void write_locks_acquire(struct write_locks *locks, write_locks_fn *done);

bool write_locks_awaits(const struct write_locks *locks, struct key key);

/* Keeps the locks from running out. It may overlap the other calls, and reports nothing. */
void write_locks_renew(const struct write_locks *locks);

/* For a write that has changed nothing. It may call write_locks_acquire() again. */
void write_locks_release(struct write_locks *locks, write_locks_fn *done);

/* Deletes the entries again, drops any read tokens, unlocks, and stores `head` as Redis's witness. May be
 * repeated.
 */
void write_locks_unlock(struct write_locks *locks, struct position head, write_locks_fn *done);

/* For a change of a list: has write_locks_unlock() note it in the witness too. */
void write_locks_note_list(struct write_locks *locks, uint64_t revision);

/* Likewise for the last commit that had no lock; 0 for none. */
void write_locks_note_unlocked(struct write_locks *locks, uint64_t revision);
