#include "outside/errands.h"

#include "base/random.h"
#include "base/util.h"

enum { MOST_UNDER_WAY = 32 };

struct errands {
    struct loop *core;
    struct steps *steps;
    struct gossip *gossip;
    pthread_mutex_t mutex; /* guards `under_way`, and each errand's `finished` */
    pthread_cond_t changed;
    size_t under_way;
};

struct errand {
    struct errands *errands;
    struct task task;
    enum step_kind kind;
    struct position head;
    GStringChunk *texts;
    bool finished;
    size_t count, pending;
    struct step steps[];
};

struct errands *errands_new(struct loop *core, struct steps *steps, struct gossip *gossip) {
    struct errands *errands = g_new(struct errands, 1);
    *errands = (struct errands){core, steps, gossip, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    return errands;
}

void errands_free(struct errands *errands) {
    pthread_mutex_lock(&errands->mutex);
    while (errands->under_way > 0)
        pthread_cond_wait(&errands->changed, &errands->mutex);
    pthread_mutex_unlock(&errands->mutex);
    g_free(errands);
}

static void discard(struct errand *errand) {
    g_string_chunk_free(errand->texts);
    g_free(errand);
}

static void on_step(struct step *step) {
    struct errand *errand = step->owner;
    struct errands *errands = errand->errands;
    if (--errand->pending > 0)
        return;
    pthread_mutex_lock(&errands->mutex);
    errands->under_way--;
    errand->finished = true;
    if (errand->kind != STEP_PEEK) /* Nobody waits for it. */
        discard(errand);
    pthread_cond_broadcast(&errands->changed);
    pthread_mutex_unlock(&errands->mutex);
}

static void run(struct task *task) {
    struct errand *errand = CONTAINER_OF(task, struct errand, task);
    if (errand->head.revision)
        gossip_announce(errand->errands->gossip, errand->head);
    for (size_t i = 0; i < errand->count; i++)
        steps_submit(errand->errands->steps, &errand->steps[i], errand->kind, on_step);
}

/* NULL if there is nothing to do, or no room. */
static struct errand *start(struct errands *errands, enum step_kind kind, struct position head,
                            const struct key *keys, size_t count) {
    pthread_mutex_lock(&errands->mutex);
    bool admitted = count > 0 && errands->under_way < MOST_UNDER_WAY;
    errands->under_way += admitted;
    pthread_mutex_unlock(&errands->mutex);
    if (!admitted)
        return NULL;
    struct errand *errand = g_malloc(sizeof *errand + count * sizeof(struct step));
    *errand = (struct errand){.errands = errands,
                              .kind = kind,
                              .head = head,
                              .texts = g_string_chunk_new(1024),
                              .count = count,
                              .pending = count};
    uint64_t token = random_id(); /* It holds no lock, so unlocking only deletes and fences the loaders. */
    for (size_t i = 0; i < count; i++)
        errand->steps[i] =
            (struct step){.key = key_copy(keys[i], errand->texts), .token = token, .owner = errand};
    loop_post(errands->core, &errand->task, run);
    return errand;
}

void errands_forget(struct errands *errands, struct position head, const struct key *keys, size_t count) {
    start(errands, STEP_UNLOCK, head, keys, count);
}

void errands_peek(struct errands *errands, const struct key *keys, size_t count, struct entry **entries) {
    struct errand *errand = start(errands, STEP_PEEK, (struct position){0}, keys, count);
    pthread_mutex_lock(&errands->mutex);
    while (errand && !errand->finished)
        pthread_cond_wait(&errands->changed, &errands->mutex);
    pthread_mutex_unlock(&errands->mutex);
    for (size_t i = 0; i < count; i++)
        entries[i] = errand ? errand->steps[i].entry : NULL;
    g_clear_pointer(&errand, discard);
}
