#include "write/list_commit.h"

#include "base/clock.h"
#include "base/text.h"
#include "coherence/heartbeat.h"
#include "mysql/lists.h"
#include "write/commit.h"

static enum db_result decide(const struct coherence *coherence, struct db *db, struct list_edit *edit,
                             const struct price_lists *lists) {
    list_edit_decide(edit, lists);
    bool has_prices = false;
    enum db_result result = DB_OK;
    if (list_edit_changes(edit) && edit->must_be_empty)
        result = lists_has_prices(db, edit->after.name, &has_prices);
    if (has_prices)
        edit->outcome = LIST_HAS_PRICES;
    else if (list_edit_changes(edit) && coherence->older_instance)
        edit->outcome = LIST_NEEDS_UPGRADE;
    return result == DB_LOST ? DB_DOWN : result;
}

/* What is stored under an idempotency key: the outcome, a space, and the list's JSON. */
static const char *encode_outcome(const struct list_edit *edit, GStringChunk *texts) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d ", edit->outcome);
    price_list_append_json(text, &edit->after);
    return g_string_chunk_insert(texts, text->str);
}

static enum write_result take_outcome(struct write *write, const struct idempotency_record *record) {
    const char *text = record->outcome;
    uint64_t outcome;
    if ((record->found && !record->same_request) || !text_take_number(&text, ' ', &outcome) ||
        outcome > LIST_DELETED)
        return WRITE_KEY_REUSED;
    write->list.edit->outcome = (enum list_outcome)outcome;
    write->list.json = g_string_chunk_insert(write->texts, text);
    write->replayed = record->found;
    return WRITE_OK;
}

static enum db_result transact(struct coherence *coherence, struct db *db, struct write *write,
                               struct write_txn *txn) {
    struct list_edit *edit = write->list.edit;
    struct idempotency_record record = {.key_hash = write->key_hash, .request_hash = write->request_hash};
    if (write->idempotent)
        g_ptr_array_add(txn->records, &record);
    enum db_result result = write_txn_open(txn, db, floors_position(coherence->floors), false);
    if (result == DB_OK)
        result = commit_take_lists(coherence, db, txn, false);
    if (result == DB_OK && !record.found)
        result = decide(coherence, db, edit, txn->lists);
    if (result != DB_OK)
        return result;
    bool rejected = !record.found && list_edit_rejects(edit);
    bool changes = !record.found && list_edit_changes(edit);
    if (!record.found && !rejected)
        record.outcome = encode_outcome(edit, txn->texts);

    int64_t sent_at_us = clock_us();
    result = changes ? lists_commit(db, txn, edit, write->author) : write_txn_commit(txn, db);
    if (result != DB_OK)
        return result;
    commit_note_head(coherence, txn, sent_at_us, &write, 1);
    write->result = rejected ? WRITE_REJECTED : take_outcome(write, &record);
    const struct price_list *unchanged = price_lists_find(txn->lists, edit->wanted.name);
    write->list.revision = changes     ? txn->head.revision
                           : unchanged ? unchanged->revision
                                       : txn->lists->revision;
    return DB_OK;
}

void list_commit(struct coherence *coherence, struct db *db, struct write *write) {
    struct write_txn txn;
    write_txn_init(&txn, 1);
    write_txn_row(&txn, write->edits->key);
    enum db_result result = transact(coherence, db, write, &txn);
    if (result != DB_OK && result != DB_CONFLICT)
        write->result = result == DB_LOST ? WRITE_UNKNOWN : WRITE_NO_MYSQL;
    heartbeat_request(coherence->heartbeat, HEARTBEAT_READ_LOG);
    write_txn_clear(&txn);
}
