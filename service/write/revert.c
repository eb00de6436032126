#include "write/revert.h"

#include "base/text.h"
#include "base/util.h"
#include "write/writer.h"

#include <inttypes.h>
#include <string.h>

static void read_chunk(struct revert *revert);

static struct revert *revert_of(struct db_call *call) {
    return CONTAINER_OF(call, struct revert, call);
}

static void finish(struct revert *revert, enum revert_result result) {
    revert->result = result;
    revert->done(revert);
}

static void fail(struct revert *revert, enum write_result why) {
    revert->write.result = why;
    finish(revert, REVERT_FAILED);
}

static bool finish_if_failed(struct db_call *call) {
    if (call->result != DB_CALL_OK)
        fail(revert_of(call), call->result == DB_CALL_OVERLOADED ? WRITE_OVERLOADED : WRITE_NO_MYSQL);
    return call->result != DB_CALL_OK;
}

static void send_call(struct revert *revert, enum db_result (*run)(struct db_call *call, struct db *db),
                      void (*done)(struct db_call *call)) {
    revert->call =
        (struct db_call){.pool = revert->queries, .origin = revert->write.origin, .run = run, .done = done};
    db_call_send(&revert->call);
}

/* The outcome is "reverted already skipped", and then a line for each skipped product that is listed. */
static enum db_result store_outcome(struct db_call *call, struct db *db) {
    struct revert *revert = revert_of(call);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64 " %" PRIu64 " %" PRIu64, revert->reverted, revert->already_reverted,
                    revert->skipped_count);
    for (unsigned i = 0; i < revert->skipped->len; i++)
        g_string_append_printf(text, "\n%s", (const char *)revert->skipped->pdata[i]);
    revert->record.outcome = g_string_chunk_insert(revert->texts, text->str);
    return idempotency_complete(db, &revert->record);
}

static bool replay_outcome(struct revert *revert) {
    char *rest = g_string_chunk_insert(revert->texts, revert->record.outcome);
    const char *counts = strsep(&rest, "\n");
    while (rest)
        g_ptr_array_add(revert->skipped, strsep(&rest, "\n"));
    revert->replayed = text_take_number(&counts, ' ', &revert->reverted) &&
                       text_take_number(&counts, ' ', &revert->already_reverted) &&
                       text_take_number(&counts, '\0', &revert->skipped_count);
    return revert->replayed;
}

/* Without a stored outcome a retry goes through the same rows again, which is harmless. */
static void on_stored(struct db_call *call) {
    finish(revert_of(call), REVERT_DONE);
}

static void continue_walk(struct revert *revert) {
    if (revert->walk.position < revert->walk.last)
        read_chunk(revert);
    else if (revert->reverted + revert->already_reverted + revert->skipped_count == 0)
        finish(revert, REVERT_NO_BATCH);
    else if (revert->idempotent)
        send_call(revert, store_outcome, on_stored);
    else
        finish(revert, REVERT_DONE);
}

static void count_edit(struct revert *revert, const struct edit *edit) {
    if (edit_changes(edit))
        revert->reverted++;
    else if (price_equal(&edit->before, &edit->restored))
        revert->already_reverted++;
    else if (revert->skipped_count++ < REVERT_MOST_LISTED)
        g_ptr_array_add(revert->skipped, g_string_chunk_insert(revert->texts, edit->key.text));
}

static void on_written(struct write *write) {
    struct revert *revert = CONTAINER_OF(write, struct revert, write);
    if (write->result != WRITE_OK) {
        finish(revert, REVERT_FAILED);
        return;
    }
    for (size_t i = 0; i < write->count; i++)
        count_edit(revert, &write->edits[i]);
    continue_walk(revert);
}

/* Products that look reverted already, or changed since, go to the writer too. Only the writer sees an
 * outside edit that is not logged yet. It also waits for the other instances, which an earlier attempt may
 * have died before doing. */
static void on_chunk(struct db_call *call) {
    struct revert *revert = revert_of(call);
    if (finish_if_failed(call))
        return;
    revert->write.count = revert->walk.count;
    if (revert->walk.pruned)
        finish(revert, REVERT_PRUNED);
    else if (revert->write.count == 0)
        continue_walk(revert);
    else
        writer_submit(revert->writer, &revert->write);
}

static enum db_result query_chunk(struct db_call *call, struct db *db) {
    return batches_read_chunk(db, &revert_of(call)->walk);
}

static void read_chunk(struct revert *revert) {
    if (*revert->stopping)
        finish(revert, REVERT_STOPPING);
    else
        send_call(revert, query_chunk, on_chunk);
}

/* The idempotency record keeps the batch's last revision, so a retry leaves alone what was added under the
 * same name since. */
static enum db_result find_batch(struct db_call *call, struct db *db) {
    struct revert *revert = revert_of(call);
    enum db_result result = batches_find(db, &revert->walk);
    if (result != DB_OK || !revert->idempotent)
        return result;
    revert->record = (struct idempotency_record){.key_hash = revert->write.key_hash,
                                                 .request_hash = revert->write.request_hash,
                                                 .head = revert->walk.last};
    result = idempotency_claim(db, &revert->record, revert->texts);
    revert->walk.last = revert->record.head;
    return result;
}

static void on_found(struct db_call *call) {
    struct revert *revert = revert_of(call);
    const struct idempotency_record *record = &revert->record;
    if (finish_if_failed(call))
        return;
    if (record->found && (!record->same_request || (*record->outcome && !replay_outcome(revert))))
        fail(revert, WRITE_KEY_REUSED);
    else if (revert->replayed)
        finish(revert, REVERT_DONE);
    else if (revert->walk.pruned)
        finish(revert, REVERT_PRUNED);
    else
        continue_walk(revert);
}

void revert_start(struct revert *revert) {
    struct write *write = &revert->write;
    g_autofree char *batch = g_strconcat(REVERT_PREFIX, revert->walk.name, NULL);
    revert->idempotent = write->idempotent;
    write->idempotent = false; /* The key is the whole revert's, not each chunk's. */
    write->edits = revert->walk.edits;
    write->texts = revert->walk.texts;
    write->author.source = "revert";
    write->author.batch = g_string_chunk_insert(revert->texts, batch);
    write->done = on_written;
    send_call(revert, find_batch, on_found);
}

struct revert *revert_new(void) {
    struct revert *revert = g_new0(struct revert, 1);
    revert->texts = g_string_chunk_new(256);
    revert->walk.texts = g_string_chunk_new(16384);
    revert->skipped = g_ptr_array_new();
    return revert;
}

void revert_free(void *revert) {
    struct revert *self = revert;
    g_string_chunk_free(self->texts);
    g_string_chunk_free(self->walk.texts);
    g_ptr_array_unref(self->skipped);
    g_free(self);
}
