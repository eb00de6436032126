#include "mysql/client/watchdog.h"

#include "base/clock.h"
#include "base/util.h"

#include <mysql.h>
#include <pthread.h>

struct statement {
    GList link;
    unsigned long connection;
    int64_t deadline;
    bool killing, killed;
};

struct watchdog {
    struct db_pool *pool;
    struct db_job job;
    pthread_mutex_t mutex; /* guards the rest, and the statements */
    pthread_cond_t kill_done;
    GQueue running;
    bool job_queued;
};

struct watchdog *watchdog_new(struct db_pool *pool) {
    struct watchdog *watchdog = g_new(struct watchdog, 1);
    *watchdog = (struct watchdog){
        .pool = pool, .mutex = PTHREAD_MUTEX_INITIALIZER, .kill_done = PTHREAD_COND_INITIALIZER};
    return watchdog;
}

void watchdog_free(struct watchdog *watchdog) {
    g_free(watchdog);
}

/* A kill that comes before its statement does nothing, so a statement stays overdue until it ends. */
static void kill_overdue(GQueue *jobs, struct db *db) {
    struct watchdog *watchdog = CONTAINER_OF(queue_pop(jobs), struct watchdog, job);
    pthread_mutex_lock(&watchdog->mutex);
    for (const GList *link = watchdog->running.head; link && db; link = link->next) {
        struct statement *statement = link->data;
        if (clock_ms() < statement->deadline)
            continue;
        g_autofree char *sql = g_strdup_printf("KILL QUERY %lu", statement->connection);
        statement->killing = statement->killed = true;
        pthread_mutex_unlock(&watchdog->mutex);
        if (db_run(db, sql, NULL, NULL) != DB_OK)
            db = NULL; /* The server's own timeout ends the wait. */
        pthread_mutex_lock(&watchdog->mutex);
        statement->killing = false;
        pthread_cond_broadcast(&watchdog->kill_done);
    }
    watchdog->job_queued = false;
    pthread_mutex_unlock(&watchdog->mutex);
}

void watchdog_check(struct watchdog *watchdog) {
    bool overdue = false;
    pthread_mutex_lock(&watchdog->mutex);
    for (const GList *link = watchdog->running.head; link && !watchdog->job_queued; link = link->next)
        overdue |= clock_ms() >= ((const struct statement *)link->data)->deadline;
    watchdog->job_queued |= overdue;
    pthread_mutex_unlock(&watchdog->mutex);
    if (overdue) {
        watchdog->job = (struct db_job){.weight = 1, .run = kill_overdue};
        db_pool_submit(watchdog->pool, &watchdog->job);
    }
}

enum db_result watchdog_run(struct watchdog *watchdog, struct db *db, const char *sql, int64_t limit_ms) {
    struct statement statement = {.connection = mysql_thread_id(db_handle(db)),
                                  .deadline = clock_ms() + limit_ms};
    pthread_mutex_lock(&watchdog->mutex);
    queue_push(&watchdog->running, &statement.link, &statement);
    pthread_mutex_unlock(&watchdog->mutex);

    enum db_result result = db_run(db, sql, NULL, NULL);

    pthread_mutex_lock(&watchdog->mutex);
    while (statement.killing)
        pthread_cond_wait(&watchdog->kill_done, &watchdog->mutex);
    g_queue_unlink(&watchdog->running, &statement.link);
    pthread_mutex_unlock(&watchdog->mutex);
    if (statement.killed && result == DB_OK) /* A kill that came just too late may hit the next statement. */
        result = db_run(db, "DO 0", NULL, NULL);
    return statement.killed && result != DB_OK ? DB_HELD : result;
}
