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
    struct db_call kill;
    bool kill_sent;        /* on the loop */
    pthread_mutex_t mutex; /* guards the rest, and the statements */
    pthread_cond_t kill_done;
    GQueue running;
};

/* A kill that comes before its statement does nothing, so a statement stays overdue until it ends. */
static enum db_result kill_overdue(struct db_call *call, struct db *db) {
    struct watchdog *watchdog = CONTAINER_OF(call, struct watchdog, kill);
    enum db_result result = DB_OK;
    pthread_mutex_lock(&watchdog->mutex);
    for (const GList *link = watchdog->running.head; link && result == DB_OK; link = link->next) {
        struct statement *statement = link->data;
        if (clock_ms() < statement->deadline)
            continue;
        g_autofree char *sql = g_strdup_printf("KILL QUERY %lu", statement->connection);
        statement->killing = statement->killed = true;
        pthread_mutex_unlock(&watchdog->mutex);
        result = db_run(db, sql, NULL, NULL); /* If it fails, the server's own timeout ends the wait. */
        pthread_mutex_lock(&watchdog->mutex);
        statement->killing = false;
        pthread_cond_broadcast(&watchdog->kill_done);
    }
    pthread_mutex_unlock(&watchdog->mutex);
    return result;
}

static void on_killed(struct db_call *call) {
    CONTAINER_OF(call, struct watchdog, kill)->kill_sent = false;
}

struct watchdog *watchdog_new(struct db_pool *pool, struct loop *loop) {
    struct watchdog *watchdog = g_new(struct watchdog, 1);
    *watchdog =
        (struct watchdog){.kill = {.pool = pool, .origin = loop, .run = kill_overdue, .done = on_killed},
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .kill_done = PTHREAD_COND_INITIALIZER};
    return watchdog;
}

void watchdog_free(struct watchdog *watchdog) {
    g_free(watchdog);
}

void watchdog_check(struct watchdog *watchdog) {
    bool overdue = false;
    pthread_mutex_lock(&watchdog->mutex);
    for (const GList *link = watchdog->running.head; link; link = link->next)
        overdue |= clock_ms() >= ((const struct statement *)link->data)->deadline;
    pthread_mutex_unlock(&watchdog->mutex);
    if (overdue && !watchdog->kill_sent) {
        watchdog->kill_sent = true;
        db_call_send(&watchdog->kill);
    }
}

enum db_result watchdog_run(struct db *db, const char *sql, struct time_limit limit) {
    struct watchdog *watchdog = limit.watchdog;
    struct statement statement = {.connection = mysql_thread_id(db_handle(db)),
                                  .deadline = clock_ms() + limit.ms};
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
    return statement.killed && result != DB_OK ? DB_CONFLICT : result;
}
