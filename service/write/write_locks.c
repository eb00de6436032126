#include "write/write_locks.h"

#include "base/clock.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { LONG_WAIT_MS = 250 };

void write_locks_init(struct write_locks *locks, struct steps *steps, size_t count) {
    *locks = (struct write_locks){.steps = steps,
                                  .items = g_new(struct step, count),
                                  .count = count,
                                  .reach = count,
                                  .refused = count,
                                  .token = random_id(),
                                  .started_at = clock_ms(),
                                  .witness = {.owner = locks}};
    for (size_t i = 0; i < count; i++)
        locks->items[i] = (struct step){.kind = STEP_RELEASE, .token = locks->token, .owner = locks};
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const struct step *)left)->key.text, ((const struct step *)right)->key.text);
}

void write_locks_sort(struct write_locks *locks) {
    qsort(locks->items, locks->count, sizeof *locks->items, compare_keys);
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

/* Waiting for a writer while holding only earlier keys cannot deadlock. Waiting for a loader needs no such
 * care, since a loader waits for nobody. Keeping the earlier keys gets a bulk write past busy products, but a
 * long wait means that the other writer is stuck, and then they are given up too. */
static void on_lock_answer(struct step *step) {
    struct write_locks *locks = step->owner;
    if (--locks->pending > 0)
        return;
    if (any_failed(locks)) {
        locks->done(locks, WRITE_LOCKS_FAILED);
        return;
    }
    size_t first = locks->first;
    size_t asked = locks->reach;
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
    locks->reach = MIN(refused + 1, locks->count);
    for (size_t i = first; i < locks->first; i++)
        submit(locks, &locks->items[i], STEP_RELEASE, on_backed_off);
    for (size_t i = locks->reach; i < asked; i++)
        submit(locks, &locks->items[i], STEP_RELEASE, on_backed_off);
    if (held == asked - first && held < locks->count)
        write_locks_acquire(locks, locks->done);
    else if (locks->pending == 0)
        locks->done(locks, held == locks->count ? WRITE_LOCKS_DONE : WRITE_LOCKS_WAIT);
}

void write_locks_acquire(struct write_locks *locks,
                         void (*done)(struct write_locks *locks, enum write_locks_result result)) {
    locks->done = done;
    int64_t waited_ms = clock_ms() - locks->started_at;
    for (struct step *lock = locks->items + locks->first; lock < locks->items + locks->reach; lock++) {
        lock->waited_ms = waited_ms;
        if (!is_held(lock))
            submit(locks, lock, STEP_WRITE, on_lock_answer);
    }
}

bool write_locks_awaits(const struct write_locks *locks, struct key key) {
    const struct step *lock =
        bsearch(&(struct step){.key = key}, locks->items, locks->reach, sizeof *lock, compare_keys);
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
    for (const struct step *lock = locks->items + locks->first; lock < locks->items + locks->reach; lock++) {
        struct renewal *renewal = g_malloc(sizeof *renewal + lock->key.length + 1);
        renewal->step =
            (struct step){.key = key_copy_to(lock->key, renewal->key_text), .token = locks->token};
        steps_submit(locks->steps, &renewal->step, STEP_RENEW, on_renewed);
    }
}

static void on_let_go(struct step *step) {
    struct write_locks *locks = step->owner;
    if (--locks->pending == 0)
        locks->done(locks, any_failed(locks) ? WRITE_LOCKS_FAILED : WRITE_LOCKS_DONE);
}

void write_locks_release(struct write_locks *locks,
                         void (*done)(struct write_locks *locks, enum write_locks_result result)) {
    locks->done = done;
    for (size_t i = 0; i < locks->count; i++)
        submit(locks, &locks->items[i], STEP_RELEASE, on_let_go);
}

void write_locks_unlock(struct write_locks *locks, struct position head,
                        void (*done)(struct write_locks *locks, enum write_locks_result result)) {
    locks->done = done;
    locks->witness.position = head;
    submit(locks, &locks->witness, STEP_WITNESS, on_let_go);
    for (struct step *lock = locks->items; lock < locks->items + locks->count; lock++)
        if (lock->kind != STEP_UNLOCK || lock->result == STEP_FAILED)
            submit(locks, lock, STEP_UNLOCK, on_let_go);
}
