/* A write that is too large for one transaction, as a series of ordinary writes. Each takes its edits from a
 * query. It runs on the caller's loop, `write.origin`, and may stop between any two writes. */
#pragma once

#include "mysql/chunk.h"
#include "write/write.h"

enum series_result {
    SERIES_DONE,
    SERIES_STOPPING,
    SERIES_FAILED, /* `write.result` says why */
};

struct series;

/* These run on the query pool. */
typedef enum db_result series_query_fn(struct series *series, struct db *db);

struct series {
    /* The caller sets these, and in `write` the origin and the author. */
    struct writer *writer;
    struct db_pool *queries;
    const atomic_bool *stopping;
    void (*done)(struct series *series); /* also ends a series whose query has failed */

    struct write write;
    struct edit_chunk chunk;
    enum series_result result;

    series_query_fn *read, *query;
    void (*on_written)(struct series *series);
    void (*on_queried)(struct series *series);
    struct db_call call;
    unsigned repeats;
};

/* For a zeroed series. */
void series_init(struct series *series);
void series_clear(struct series *series);

/* Has `read` fill the chunk, writes it, and calls `on_written`. That goes on with series_next(). */
void series_start(struct series *series, series_query_fn *read, void (*on_written)(struct series *series));
void series_next(struct series *series);

/* For edits that are skipped if their product has changed since the query. If any was, the caller has `read`
 * give the same products again. The second call then goes on, or calls `on_end` after the last chunk. */
bool series_has_skipped(const struct series *series);
void series_repeat_or_go_on(struct series *series, void (*on_end)(struct series *series));

/* Runs any other query, and then `on_queried`. */
void series_query(struct series *series, series_query_fn *query, void (*on_queried)(struct series *series));

void series_succeed(struct series *series);
void series_fail(struct series *series, enum write_result why);
