#include "mysql/client/call.h"

#include "base/log.h"
#include "base/util.h"

static void on_return(struct task *task) {
    struct db_call *call = CONTAINER_OF(task, struct db_call, task);
    call->done(call);
}

static void finish(struct db_call *call, enum db_call_result result) {
    call->result = result;
    metric_add(METRIC_SHED, result == DB_CALL_OVERLOADED);
    loop_post(call->origin, &call->task, on_return);
}

static void run(GQueue *jobs, struct db *db) {
    struct db_call *call = CONTAINER_OF(queue_pop(jobs), struct db_call, job);
    if (!db) {
        finish(call, DB_CALL_OVERLOADED);
    } else if (call->run(call, db) == DB_OK) {
        finish(call, DB_CALL_OK);
    } else {
        LOG(LOG_WARN, "a query failed", "error", db_error(db));
        finish(call, DB_CALL_NO_MYSQL);
    }
}

void db_call_send(struct db_call *call) {
    call->job = (struct db_job){.weight = 1, .run = run};
    if (db_pool_is_congested(call->pool))
        finish(call, DB_CALL_OVERLOADED);
    else
        db_pool_submit(call->pool, &call->job);
}
