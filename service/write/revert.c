#include "write/revert.h"

#include "base/random.h"
#include "base/text.h"
#include "base/util.h"
#include "mysql/pages.h"
#include "mysql/replay.h"

#include <inttypes.h>
#include <string.h>

static struct revert *revert_of(struct series *series) {
    return CONTAINER_OF(series, struct revert, series);
}

/* The outcome is "reverted already skipped", and then a line for each skipped product that is listed. */
static enum db_result store_outcome(struct series *series, struct db *db) {
    struct revert *revert = revert_of(series);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64 " %" PRIu64 " %" PRIu64, revert->reverted, revert->already_reverted,
                    revert->skipped_count);
    for (unsigned i = 0; i < revert->skipped->len; i++)
        g_string_append_printf(text, "\n%s", (const char *)revert->skipped->pdata[i]);
    revert->record.outcome = g_string_chunk_insert(revert->texts, text->str);
    /* Without a stored outcome a retry goes through the same rows again, which is harmless. */
    G_GNUC_UNUSED enum db_result result = idempotency_complete(db, &revert->record);
    return DB_OK;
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

static void conclude(struct series *series) {
    const struct revert *revert = revert_of(series);
    if (revert->idempotent && !revert->walk.pruned && !revert_found_nothing(revert))
        series_query(series, store_outcome, series_succeed);
    else
        series_succeed(series);
}

/* Products that look reverted already, or changed since, go to the writer too. Only the writer sees an
 * outside edit that is not logged yet. It also waits for the other instances, which an earlier attempt may
 * have died before doing. */
static enum db_result read_batch(struct series *series, struct db *db) {
    struct revert *revert = revert_of(series);
    revert->chunk_start = revert->walk.position;
    enum db_result result = batches_read_chunk(db, &revert->walk, &series->chunk);
    if (revert->walk.pruned)
        series->chunk.count = 0;
    series->chunk.is_last |= revert->walk.pruned;
    return result;
}

/* A mistake's second pass, over every product of the batch: those that were skipped were charged its price
 * too. */
static enum db_result read_lows(struct series *series, struct db *db) {
    enum db_result result = read_batch(series, db);
    return result == DB_OK ? replay_products(db, &series->chunk) : result;
}

static void on_lows_written(struct series *series) {
    struct revert *revert = revert_of(series);
    if (series_has_skipped(series))
        revert->walk.position = revert->chunk_start;
    series_repeat_or_go_on(series, conclude);
}

static void count_edit(struct revert *revert, const struct edit *edit) {
    if (edit_changes(edit))
        revert->reverted++;
    else if (edit->outcome == EDIT_UNCHANGED)
        revert->already_reverted++;
    else if (revert->skipped_count++ < REVERT_MOST_LISTED)
        g_ptr_array_add(revert->skipped, g_string_chunk_insert(revert->texts, edit->key.text));
}

static void on_written(struct series *series) {
    struct revert *revert = revert_of(series);
    for (size_t i = 0; i < series->chunk.count; i++)
        count_edit(revert, &series->chunk.edits[i]);
    if (!series->chunk.is_last) {
        series_next(series);
    } else if (revert->is_mistake && !revert->walk.pruned) {
        revert->walk.position = 0;
        series->write.author.source = SOURCE_PRIOR;
        series->write.author.batch = NULL;
        series_start(series, read_lows, on_lows_written);
    } else {
        conclude(series);
    }
}

static void add_if_on_sale(void *context, struct key key, const struct price *price) {
    struct revert *revert = context;
    struct sales sales;
    sales_parse(price->plan, &sales);
    if (sales_find(&sales, revert->walk.name))
        chunk_add(&revert->series.chunk, EDIT_CANCEL_SALE, key)->sale_name = revert->walk.name;
    g_strlcpy(revert->last_id, key_id(key), sizeof revert->last_id);
}

static enum db_result read_sale(struct series *series, struct db *db) {
    struct revert *revert = revert_of(series);
    struct page page = {
        .list = revert->walk.lists[0], .limit = CHUNK_EDITS, .on_price = add_if_on_sale, .context = revert};
    enum db_result result = pages_read_plans(db, &page, revert->last_id);
    series->chunk.is_last = !page.has_more;
    return result;
}

/* The idempotency record keeps the batch's last revision, so a retry leaves alone what was added under the
 * same name since. For a sale any number will do. */
static enum db_result prepare(struct series *series, struct db *db) {
    struct revert *revert = revert_of(series);
    struct idempotency_record *record = &revert->record;
    enum db_result result = revert->is_sale ? DB_OK : batches_find(db, &revert->walk);
    if (result == DB_OK && revert->idempotent) {
        *record = (struct idempotency_record){.key_hash = series->write.key_hash,
                                              .request_hash = series->write.request_hash,
                                              .head = revert->is_sale ? 1 : revert->walk.last};
        result = idempotency_claim(db, record, revert->texts);
        revert->walk.last = record->head;
    }
    bool goes_on = result == DB_OK && !revert->walk.pruned && (!record->found || record->same_request);
    return goes_on && revert->is_mistake && revert->walk.last ? batches_note_mistake(db, &revert->walk)
                                                              : result;
}

static void on_prepared(struct series *series) {
    struct revert *revert = revert_of(series);
    const struct idempotency_record *record = &revert->record;
    if (record->found && (!record->same_request || (*record->outcome && !replay_outcome(revert))))
        series_fail(series, WRITE_KEY_REUSED);
    else if (revert->replayed || revert->walk.pruned)
        series_succeed(series);
    else
        series_start(series, revert->is_sale ? read_sale : read_batch, on_written);
}

static void start(struct revert *revert, const char *source, const char *batch) {
    struct write *write = &revert->series.write;
    revert->idempotent = write->idempotent;
    write->idempotent = false; /* The key is the whole revert's, not each chunk's. */
    write->author.source = source;
    write->author.batch = revert->batch = g_string_chunk_insert(revert->texts, batch);
    series_query(&revert->series, prepare, on_prepared);
}

void revert_batch(struct revert *revert) {
    g_autofree char *batch = g_strconcat(REVERT_PREFIX, revert->walk.name, NULL);
    start(revert, "revert", batch);
}

/* A sale's name may come again next year, so the batch has a number too. A retry with the same idempotency
 * key has the same one. */
void revert_cancel_sale(struct revert *revert) {
    const struct write *write = &revert->series.write;
    uint32_t number = (uint32_t)random_id();
    if (write->idempotent)
        memcpy(&number, write->key_hash, sizeof number);
    g_autofree char *batch = g_strdup_printf("cancel-%.48s-%08" PRIx32, revert->walk.name, number);
    revert->is_sale = true;
    start(revert, "api", batch);
}

struct revert *revert_new(void) {
    struct revert *revert = g_new0(struct revert, 1);
    series_init(&revert->series);
    revert->texts = g_string_chunk_new(256);
    revert->skipped = g_ptr_array_new();
    return revert;
}

void revert_free(void *revert) {
    struct revert *self = revert;
    series_clear(&self->series);
    g_string_chunk_free(self->texts);
    g_ptr_array_unref(self->skipped);
    g_free(self);
}
