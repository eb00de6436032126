#include "write/series.h"

#include "base/util.h"
#include "write/writer.h"

static void finish(struct series *series, enum series_result result) {
    series->result = result;
    series->done(series);
}

void series_succeed(struct series *series) {
    finish(series, SERIES_DONE);
}

void series_fail(struct series *series, enum write_result why) {
    series->write.result = why;
    finish(series, SERIES_FAILED);
}

static enum db_result run_query(struct db_call *call, struct db *db) {
    struct series *series = CONTAINER_OF(call, struct series, call);
    return series->query(series, db);
}

static void on_query(struct db_call *call) {
    struct series *series = CONTAINER_OF(call, struct series, call);
    if (call->result == DB_CALL_OK)
        series->on_queried(series);
    else
        series_fail(series, call->result == DB_CALL_OVERLOADED ? WRITE_OVERLOADED : WRITE_NO_MYSQL);
}

void series_query(struct series *series, series_query_fn *query, void (*on_queried)(struct series *series)) {
    series->query = query;
    series->on_queried = on_queried;
    series->call = (struct db_call){
        .pool = series->queries, .origin = series->write.origin, .run = run_query, .done = on_query};
    db_call_send(&series->call);
}

static void on_write(struct write *write) {
    struct series *series = CONTAINER_OF(write, struct series, write);
    if (write->result == WRITE_OK)
        series->on_written(series);
    else
        finish(series, SERIES_FAILED);
}

static void write_chunk(struct series *series) {
    series->write.count = series->chunk.count;
    if (series->write.count > 0)
        writer_submit(series->writer, &series->write);
    else
        series->on_written(series);
}

void series_next(struct series *series) {
    g_string_chunk_clear(series->chunk.texts);
    series->chunk.count = 0;
    if (*series->stopping)
        finish(series, SERIES_STOPPING);
    else
        series_query(series, series->read, write_chunk);
}

bool series_has_skipped(const struct series *series) {
    for (size_t i = 0; i < series->chunk.count; i++)
        if (series->chunk.edits[i].outcome == EDIT_SKIPPED)
            return true;
    return false;
}

void series_repeat_or_go_on(struct series *series, void (*on_end)(struct series *series)) {
    enum { MOST_REPEATS = 50 };
    series->repeats = series_has_skipped(series) ? series->repeats + 1 : 0;
    if (series->repeats > MOST_REPEATS)
        series_fail(series, WRITE_BUSY);
    else if (series->repeats > 0 || !series->chunk.is_last)
        series_next(series);
    else
        on_end(series);
}

void series_start(struct series *series, series_query_fn *read, void (*on_written)(struct series *series)) {
    series->read = read;
    series->on_written = on_written;
    series_next(series);
}

void series_init(struct series *series) {
    series->chunk.texts = series->write.texts = g_string_chunk_new(16384);
    series->write.edits = series->chunk.edits;
    series->write.done = on_write;
}

void series_clear(struct series *series) {
    g_string_chunk_free(series->chunk.texts);
}
