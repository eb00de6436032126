/* A worker's ready-made responses for the prices that it is asked for most. They are looked up by the entry
 * that the read path returned, so this cache cannot make a price stale. */
#pragma once

#include "http/server/sharing.h"

struct answer {
    struct entry *entry;
    int64_t from, until; /* when it is valid: until the next sale starts or ends */
    char etag[ETAG_SIZE];
    struct MHD_Response *response; /* or NULL */
    enum source source;            /* in the response's Cache-Status */
    struct sharing sharing;        /* in its other headers */
    size_t length;
    char json[]; /* with a newline after `length` */
};

/* The part of PRICED_MEMORY_CACHE_MB that the workers' caches share equally. */
int64_t response_cache_total_mb(const struct settings *settings);

struct response_cache *response_cache_new(const struct settings *settings);
void response_cache_free(struct response_cache *response_cache);

/* Has the CPU fetch what response_cache_find() will need for this key. */
void response_cache_prefetch(struct response_cache *response_cache, uint64_t hash);

/* NULL until a price has been asked for twice. Valid until the next call. */
struct answer *response_cache_find(struct response_cache *response_cache, struct entry *entry,
                                   int64_t wall_now);

struct MHD_Response *answer_response(struct answer *answer, enum source source, struct sharing sharing);

const char *cache_status(enum source source);
