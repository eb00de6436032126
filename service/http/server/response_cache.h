/* A worker's ready-made answers for the prices that it is asked for most. An answer is found by the entry
 * that the read path chose, so this decides nothing about freshness. */
#pragma once

#include "read/read.h"

struct answer {
    struct entry *entry;
    int64_t from, until; /* between two sale boundaries */
    char etag[ETAG_SIZE];
    struct MHD_Response *response; /* or NULL */
    enum source source;            /* that the response names */
    size_t length;
    char json[]; /* with a newline after `length` */
};

/* It never takes more than about `budget` bytes. */
struct response_cache *response_cache_new(size_t budget);
void response_cache_free(struct response_cache *response_cache);

/* NULL until a price has been asked for twice. Valid until the next call. */
struct answer *response_cache_find(struct response_cache *response_cache, struct entry *entry,
                                   int64_t wall_now);

struct MHD_Response *answer_response(struct answer *answer, enum source source);

const char *cache_status(enum source source);
