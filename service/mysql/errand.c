#include "mysql/errand.h"

#include "base/log.h"
#include "base/util.h"

static void on_return(struct task *task) {
    struct errand *errand = CONTAINER_OF(task, struct errand, task);
    errand->done(errand);
}

static void finish(struct errand *errand, enum errand_result result) {
    errand->result = result;
    metric_add(METRIC_SHED, result == ERRAND_OVERLOADED);
    loop_post(errand->origin, &errand->task, on_return);
}

static void run(GQueue *jobs, struct db *db) {
    struct errand *errand = CONTAINER_OF(queue_pop(jobs), struct errand, job);
    if (!db) {
        finish(errand, ERRAND_OVERLOADED);
    } else if (errand->run(errand, db) == DB_OK) {
        finish(errand, ERRAND_OK);
    } else {
        LOG(LOG_WARN, "a query failed", "error", db_error(db));
        finish(errand, ERRAND_NO_MYSQL);
    }
}

void errand_send(struct errand *errand) {
    errand->job = (struct db_job){.weight = 1, .run = run};
    if (db_pool_is_congested(errand->pool))
        finish(errand, ERRAND_OVERLOADED);
    else
        db_pool_submit(errand->pool, &errand->job);
}
