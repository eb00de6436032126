/* What the handlers work with. It outlives the HTTP server. */
#pragma once

#include "http/server/auth.h"
#include "price/lists.h"
#include "read/read.h"
#include "write/write.h"

struct api {
    const struct settings *settings;
    const struct price_lists *lists;
    const struct tokens *tokens;
    const struct redis_config *redis;
    struct coherence *coherence;
    const struct read_path *reads;
    struct writer *writer;
    const struct outside *outside;
    struct db_pool *queries; /* for whatever is neither a load nor a commit: one job at a time */
    atomic_bool draining;
};
