#include "coherence/redis_calls.h"

#include "base/random.h"
#include "base/util.h"

enum { MOST_UNDER_WAY = 32 };

struct redis_calls {
    struct loop *core;
    struct steps *steps;
    struct pubsub *pubsub;
    pthread_mutex_t mutex; /* guards `under_way`, and each call's `finished` */
    pthread_cond_t changed;
    size_t under_way;
};

struct redis_call {
    struct redis_calls *redis_calls;
    struct task task;
    enum step_kind kind;
    struct position head;
    GStringChunk *texts;
    bool finished;
    size_t count, pending;
    struct step steps[];
};

struct redis_calls *redis_calls_new(struct loop *core, struct steps *steps, struct pubsub *pubsub) {
    struct redis_calls *redis_calls = g_new(struct redis_calls, 1);
    *redis_calls =
        (struct redis_calls){core, steps, pubsub, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    return redis_calls;
}

void redis_calls_free(struct redis_calls *redis_calls) {
    pthread_mutex_lock(&redis_calls->mutex);
    while (redis_calls->under_way > 0)
        pthread_cond_wait(&redis_calls->changed, &redis_calls->mutex);
    pthread_mutex_unlock(&redis_calls->mutex);
    g_free(redis_calls);
}

static void discard(struct redis_call *call) {
    g_string_chunk_free(call->texts);
    g_free(call);
}

static void on_step(struct step *step) {
    struct redis_call *call = step->owner;
    struct redis_calls *redis_calls = call->redis_calls;
    if (--call->pending > 0)
        return;
    pthread_mutex_lock(&redis_calls->mutex);
    redis_calls->under_way--;
    call->finished = true;
    if (call->kind != STEP_PEEK) /* Nobody waits for it. */
        discard(call);
    pthread_cond_broadcast(&redis_calls->changed);
    pthread_mutex_unlock(&redis_calls->mutex);
}

static void run(struct task *task) {
    struct redis_call *call = CONTAINER_OF(task, struct redis_call, task);
    if (call->head.revision)
        pubsub_announce(call->redis_calls->pubsub, call->head);
    for (size_t i = 0; i < call->count; i++)
        steps_submit(call->redis_calls->steps, &call->steps[i], call->kind, on_step);
}

/* NULL if there is nothing to do, or no room. */
static struct redis_call *start(struct redis_calls *redis_calls, enum step_kind kind, struct position head,
                                const struct key *keys, size_t count) {
    pthread_mutex_lock(&redis_calls->mutex);
    bool admitted = count > 0 && redis_calls->under_way < MOST_UNDER_WAY;
    redis_calls->under_way += admitted;
    pthread_mutex_unlock(&redis_calls->mutex);
    if (!admitted)
        return NULL;
    struct redis_call *call = g_malloc(sizeof *call + count * sizeof(struct step));
    *call = (struct redis_call){.redis_calls = redis_calls,
                                .kind = kind,
                                .head = head,
                                .texts = g_string_chunk_new(1024),
                                .count = count,
                                .pending = count};
    uint64_t token = random_id(); /* No lock has this token, so STEP_UNLOCK only deletes the entry and voids
                                     any fill under way. */
    for (size_t i = 0; i < count; i++)
        call->steps[i] = (struct step){.key = key_copy(keys[i], call->texts), .token = token, .owner = call};
    loop_post(redis_calls->core, &call->task, run);
    return call;
}

void redis_calls_delete(struct redis_calls *redis_calls, struct position head, const struct key *keys,
                        size_t count) {
    start(redis_calls, STEP_UNLOCK, head, keys, count);
}

void redis_calls_peek(struct redis_calls *redis_calls, const struct key *keys, size_t count,
                      struct entry **entries) {
    struct redis_call *call = start(redis_calls, STEP_PEEK, (struct position){0}, keys, count);
    pthread_mutex_lock(&redis_calls->mutex);
    while (call && !call->finished)
        pthread_cond_wait(&redis_calls->changed, &redis_calls->mutex);
    pthread_mutex_unlock(&redis_calls->mutex);
    for (size_t i = 0; i < count; i++)
        entries[i] = call ? call->steps[i].entry : NULL;
    g_clear_pointer(&call, discard);
}
