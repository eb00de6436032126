#include "write/write_locks.h"

#include "base/clock.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { LONG_WAIT_MS = 250 };

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const struct step *)left)->key.text, ((const struct step *)right)->key.text);
}

void write_locks_init(struct write_locks *locks, struct steps *steps, const struct edit *edits,
                      size_t count) {
    *locks = (struct write_locks){.steps = steps,
                                  .items = g_new(struct step, count),
                                  .count = count,
                                  .end = count,
                                  .refused = count,
                                  .token = random_id(),
                                  .started_at = clock_ms(),
                                  .witness = {.owner = locks}};
    for (size_t i = 0; i < count; i++)
        locks->items[i] =
            (struct step){.kind = STEP_RELEASE, .key = edits[i].key, .token = locks->token, .owner = locks};
    qsort(locks->items, count, sizeof *locks->items, compare_keys);
}

void write_locks_clear(struct write_locks *locks) {
    g_free(locks->items);
}

static void submit(struct write_locks *locks, struct step *step, enum step_kind kind,
                   void (*done)(struct step *step)) {
    locks->pending++;
    steps_submit(locks->steps, step, kind, done);
}

static bool is_held(const struct step *lock) {
    return lock->kind == STEP_WRITE && lock->result == STEP_GO;
}

static bool any_failed(const struct write_locks *locks) {
    for (size_t i = 0; i < locks->count; i++)
        if (locks->items[i].result == STEP_FAILED)
            return true;
    return locks->witness.result == STEP_FAILED;
}

static void on_backed_off(struct step *step) {
    struct write_locks *locks = step->owner;
    if (--locks->pending == 0)
        locks->done(locks, any_failed(locks) ? WRITE_LOCKS_FAILED : WRITE_LOCKS_WAIT);
}

/* Two bulk writes could each wait for a lock that the other has. So a write that is refused a key by another
 * writer releases its later keys, and waits with only earlier ones, which cannot deadlock. Keeping those gets
 * it through busy products, but after a long wait the other writer is probably stuck, and they are released
 * too. Waiting for a loader needs no such care, since a loader waits for nobody. */
static void on_lock_answer(struct step *step) {
    struct write_locks *locks = step->owner;
    if (--locks->pending > 0)
        return;
    if (any_failed(locks)) {
        locks->done(locks, WRITE_LOCKS_FAILED);
        return;
    }
    size_t first = locks->first;
    size_t asked = locks->end;
    size_t held = 0;
    size_t refused = first;
    for (; refused < asked && locks->items[refused].result != STEP_WAIT_FOR_WRITER; refused++)
        held += is_held(&locks->items[refused]);
    if (refused == asked)
        refused = locks->count;
    if (refused != locks->refused)
        locks->refused_at = clock_ms();
    locks->refused = refused;
    locks->first = refused < asked && clock_ms() - locks->refused_at >= LONG_WAIT_MS ? refused : 0;
    locks->end = MIN(refused + 1, locks->count);
    for (size_t i = first; i < locks->first; i++)
        submit(locks, &locks->items[i], STEP_RELEASE, on_backed_off);
    for (size_t i = locks->end; i < asked; i++)
        submit(locks, &locks->items[i], STEP_RELEASE, on_backed_off);
    if (held == asked - first && held < locks->count)
        write_locks_acquire(locks, locks->done);
    else if (locks->pending == 0)
        locks->done(locks, held == locks->count ? WRITE_LOCKS_DONE : WRITE_LOCKS_WAIT);
}

void write_locks_acquire(struct write_locks *locks, write_locks_fn *done) {
    locks->done = done;
    int64_t waited_ms = clock_ms() - locks->started_at;
    for (struct step *lock = locks->items + locks->first; lock < locks->items + locks->end; lock++) {
        lock->waited_ms = waited_ms;
        if (!is_held(lock))
            submit(locks, lock, STEP_WRITE, on_lock_answer);
    }
}

bool write_locks_awaits(const struct write_locks *locks, struct key key) {
    const struct step *lock =
        bsearch(&(struct step){.key = key}, locks->items, locks->end, sizeof *lock, compare_keys);
    return lock && lock >= locks->items + locks->first && (locks->pending > 0 || !is_held(lock));
}

struct renewal {
    struct step step;
    char key_text[];
};

static void on_renewed(struct step *step) {
    g_free(step);
}

void write_locks_renew(const struct write_locks *locks) {
    for (const struct step *lock = locks->items + locks->first; lock < locks->items + locks->end; lock++) {
        struct renewal *renewal = g_malloc(sizeof *renewal + lock->key.length + 1);
        renewal->step =
            (struct step){.key = key_copy_to(lock->key, renewal->key_text), .token = locks->token};
        steps_submit(locks->steps, &renewal->step, STEP_RENEW, on_renewed);
    }
}

static void on_released(struct step *step) {
    struct write_locks *locks = step->owner;
    if (--locks->pending == 0)
        locks->done(locks, any_failed(locks) ? WRITE_LOCKS_FAILED : WRITE_LOCKS_DONE);
}

void write_locks_release(struct write_locks *locks, write_locks_fn *done) {
    locks->done = done;
    for (size_t i = 0; i < locks->count; i++)
        submit(locks, &locks->items[i], STEP_RELEASE, on_released);
}

void write_locks_unlock(struct write_locks *locks, struct position head, write_locks_fn *done) {
    locks->done = done;
    locks->witness.position = head;
    submit(locks, &locks->witness, STEP_WITNESS, on_released);
    for (struct step *lock = locks->items; lock < locks->items + locks->count; lock++)
        if (lock->kind != STEP_UNLOCK || lock->result == STEP_FAILED)
            submit(locks, lock, STEP_UNLOCK, on_released);
}

void write_locks_note_list(struct write_locks *locks, uint64_t revision) {
    locks->witness.key = locks->items[0].key;
    locks->witness.list_revision = revision;
}

void write_locks_note_unlocked(struct write_locks *locks, uint64_t revision) {
    locks->witness.unlocked_head = revision;
}
