#include "write/commit.h"

#include "base/clock.h"
#include "base/log.h"
#include "coherence/heartbeat.h"
#include "write/idempotency.h"

#include <string.h>

struct group {
    struct coherence *coherence;
    struct write *const *writes;
    size_t count;
    struct write_txn txn;
    int64_t outside_edits, insert_ms;
    bool insert_waited;
};

static void set_results(const struct group *group, enum write_result result) {
    for (size_t i = 0; i < group->count; i++)
        group->writes[i]->result = result;
}

static void gather(struct group *group) {
    size_t rows = 0;
    for (size_t i = 0; i < group->count; i++)
        rows += group->writes[i]->count;
    write_txn_init(&group->txn, rows);
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        for (size_t j = 0; j < write->count; j++)
            write_txn_row(&group->txn, write->edits[j].key);
        write->row_held = false;
        group->insert_ms = MAX(group->insert_ms, write->insert_ms);
        write->receipt =
            (struct idempotency_record){.key_hash = write->key_hash, .request_hash = write->request_hash};
        if (write->idempotent)
            g_ptr_array_add(group->txn.receipts, &write->receipt);
    }
}

/* Reconcile: what plain SQL did to the row is logged as a write would be. Sales survive a new amount, and a
 * removal that is undone, as in a reload of the table, but not a new currency. An invalid row is left out, as
 * if the schema had refused it. */
static void log_outside_edit(struct group *group, struct write_txn_row *row) {
    if (row->invalid) {
        LOG(LOG_WARN, "a row of prices is invalid; its last valid price is served", "product", row->key.text);
        return;
    }
    struct price found = row->stored;
    struct price last = row->state.currency ? row->state : row->removed;
    if (found.currency && found.currency == last.currency)
        found.sales = last.sales;
    if (price_equal(&found, &row->state))
        return;
    write_txn_log(&group->txn, row, found, (struct change_author){.source = "outside", .actor = ""});
    if (!found.currency && *last.sales)
        row->removed = last;
    group->outside_edits++;
}

static enum write_result apply(struct write_txn *txn, struct write *write) {
    if (write->receipt.found)
        return write->receipt.same_request && idempotency_replay(write) ? WRITE_OK : WRITE_KEY_REUSED;
    bool rejected = false;
    for (struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        edit_decide(edit, &write_txn_row(txn, edit->key)->state, txn->now);
        rejected |= edit_rejects(edit);
    }
    if (rejected)
        return WRITE_REJECTED;
    for (struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        struct write_txn_row *row = write_txn_row(txn, edit->key);
        if (edit_changes(edit)) {
            write_txn_log(txn, row, edit->after, write->author);
            edit->after = row->state;
        }
        if (edit->kind == EDIT_DELETE && row->removed.currency) { /* It ends the sales that SQL left, too. */
            row->removed = PRICE_ABSENT;
            row->state_changed = true;
        }
        row->must_store |= edit_changes(edit) || (row->invalid && edit->kind <= EDIT_DELETE);
    }
    return WRITE_OK;
}

/* A retry that has caught up with its first attempt goes into the next transaction, and finds its receipt. */
static bool repeats_earlier_key(const struct group *group, size_t index) {
    const struct write *write = group->writes[index];
    for (size_t i = 0; i < index && write->idempotent && !write->receipt.found; i++)
        if (group->writes[i]->idempotent &&
            memcmp(group->writes[i]->key_hash, write->key_hash, IDEMPOTENCY_HASH_SIZE) == 0)
            return true;
    return false;
}

static void decide(struct group *group) {
    struct write_txn *txn = &group->txn;
    for (size_t i = 0; i < txn->row_count; i++)
        log_outside_edit(group, &txn->rows[i]);
    for (size_t i = 0; i < group->count; i++)
        group->writes[i]->result = repeats_earlier_key(group, i) ? WRITE_HELD : apply(txn, group->writes[i]);
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        if (write->idempotent && write->result == WRITE_OK && !write->receipt.found)
            write->receipt.outcome = idempotency_encode(write, txn->changes->len, txn->texts);
    }
}

static void keep_price(const struct write_txn *txn, struct write *write, struct price *price) {
    uint64_t version = write_txn_resolve(price->version, txn->head.revision, txn->changes->len);
    *price = price_copy(*price, write->texts);
    price->version = write->dry_run && version != price->version ? 0 : version;
}

static void keep_results(const struct group *group) {
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        for (size_t j = 0; j < write->count && (write->result == WRITE_OK || write->result == WRITE_REJECTED);
             j++) {
            keep_price(&group->txn, write, &write->edits[j].before);
            keep_price(&group->txn, write, &write->edits[j].after);
        }
    }
}

/* This instance need not read its own changes back, unless somebody else's come before them. */
static void apply_locally(const struct group *group) {
    struct coherence *coherence = group->coherence;
    const GArray *changes = group->txn.changes;
    g_autofree struct key *keys = g_new(struct key, changes->len);
    for (unsigned i = 0; i < changes->len; i++)
        keys[i] = g_array_index(changes, struct price_change, i).key;
    if (!floors_apply_commit(coherence->floors, group->txn.head, keys, changes->len))
        heartbeat_request(coherence->heartbeat, HEARTBEAT_READ_LOG);
    struct position own = floors_position(coherence->floors);
    roster_acknowledge(coherence->roster, coherence->id, own.epoch, own.revision);
}

static void note_commit(const struct group *group, int64_t sent_at_us) {
    const struct write_txn *txn = &group->txn;
    if (txn->roster)
        roster_observe(group->coherence->roster, txn->roster, sent_at_us);
    apply_locally(group);
    metric_add(METRIC_COMMITS, txn->changes->len > 0);
    metric_add(METRIC_OUTSIDE_EDITS, group->outside_edits);
    int64_t now = clock_ms();
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        write->head = txn->head;
        write->committed_at = now;
        /* An instance may hold a lease from before this epoch, whose roster row was lost with the rest. */
        write->must_outwait_leases = !txn->roster || !txn->settled;
        write->leases_from =
            txn->roster ? floors_epoch_seen_at(group->coherence->floors, txn->head.epoch, now) : now;
    }
}

static enum db_result transact(struct group *group, struct db *db) {
    bool dry_run = group->writes[0]->dry_run;
    enum db_result result =
        write_txn_open(&group->txn, db, floors_position(group->coherence->floors), !dry_run);
    if (result != DB_OK)
        return result;
    if (!group->txn.same_past && !dry_run) {
        write_txn_abandon(db);
        heartbeat_request(group->coherence->heartbeat, HEARTBEAT_RECONNECT);
        group->txn.counter_busy = true;
        return DB_HELD;
    }
    decide(group);
    if (group->txn.inserts_wait && !dry_run)
        result = write_txn_insert(&group->txn, db, group->writes[0]->watchdog, group->insert_ms);
    group->insert_waited = result == DB_HELD;
    if (result != DB_OK)
        return result;
    int64_t sent_at_us = clock_us();
    result = dry_run ? DB_OK : write_txn_commit(&group->txn, db);
    if (result == DB_OK)
        keep_results(group);
    if (result == DB_OK && !dry_run)
        note_commit(group, sent_at_us);
    return result;
}

/* Each try at a gap lock costs MySQL a wait, so all writes with a new row step aside at once. */
static void set_creators_aside(struct group *group, struct db *db) {
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (size_t i = 0; i < group->count; i++) {
        struct write *write = group->writes[i];
        write->result = WRITE_HELD;
        for (size_t j = 0; j < write->count; j++)
            write->row_held |= write_txn_row_is_new(write_txn_row(&group->txn, write->edits[j].key));
        if (!write->row_held)
            g_ptr_array_add(others, write);
    }
    if (others->len > 0)
        commit_writes(group->coherence, db, (struct write **)others->pdata, others->len);
}

bool commit_together(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count) {
    struct group group = {.coherence = coherence, .writes = writes, .count = count};
    gather(&group);
    enum db_result result = transact(&group, db);
    bool row_held = result == DB_HELD && !group.txn.counter_busy;
    bool decided = true;
    if (group.insert_waited) {
        set_creators_aside(&group, db);
    } else if (count > 1 && (result == DB_REFUSED || (row_held && group.txn.row_count > 1))) {
        decided = false;
    } else if (result == DB_LOST) {
        set_results(&group, WRITE_UNKNOWN);
        heartbeat_request(coherence->heartbeat, HEARTBEAT_READ_LOG);
    } else if (result != DB_OK) {
        set_results(&group, result == DB_HELD ? WRITE_HELD : WRITE_NO_MYSQL);
        for (size_t i = 0; i < count; i++)
            writes[i]->row_held = row_held;
    }
    write_txn_clear(&group.txn);
    return decided;
}

void commit_writes(struct coherence *coherence, struct db *db, struct write *const *writes, size_t count) {
    if (commit_together(coherence, db, writes, count))
        return;
    commit_writes(coherence, db, writes, count / 2);
    commit_writes(coherence, db, writes + count / 2, count - count / 2);
}

/* Takes the row locks that these edits of the write need, and rolls back. */
static enum db_result try_rows(struct coherence *coherence, struct db *db, const struct write *write,
                               struct edit *edits, size_t count) {
    struct write part = {.edits = edits, .count = count, .author = write->author};
    struct group group = {.coherence = coherence, .writes = &(struct write *){&part}, .count = 1};
    gather(&group);
    enum db_result result = write_txn_open(&group.txn, db, floors_position(coherence->floors), true);
    if (result == DB_OK && group.txn.same_past) { /* Otherwise the transaction may be gone. */
        decide(&group);
        result = write_txn_insert(&group.txn, db, write->watchdog, write->insert_ms);
    }
    if (result == DB_OK)
        write_txn_abandon(db);
    write_txn_clear(&group.txn);
    return result;
}

/* The held row is found once, by halving. From then on only that row is tried, and the others are left alone.
 */
enum write_result commit_probe(struct coherence *coherence, struct db *db, struct write *write) {
    struct edit *first = write->blocker ? write->blocker : write->edits;
    for (size_t count = write->blocker ? 1 : write->count; count > 1;) {
        size_t half = count / 2;
        enum db_result result = try_rows(coherence, db, write, first, half);
        if (result == DB_DOWN)
            return WRITE_NO_MYSQL;
        first += result == DB_HELD ? 0 : half;
        count = result == DB_HELD ? half : count - half;
    }
    write->blocker = first;
    enum db_result result = try_rows(coherence, db, write, first, 1);
    if (result == DB_DOWN)
        return WRITE_NO_MYSQL;
    return result == DB_HELD ? WRITE_HELD : WRITE_OK;
}
