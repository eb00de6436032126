#include "mysql/client/pool.h"

#include "base/clock.h"
#include "base/loop.h"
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
    struct db_pool_shape shape;
    pthread_t *threads;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t has_work;
    GQueue jobs;
    size_t weight;
    int64_t batch_us;                     /* a moving average */
    unsigned busy, connected, connecting; /* threads */
    bool has_lookout;                     /* an idle thread is timing the head of the queue */
    bool stopping;
};

static bool head_waited(struct db_pool *pool, int64_t now, int64_t limit_ms) {
    const struct db_job *head = g_queue_peek_head(&pool->jobs);
    return head && now - head->queued_at > limit_ms;
}

/* A thread without a session leaves the work to the others, so it must not be the only one to hear of it. */
static void wake_a_thread(struct db_pool *pool, bool all_connected) {
    if (all_connected)
        pthread_cond_signal(&pool->has_work);
    else
        pthread_cond_broadcast(&pool->has_work);
}

/* A batch is either all expired or all live. */
static bool take_batch(struct db_pool *pool, GQueue *batch) {
    int64_t now = clock_ms();
    bool expired = head_waited(pool, now, EXPIRED_WAIT_MS);
    size_t weight = 0;
    const struct db_job *next;
    do {
        struct db_job *job = queue_pop(&pool->jobs);
        queue_push(batch, &job->link, job);
        weight += job->weight;
        next = g_queue_peek_head(&pool->jobs);
    } while (next && weight + next->weight <= pool->shape.batch_weight &&
             head_waited(pool, now, EXPIRED_WAIT_MS) == expired);
    pool->weight -= weight;
    metric_set(pool->shape.depth, (int64_t)pool->weight);
    if (next)
        wake_a_thread(pool, pool->connected == pool->shape.threads);
    return !expired;
}

static bool needs_a_thread(struct db_pool *pool) {
    return pool->jobs.length > 0 &&
           (pool->busy == 0 || pool->stopping || pool->weight >= pool->shape.batch_weight ||
            head_waited(pool, clock_ms(), pool->shape.spare_after_ms));
}

/* Called with the mutex, which it lets go of meanwhile. False if the session was not used. */
static bool run_batch(struct db_pool *pool, struct db *db) {
    GQueue batch = G_QUEUE_INIT;
    bool live = take_batch(pool, &batch);
    pool->busy++;
    pthread_mutex_unlock(&pool->mutex);
    int64_t started = clock_us();
    ((struct db_job *)g_queue_peek_head(&batch))->run(&batch, live ? db : NULL);
    int64_t spent = clock_us() - started;
    pthread_mutex_lock(&pool->mutex);
    pool->busy--;
    pool->batch_us += live ? (spent - pool->batch_us) / 8 : 0;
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
    if (pool->jobs.length > 0)
        pthread_cond_broadcast(&pool->has_work);
}

static int64_t keep_alive_due_at(struct db_pool *pool, const struct session *session) {
    if (session->connected)
        return session->used_at + KEEP_ALIVE_MS;
    if (pool->connected + pool->connecting == 0)
        return session->used_at + (session->refused ? FIRST_SESSION_RETRY_MS : 0);
    return session->used_at + (!session->refused && needs_a_thread(pool) ? 0 : SPARE_SESSION_RETRY_MS);
}

/* A thread without a session takes jobs only when no thread has one. It then connects, or fails them. */
static void *work(void *context) {
    struct db_pool *pool = context;
    struct session session = {
        .db = db_new(pool->server, pool->shape.timeout_seconds, pool->shape.flags | DB_FAILS_FAST),
        .used_at = clock_ms()};
    pthread_mutex_lock(&pool->mutex);
    while (pool->jobs.length > 0 || !pool->stopping) {
        bool takes_jobs = session.connected || pool->connected == 0 || pool->stopping;
        int64_t idle_ms = keep_alive_due_at(pool, &session) - clock_ms();
        if (takes_jobs && needs_a_thread(pool)) {
            if (run_batch(pool, session.db))
                note_use(pool, &session);
        } else if (idle_ms <= 0) {
            keep_alive(pool, &session);
        } else if (pool->jobs.length > 0 && takes_jobs && !pool->has_lookout) {
            pool->has_lookout = true;
            condition_wait(&pool->has_work, &pool->mutex, pool->shape.spare_after_ms + 1);
            pool->has_lookout = false;
        } else {
            bool may_be_needed = pool->jobs.length > 0 && !session.connected && !session.refused;
            condition_wait(&pool->has_work, &pool->mutex,
                           may_be_needed ? pool->shape.spare_after_ms + 1 : idle_ms);
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    db_free(session.db);
    mysql_thread_end();
    return NULL;
}

struct db_pool *db_pool_new(struct db_server *server, struct db_pool_shape shape) {
    struct db_pool *pool = g_new(struct db_pool, 1);
    *pool = (struct db_pool){.server = server, .shape = shape, .threads = g_new(pthread_t, shape.threads)};
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    for (unsigned i = 0; i < shape.threads; i++)
        pool->threads[i] = thread_start(shape.name, work, pool);
    return pool;
}

void db_pool_free(struct db_pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->mutex);
    for (unsigned i = 0; i < pool->shape.threads; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->mutex);
    g_free(pool->threads);
    g_free(pool);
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
    int64_t rounds = (int64_t)(weight / pool->shape.batch_weight / pool->shape.threads);
    bool congested = weight >= pool->shape.queue_weight ||
                     rounds * pool->batch_us / 1000 > ADMITTED_WAIT_MS ||
                     (pool->weight > 0 && head_waited(pool, clock_ms(), ADMITTED_WAIT_MS));
    pthread_mutex_unlock(&pool->mutex);
    return congested;
}

bool db_pool_is_congested(struct db_pool *pool) {
    return db_pool_is_too_slow_for(pool, 0);
}

void db_pool_submit_all(struct db_pool *pool, GQueue *jobs) {
    int64_t now = clock_ms();
    pthread_mutex_lock(&pool->mutex);
    for (struct db_job *job; (job = queue_pop(jobs));) {
        job->queued_at = now;
        pool->weight += job->weight;
        queue_push(&pool->jobs, &job->link, job);
    }
    metric_set(pool->shape.depth, (int64_t)pool->weight);
    bool wake = !pool->has_lookout || needs_a_thread(pool);
    bool all_connected = pool->connected == pool->shape.threads;
    pthread_mutex_unlock(&pool->mutex);
    if (wake)
        wake_a_thread(pool, all_connected);
}

void db_pool_submit(struct db_pool *pool, struct db_job *job) {
    GQueue one = G_QUEUE_INIT;
    queue_push(&one, &job->link, job);
    db_pool_submit_all(pool, &one);
}
