#include "mysql/client/pool.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/util.h"

#include <mysql.h>

enum {
    ADMITTED_WAIT_MS = 1000,
    EXPIRED_WAIT_MS = 2500,
    KEEP_ALIVE_MS = 1000,
    FIRST_SESSION_RETRY_MS = 50,
    SPARE_SESSION_RETRY_MS = 1000, /* so that every pool has one session before any has two */
};

struct db_pool {
    struct db_server *server;
    struct db_pool_options options;
    pthread_t *threads;
    GQueue this_turn; /* calls that the loop has sent, and `flush` will queue together */
    struct event *flush;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t has_work;
    GQueue calls;
    size_t weight;
    int64_t group_us;                     /* a moving average */
    unsigned busy, connected, connecting; /* threads */
    bool head_is_timed;                   /* an idle thread will step in after `spare_after_ms` */
    int64_t spares_allowed_at;            /* 0 until db_pool_open_spares() */
    bool stopping;
};

static bool head_waited(struct db_pool *pool, int64_t now, int64_t limit_ms) {
    const struct db_call *head = g_queue_peek_head(&pool->calls);
    return head && now - head->queued_at > limit_ms;
}

/* A thread without a session leaves the work to the others, so it must not be the only one to hear of it. */
static void wake_a_thread(struct db_pool *pool, bool all_connected) {
    if (all_connected)
        pthread_cond_signal(&pool->has_work);
    else
        pthread_cond_broadcast(&pool->has_work);
}

/* Returns false if the calls have waited too long to be worth running. That holds for all of them or none. */
static bool take_group(struct db_pool *pool, GPtrArray *group) {
    int64_t now = clock_ms();
    bool expired = head_waited(pool, now, EXPIRED_WAIT_MS);
    size_t weight = 0;
    const struct db_call *next;
    struct db_call *call;
    do {
        g_ptr_array_add(group, call = queue_pop(&pool->calls));
        weight += call->weight;
        next = g_queue_peek_head(&pool->calls);
    } while (next && call->run_group && next->run_group == call->run_group &&
             weight + next->weight <= pool->options.group_weight &&
             head_waited(pool, now, EXPIRED_WAIT_MS) == expired);
    pool->weight -= weight;
    metric_set(pool->options.depth, (int64_t)pool->weight);
    if (next)
        wake_a_thread(pool, pool->connected == pool->options.threads);
    return !expired;
}

static void on_returned(struct task *task) {
    struct db_call *call = CONTAINER_OF(task, struct db_call, task);
    call->done(call);
}

static void return_calls(struct db_call *const *calls, size_t count, enum db_call_result result) {
    struct loop *origin = calls[0]->origin;
    metric_add(METRIC_SHED, result == DB_CALL_OVERLOADED && calls[0]->run);
    GQueue tasks = G_QUEUE_INIT;
    for (size_t i = 0; i < count; i++) {
        calls[i]->result = result;
        calls[i]->task.run = on_returned;
        queue_push(&tasks, &calls[i]->task.link, &calls[i]->task);
    }
    loop_post_all(origin, &tasks);
}

static enum db_call_result run_calls(struct db_call *const *calls, size_t count, struct db *db) {
    if (calls[0]->run_group) {
        calls[0]->run_group(calls, count, db);
    } else if (calls[0]->run(calls[0], db) != DB_OK) {
        LOG(LOG_WARN, "a query failed", "error", db_error(db));
        return DB_CALL_NO_MYSQL;
    }
    return DB_CALL_OK;
}

static bool needs_a_thread(struct db_pool *pool) {
    return pool->calls.length > 0 &&
           (pool->busy == 0 || pool->stopping || pool->weight >= pool->options.group_weight ||
            head_waited(pool, clock_ms(), pool->options.spare_after_ms));
}

/* Called with the mutex, which it lets go of meanwhile. False if the session was not used. */
static bool run_next(struct db_pool *pool, struct db *db) {
    g_autoptr(GPtrArray) group = g_ptr_array_new();
    bool live = take_group(pool, group);
    pool->busy++;
    pthread_mutex_unlock(&pool->mutex);
    int64_t started = clock_us();
    struct db_call *const *calls = (struct db_call *const *)group->pdata;
    return_calls(calls, group->len, live ? run_calls(calls, group->len, db) : DB_CALL_OVERLOADED);
    int64_t spent = clock_us() - started;
    pthread_mutex_lock(&pool->mutex);
    pool->busy--;
    pool->group_us += live ? (spent - pool->group_us) / 8 : 0;
    return live;
}

/* One thread's session. */
struct session {
    struct db *db;
    bool connected, refused;
    int64_t used_at; /* or when it was lost, or last failed to connect */
};

static void note_use(struct db_pool *pool, struct session *session) {
    pool->connected -= session->connected;
    session->connected = db_is_connected(session->db);
    pool->connected += session->connected;
    session->used_at = clock_ms();
}

/* Connects the session, or checks that it still works. Called with the mutex, which it lets go of meanwhile.
 */
static void keep_alive(struct db_pool *pool, struct session *session) {
    bool connects = !session->connected;
    pool->connecting += connects;
    pthread_mutex_unlock(&pool->mutex);
    db_keep_alive(session->db);
    pthread_mutex_lock(&pool->mutex);
    pool->connecting -= connects;
    note_use(pool, session);
    session->refused = connects && !session->connected;
    if (pool->calls.length > 0)
        pthread_cond_broadcast(&pool->has_work);
}

static int64_t keep_alive_due_at(struct db_pool *pool, const struct session *session) {
    if (session->connected)
        return session->used_at + KEEP_ALIVE_MS;
    if (pool->connected + pool->connecting == 0)
        return session->used_at + (session->refused ? FIRST_SESSION_RETRY_MS : 0);
    if (!session->refused && needs_a_thread(pool))
        return session->used_at;
    return MAX(session->used_at, pool->spares_allowed_at ? pool->spares_allowed_at : clock_ms()) +
           SPARE_SESSION_RETRY_MS;
}

/* A thread without a session takes calls only when no thread has one. It then connects, or fails them. */
static void *work(void *context) {
    struct db_pool *pool = context;
    struct session session = {
        .db = db_new(pool->server, pool->options.timeout_seconds, pool->options.flags | DB_FAILS_FAST),
        .used_at = clock_ms()};
    pthread_mutex_lock(&pool->mutex);
    while (pool->calls.length > 0 || !pool->stopping) {
        bool takes_calls = session.connected || pool->connected == 0 || pool->stopping;
        int64_t idle_ms = keep_alive_due_at(pool, &session) - clock_ms();
        if (takes_calls && needs_a_thread(pool)) {
            if (run_next(pool, session.db))
                note_use(pool, &session);
        } else if (idle_ms <= 0) {
            keep_alive(pool, &session);
        } else if (pool->calls.length > 0 && takes_calls && !pool->head_is_timed) {
            pool->head_is_timed = true;
            condition_wait(&pool->has_work, &pool->mutex, pool->options.spare_after_ms + 1);
            pool->head_is_timed = false;
        } else {
            bool may_be_needed = pool->calls.length > 0 && !session.connected && !session.refused;
            condition_wait(&pool->has_work, &pool->mutex,
                           may_be_needed ? pool->options.spare_after_ms + 1 : idle_ms);
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    db_free(session.db);
    mysql_thread_end();
    return NULL;
}

static void enqueue(struct db_pool *pool, GQueue *calls) {
    int64_t now = clock_ms();
    pthread_mutex_lock(&pool->mutex);
    for (struct db_call *call; (call = queue_pop(calls));) {
        call->queued_at = now;
        pool->weight += call->weight;
        queue_push(&pool->calls, &call->task.link, call);
    }
    metric_set(pool->options.depth, (int64_t)pool->weight);
    bool wake = !pool->head_is_timed || needs_a_thread(pool);
    bool all_connected = pool->connected == pool->options.threads;
    pthread_mutex_unlock(&pool->mutex);
    if (wake)
        wake_a_thread(pool, all_connected);
}

static void flush(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct db_pool *pool = context;
    enqueue(pool, &pool->this_turn);
}

void db_call_send(struct db_call *call) {
    struct db_pool *pool = call->pool;
    if (call->run_group) {
        if (pool->this_turn.length == 0)
            event_active(pool->flush, 0, 0);
        queue_push(&pool->this_turn, &call->task.link, call);
    } else if (db_pool_is_congested(pool)) {
        return_calls(&call, 1, DB_CALL_OVERLOADED);
    } else {
        GQueue one = G_QUEUE_INIT;
        call->weight = 1;
        queue_push(&one, &call->task.link, call);
        enqueue(pool, &one);
    }
}

struct db_pool *db_pool_new(struct db_server *server, struct db_pool_options options) {
    struct db_pool *pool = g_new(struct db_pool, 1);
    *pool =
        (struct db_pool){.server = server, .options = options, .threads = g_new(pthread_t, options.threads)};
    pool->flush = options.loop ? evtimer_new(loop_base(options.loop), flush, pool) : NULL;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    for (unsigned i = 0; i < options.threads; i++)
        pool->threads[i] = thread_start(options.name, work, pool);
    return pool;
}

void db_pool_free(struct db_pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->mutex);
    for (unsigned i = 0; i < pool->options.threads; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->mutex);
    g_clear_pointer(&pool->flush, event_free);
    g_free(pool->threads);
    g_free(pool);
}

void db_pool_open_spares(struct db_pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->spares_allowed_at = clock_ms();
    pthread_mutex_unlock(&pool->mutex);
}

bool db_pool_is_connected(struct db_pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    bool connected = pool->connected > 0;
    pthread_mutex_unlock(&pool->mutex);
    return connected;
}

bool db_pool_is_too_slow_for(struct db_pool *pool, size_t weight) {
    pthread_mutex_lock(&pool->mutex);
    weight = MAX(weight, pool->weight);
    int64_t rounds = (int64_t)(weight / pool->options.group_weight / pool->options.threads);
    bool congested = weight >= pool->options.queue_weight ||
                     rounds * pool->group_us / 1000 > ADMITTED_WAIT_MS ||
                     (pool->weight > 0 && head_waited(pool, clock_ms(), ADMITTED_WAIT_MS));
    pthread_mutex_unlock(&pool->mutex);
    return congested;
}

bool db_pool_is_congested(struct db_pool *pool) {
    return db_pool_is_too_slow_for(pool, 0);
}
