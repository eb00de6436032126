#include "write/hold.h"

#include "base/clock.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { LONG_WAIT_MS = 250 };

void hold_init(struct hold *hold, struct steps *steps, size_t count) {
    *hold = (struct hold){.steps = steps,
                          .locks = g_new(struct step, count),
                          .count = count,
                          .reach = count,
                          .refused = count,
                          .token = random_id(),
                          .started_at = clock_ms(),
                          .witness = {.owner = hold}};
    for (size_t i = 0; i < count; i++)
        hold->locks[i] = (struct step){.kind = STEP_RELEASE, .token = hold->token, .owner = hold};
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const struct step *)left)->key.text, ((const struct step *)right)->key.text);
}

void hold_sort(struct hold *hold) {
    qsort(hold->locks, hold->count, sizeof *hold->locks, compare_keys);
}

void hold_clear(struct hold *hold) {
    g_free(hold->locks);
}

static void submit(struct hold *hold, struct step *step, enum step_kind kind,
                   void (*done)(struct step *step)) {
    hold->pending++;
    steps_submit(hold->steps, step, kind, done);
}

static bool is_held(const struct step *lock) {
    return lock->kind == STEP_WRITE && lock->result == STEP_GO;
}

static bool any_failed(const struct hold *hold) {
    for (size_t i = 0; i < hold->count; i++)
        if (hold->locks[i].result == STEP_FAILED)
            return true;
    return hold->witness.result == STEP_FAILED;
}

static void on_backed_off(struct step *step) {
    struct hold *hold = step->owner;
    if (--hold->pending == 0)
        hold->done(hold, any_failed(hold) ? HOLD_FAILED : HOLD_WAIT);
}

/* Waiting for a writer while holding only earlier keys cannot deadlock. Waiting for a loader needs no such
 * care, since a loader waits for nobody. Keeping the earlier keys gets a bulk write past busy products, but a
 * long wait means that the other writer is stuck, and then they are given up too. */
static void on_lock_answer(struct step *step) {
    struct hold *hold = step->owner;
    if (--hold->pending > 0)
        return;
    if (any_failed(hold)) {
        hold->done(hold, HOLD_FAILED);
        return;
    }
    size_t first = hold->first;
    size_t asked = hold->reach;
    size_t held = 0;
    size_t refused = first;
    for (; refused < asked && hold->locks[refused].result != STEP_WAIT_FOR_WRITER; refused++)
        held += is_held(&hold->locks[refused]);
    if (refused == asked)
        refused = hold->count;
    if (refused != hold->refused)
        hold->refused_at = clock_ms();
    hold->refused = refused;
    hold->first = refused < asked && clock_ms() - hold->refused_at >= LONG_WAIT_MS ? refused : 0;
    hold->reach = MIN(refused + 1, hold->count);
    for (size_t i = first; i < hold->first; i++)
        submit(hold, &hold->locks[i], STEP_RELEASE, on_backed_off);
    for (size_t i = hold->reach; i < asked; i++)
        submit(hold, &hold->locks[i], STEP_RELEASE, on_backed_off);
    if (held == asked - first && held < hold->count)
        hold_acquire(hold, hold->done);
    else if (hold->pending == 0)
        hold->done(hold, held == hold->count ? HOLD_DONE : HOLD_WAIT);
}

void hold_acquire(struct hold *hold, void (*done)(struct hold *hold, enum hold_result result)) {
    hold->done = done;
    int64_t waited_ms = clock_ms() - hold->started_at;
    for (struct step *lock = hold->locks + hold->first; lock < hold->locks + hold->reach; lock++) {
        lock->waited_ms = waited_ms;
        if (!is_held(lock))
            submit(hold, lock, STEP_WRITE, on_lock_answer);
    }
}

bool hold_awaits(const struct hold *hold, struct key key) {
    const struct step *lock =
        bsearch(&(struct step){.key = key}, hold->locks, hold->reach, sizeof *lock, compare_keys);
    return lock && lock >= hold->locks + hold->first && (hold->pending > 0 || !is_held(lock));
}

struct renewal {
    struct step step;
    char key_text[];
};

static void on_renewed(struct step *step) {
    g_free(step);
}

void hold_renew(const struct hold *hold) {
    for (const struct step *lock = hold->locks + hold->first; lock < hold->locks + hold->reach; lock++) {
        struct renewal *renewal = g_malloc(sizeof *renewal + lock->key.length + 1);
        renewal->step = (struct step){.key = key_copy_to(lock->key, renewal->key_text), .token = hold->token};
        steps_submit(hold->steps, &renewal->step, STEP_RENEW, on_renewed);
    }
}

static void on_let_go(struct step *step) {
    struct hold *hold = step->owner;
    if (--hold->pending == 0)
        hold->done(hold, any_failed(hold) ? HOLD_FAILED : HOLD_DONE);
}

void hold_release(struct hold *hold, void (*done)(struct hold *hold, enum hold_result result)) {
    hold->done = done;
    for (size_t i = 0; i < hold->count; i++)
        submit(hold, &hold->locks[i], STEP_RELEASE, on_let_go);
}

void hold_unlock(struct hold *hold, struct position head,
                 void (*done)(struct hold *hold, enum hold_result result)) {
    hold->done = done;
    hold->witness.position = head;
    submit(hold, &hold->witness, STEP_WITNESS, on_let_go);
    for (struct step *lock = hold->locks; lock < hold->locks + hold->count; lock++)
        if (lock->kind != STEP_UNLOCK || lock->result == STEP_FAILED)
            submit(hold, lock, STEP_UNLOCK, on_let_go);
}
