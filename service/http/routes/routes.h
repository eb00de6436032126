/* Every route, declared once. */
#pragma once

#include "base/metrics.h"
#include "http/server/auth.h"

enum param {
    PARAM_LIST,
    PARAM_SALES,
    PARAM_DRY_RUN,
    PARAM_BATCH,
    PARAM_AFTER,
    PARAM_LIMIT,
    PARAM_WAIT,
    PARAM_COUNT
};

extern const char *const param_names[PARAM_COUNT];

struct request;

struct route {
    const char *method; /* GET takes HEAD too */
    const char *path;   /* with at most one {segment}; {id} is a product id */
    void (*handle)(struct request *request);
    enum access access;
    unsigned params; /* a bit for each that it takes */
    size_t most_body_bytes;
    enum metric latency;
};

/* Ends with a row that has no method. */
extern const struct route routes[];
