#include "write/commit.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "coherence/heartbeat.h"
#include "mysql/lists.h"

#include <string.h>

enum { CLOCK_SKEW_MS = 5000 };

/* The writes that share one transaction. */
struct group {
    struct coherence *coherence;
    struct write *const *writes;
    size_t count;
    struct write_txn txn;
    struct idempotency_record *records; /* one for each write */
    struct time_limit insert_limit;
    int64_t outside_edits;
    bool insert_waited;
};

static void set_results(const struct group *group, enum write_result result) {
    for (size_t i = 0; i < group->count; i++)
        group->writes[i]->result = result;
}

static void group_init(struct group *group) {
    size_t rows = 0;
    for (size_t i = 0; i < group->count; i++)
        rows += group->writes[i]->count;
    write_txn_init(&group->txn, rows);
    group->records = g_new0(struct idempotency_record, group->count);
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        for (size_t j = 0; j < write->count; j++)
            write_txn_row(&group->txn, write->edits[j].key);
        write->commit.row_locked = false;
        group->txn.is_unlocked |= write->commit.is_unlocked;
        if (write->commit.insert_limit.ms > group->insert_limit.ms)
            group->insert_limit = write->commit.insert_limit;
        group->records[i].key_hash = write->key_hash;
        group->records[i].request_hash = write->request_hash;
        if (write->idempotent)
            g_ptr_array_add(group->txn.records, &group->records[i]);
    }
}

static void group_clear(struct group *group) {
    write_txn_clear(&group->txn);
    g_free(group->records);
}

/* The outcome that is stored under an idempotency key. Its first line is "changes batch", where `changes`
 * counts those of the whole transaction and so resolves placeholder versions. Each edit adds two lines:
 * "outcome before" and "after". Other releases read it too, so the format is fixed. */
static const char *encode_outcome(const struct write *write, size_t changes, GStringChunk *storage) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%zu %s", changes, write->author.batch ? write->author.batch : "");
    for (const struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        g_string_append_printf(text, "\n%d ", edit->outcome);
        price_append(text, &edit->before);
        g_string_append_c(text, '\n');
        price_append(text, &edit->after);
    }
    return g_string_chunk_insert(storage, text->str);
}

static bool read_price(const char *line, uint64_t head, uint64_t changes, struct price *price) {
    if (!line || !price_parse(line, price))
        return false;
    price->version = write_txn_resolve(price->version, head, changes);
    return true;
}

/* Gives the write the results of its first attempt. False if the record does not fit the write. */
static bool replay_outcome(struct write *write, const struct idempotency_record *record) {
    char *rest = g_string_chunk_insert(write->texts, record->outcome);
    const char *line = strsep(&rest, "\n");
    uint64_t changes;
    if (!text_take_number(&line, ' ', &changes))
        return false;
    write->author.batch = *line ? line : NULL;
    for (struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        uint64_t outcome;
        line = strsep(&rest, "\n");
        if (!line || !text_take_number(&line, ' ', &outcome) || outcome > EDIT_SKIPPED ||
            !read_price(line, record->head, changes, &edit->before) ||
            !read_price(strsep(&rest, "\n"), record->head, changes, &edit->after))
            return false;
        edit->outcome = (enum edit_outcome)outcome;
    }
    write->replayed = true;
    return true;
}

/* A product's changes stay in the order of time, although the instances' clocks differ a little. A time that
 * is further ahead was simply wrong. */
static int64_t time_of_change(const struct write_txn *txn, const struct write_txn_row *row) {
    int64_t last = row->state.updated_at;
    return last > txn->now && last - txn->now < CLOCK_SKEW_MS ? last : txn->now;
}

/* Logs `after` as of now, with the product's lows carried on. */
static void log_change(struct write_txn *txn, struct write_txn_row *row, struct price after,
                       struct change_author author) {
    after.updated_at = time_of_change(txn, row);
    write_txn_log(txn, row, price_follow(&row->state, after, txn->texts), author);
}

/* Each boundary that has passed is a change of its own, at its own time. */
static void log_boundaries(struct write_txn *txn, struct write_txn_row *row) {
    for (int64_t at; (at = price_next_boundary(&row->state)) <= txn->now;)
        write_txn_log(txn, row, price_advance(row->state, at, txn->texts),
                      (struct change_author){.source = SOURCE_SCHEDULE, .actor = ""});
}

/* The plan survives a new amount, and a removal that is undone (as in a reload of the table), but not a new
 * currency. */
static void log_outside_edit(struct group *group, struct write_txn_row *row) {
    struct write_txn *txn = &group->txn;
    struct price found = row->stored;
    struct price last = price_advance(row->state.currency ? row->state : row->removed, txn->now, txn->texts);
    if (found.currency && found.currency == last.currency)
        found.plan = last.plan;
    if (found.currency == row->state.currency && found.regular == row->state.regular)
        return;
    log_change(txn, row, found, (struct change_author){.source = "outside", .actor = ""});
    if (!found.currency && price_has_plan(&last))
        row->removed = last;
    group->outside_edits++;
}

/* A product that has a state gets its lows from write/prior_window.c, since it may have a history. */
static void start_lows(struct write_txn *txn, struct write_txn_row *row) {
    const struct price_list *list = price_lists_find_for(txn->lists, row->key);
    if (!list || !list->prior_price_days)
        return;
    struct lows lows;
    lows_init(&lows, list->prior_price_days);
    row->state = price_with_lows(row->state, &lows, txn->texts);
}

/* Logs what time, and then plain SQL, have done to the product, as writes would be. An invalid row of
 * `prices` is left out, as if the schema had refused it. */
static void catch_up(struct group *group, struct write_txn_row *row) {
    if (!row->has_state)
        start_lows(&group->txn, row);
    struct price logged = row->state;
    log_boundaries(&group->txn, row);
    if (row->invalid)
        LOG(LOG_WARN, "a row of prices is invalid; its last valid price is served", "product", row->key.text);
    if (!row->invalid && (row->stored.currency != logged.currency || row->stored.regular != logged.regular))
        log_outside_edit(group, row);
    else
        row->must_store |= row->state.regular != logged.regular;
}

/* Nobody reads the lows of a product with no price, so that change is not logged. */
static void set_lows(struct write_txn *txn, struct write_txn_row *row, struct price after,
                     struct change_author author) {
    if (after.currency) {
        after.updated_at = time_of_change(txn, row);
        write_txn_log(txn, row, after, author);
    } else {
        row->state.plan = after.plan;
        row->state_changed = true;
    }
}

static void apply_edit(struct write_txn *txn, struct edit *edit, struct change_author author) {
    struct write_txn_row *row = write_txn_row(txn, edit->key);
    if (edit_changes(edit)) {
        (edit->kind == EDIT_SET_LOWS ? set_lows : log_change)(txn, row, edit->after, author);
        edit->after = row->state;
        row->must_store |= edit->kind != EDIT_SET_LOWS;
    }
    if (edit->kind == EDIT_DELETE && row->removed.currency) { /* It ends the sales that SQL left, too. */
        row->removed = PRICE_ABSENT;
        row->state_changed = true;
    }
    row->must_store |= row->invalid && edit->kind <= EDIT_DELETE;
    /* With nothing to log, it may be price_plans that was found to be wrong. */
    row->must_index |= edit->kind == EDIT_RECONCILE && !row->state_changed;
}

static enum write_result decide_write(struct write_txn *txn, struct write *write,
                                      const struct idempotency_record *record) {
    if (record->found)
        return record->same_request && replay_outcome(write, record) ? WRITE_OK : WRITE_KEY_REUSED;
    bool rejected = false;
    for (struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        if (write->max_move || write->author.forced)
            edit->max_move = write->author.forced ? 0 : write->max_move;
        edit->any_price = write->author.forced;
        edit_decide_in_list(edit, &write_txn_row(txn, edit->key)->state,
                            price_lists_find_for(txn->lists, edit->key), write->author.forced, txn->now,
                            txn->texts);
        rejected |= edit_rejects(edit);
    }
    if (rejected)
        return WRITE_REJECTED;
    for (struct edit *edit = write->edits; edit < write->edits + write->count; edit++)
        apply_edit(txn, edit, write->author);
    return WRITE_OK;
}

/* A retry may land in the same group as its first attempt. It is left for the next transaction, where it
 * finds the stored outcome. */
static bool repeats_earlier_key(const struct group *group, size_t index) {
    const struct write *write = group->writes[index];
    for (size_t i = 0; i < index && write->idempotent && !group->records[index].found; i++)
        if (group->writes[i]->idempotent &&
            memcmp(group->writes[i]->key_hash, write->key_hash, IDEMPOTENCY_HASH_SIZE) == 0)
            return true;
    return false;
}

static void decide(struct group *group) {
    struct write_txn *txn = &group->txn;
    for (size_t i = 0; i < txn->row_count; i++)
        catch_up(group, &txn->rows[i]);
    for (size_t i = 0; i < group->count; i++)
        group->writes[i]->result = repeats_earlier_key(group, i)
                                       ? WRITE_PENDING
                                       : decide_write(txn, group->writes[i], &group->records[i]);
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        if (write->idempotent && write->result == WRITE_OK && !group->records[i].found)
            group->records[i].outcome = encode_outcome(write, txn->changes->len, txn->texts);
    }
}

/* Results have to outlive the transaction's texts, and get their real versions. A dry run has none. */
static void copy_price(const struct write_txn *txn, struct write *write, struct price *price) {
    uint64_t version = write_txn_resolve(price->version, txn->head.revision, txn->changes->len);
    *price = price_copy(*price, write->texts);
    price->version = write->dry_run && version != price->version ? 0 : version;
}

static void copy_results(const struct group *group) {
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        for (size_t j = 0; j < write->count && (write->result == WRITE_OK || write->result == WRITE_REJECTED);
             j++) {
            copy_price(&group->txn, write, &write->edits[j].before);
            copy_price(&group->txn, write, &write->edits[j].after);
        }
    }
}

/* This instance need not read its own changes back, unless somebody else's come before them. */
static void apply_locally(const struct group *group) {
    struct coherence *coherence = group->coherence;
    const struct write_txn *txn = &group->txn;
    unsigned count = txn->changes->len;
    g_autoptr(GArray) changes = g_array_sized_new(FALSE, FALSE, sizeof(struct logged_change), count);
    for (unsigned i = 0; i < count; i++) {
        const struct price_change *change = &g_array_index(txn->changes, struct price_change, i);
        struct logged_change logged = {.key = change->key,
                                       .price = change->after,
                                       .is_boundary = strcmp(change->author.source, SOURCE_SCHEDULE) == 0};
        logged.price.version = write_txn_resolve(logged.price.version, txn->head.revision, count);
        g_array_append_val(changes, logged);
    }
    if (!floors_apply_commit(coherence->floors, txn->head, changes, coherence->log_read_at))
        heartbeat_request(coherence->heartbeat, HEARTBEAT_READ_LOG);
    struct position own = floors_position(coherence->floors);
    roster_acknowledge(coherence->roster, coherence->id, own.epoch, own.revision);
    if (txn->roster)
        floors_release(coherence->floors, coherence->roster, txn->head.revision);
}

void commit_note_head(struct coherence *coherence, const struct write_txn *txn, int64_t sent_at_us,
                      struct write *const *writes, size_t count) {
    if (txn->roster)
        roster_observe(coherence->roster, txn->roster, sent_at_us);
    int64_t now = clock_ms();
    for (size_t i = 0; i < count; i++) {
        struct write *write = writes[i];
        write->head = txn->head;
        write->commit.at = now;
        /* The roster is incomplete if it could not be read, or if a restore may have lost the row of an
         * instance that still has a lease from before this epoch. */
        int64_t leases_from =
            txn->roster ? floors_epoch_seen_at(coherence->floors, txn->head.epoch, now) : now;
        write->commit.leases_end_at = txn->roster && txn->settled ? 0 : leases_from + LEASE_MS;
    }
}

static void note_commit(const struct group *group, int64_t sent_at_us) {
    commit_note_head(group->coherence, &group->txn, sent_at_us, group->writes, group->count);
    apply_locally(group);
    metric_add(METRIC_COMMITS, group->txn.changes->len > 0);
    metric_add(METRIC_OUTSIDE_EDITS, group->outside_edits);
}

enum db_result commit_take_lists(struct coherence *coherence, struct db *db, struct write_txn *txn,
                                 bool dry_run) {
    if (!txn->same_history && !dry_run) { /* A restore or failover, which the heartbeat sorts out. */
        write_txn_rollback(db);
        heartbeat_request(coherence->heartbeat, HEARTBEAT_RECONNECT);
        txn->counter_busy = true;
        return DB_CONFLICT;
    }
    txn->lists = snapshot_get(&coherence->lists);
    if (txn->lists->nonce == txn->lists_nonce)
        return DB_OK;
    /* If they have changed yet again, the commit fails and is tried again. */
    price_lists_unref(txn->lists);
    if (lists_load(db, &txn->lists) == DB_OK)
        return DB_OK;
    write_txn_rollback(db);
    return DB_DOWN;
}

static enum db_result transact(struct group *group, struct db *db) {
    bool dry_run = group->writes[0]->dry_run;
    enum db_result result =
        write_txn_open(&group->txn, db, floors_position(group->coherence->floors), !dry_run);
    if (result == DB_OK)
        result = commit_take_lists(group->coherence, db, &group->txn, dry_run);
    if (result != DB_OK)
        return result;
    decide(group);
    if (group->txn.inserts_wait && !dry_run)
        result = write_txn_insert(&group->txn, db, group->insert_limit);
    group->insert_waited = result == DB_CONFLICT;
    if (result != DB_OK)
        return result;
    int64_t sent_at_us = clock_us();
    result = dry_run ? DB_OK : write_txn_commit(&group->txn, db);
    if (result == DB_OK)
        copy_results(group);
    if (result == DB_OK && !dry_run)
        note_commit(group, sent_at_us);
    return result;
}

/* An INSERT has waited for a gap lock. To find out whose would cost a wait for each try, so every write with
 * a new row is left pending, and the others are committed. */
static void commit_without_inserts(struct group *group, struct db *db) {
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        write->result = WRITE_PENDING;
        for (size_t j = 0; j < write->count; j++)
            write->commit.row_locked |= write_txn_row_is_new(write_txn_row(&group->txn, write->edits[j].key));
        if (!write->commit.row_locked)
            g_ptr_array_add(others, write);
    }
    if (others->len > 0)
        commit_writes(group->coherence, db, (struct write **)others->pdata, others->len);
}

bool commit_group(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count) {
    struct group group = {.coherence = coherence, .writes = writes, .count = count};
    group_init(&group);
    enum db_result result = transact(&group, db);
    bool row_locked = result == DB_CONFLICT && !group.txn.counter_busy;
    bool decided = true;
    if (group.insert_waited) {
        commit_without_inserts(&group, db);
    } else if (count > 1 && (result == DB_REFUSED || (row_locked && group.txn.row_count > 1))) {
        decided = false;
    } else if (result == DB_LOST) {
        set_results(&group, WRITE_UNKNOWN);
        heartbeat_request(coherence->heartbeat, HEARTBEAT_READ_LOG);
    } else if (result != DB_OK) {
        set_results(&group, result == DB_CONFLICT ? WRITE_PENDING : WRITE_NO_MYSQL);
        for (size_t i = 0; i < count; i++)
            writes[i]->commit.row_locked = row_locked;
    }
    group_clear(&group);
    return decided;
}

void commit_writes(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count) {
    if (commit_group(coherence, db, writes, count))
        return;
    commit_writes(coherence, db, writes, count / 2);
    commit_writes(coherence, db, writes + count / 2, count - count / 2);
}

enum db_result commit_try_rows(struct coherence *coherence, struct db *db, const struct write *write,
                               struct edit *edits, size_t count) {
    struct write part = {
        .edits = edits, .count = count, .author = write->author, .max_move = write->max_move};
    struct group group = {.coherence = coherence, .writes = &(struct write *){&part}, .count = 1};
    group_init(&group);
    enum db_result result = write_txn_open(&group.txn, db, floors_position(coherence->floors), true);
    if (result == DB_OK && group.txn.same_history) { /* Otherwise the transaction may be gone. */
        group.txn.lists = snapshot_get(&coherence->lists);
        decide(&group);
        result = write_txn_insert(&group.txn, db, write->commit.insert_limit);
    }
    if (result == DB_OK)
        write_txn_rollback(db);
    group_clear(&group);
    return result;
}
