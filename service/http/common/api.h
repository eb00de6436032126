/* What the handlers work with. Each worker has a copy, in which the last five fields are its own. */
#pragma once

#include "http/server/access.h"
#include "http/server/dispatch.h"
#include "http/server/problem.h"
#include "write/write.h"

struct api {
    const struct redis_config *redis;
    struct coherence *coherence;
    const struct read_path *reads;
    struct writer *writer;
    const struct outside *outside;
    struct db_pool *queries; /* for SQL that is neither a load nor a commit */
    atomic_bool *importing;  /* an instance runs one import at a time */

    struct steps *steps;
    struct reader *reader;
    struct list_checker *list_checker;
    struct response_cache *response_cache;
    struct feed *feed;
};

static inline const struct api *api_of(const struct request *request) {
    return request->worker->state;
}
