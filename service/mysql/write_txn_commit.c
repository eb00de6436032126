/* The second round trip of a ledger: write, take revisions, commit, read the roster. */
#include "mysql/write_txn.h"

#include "base/random.h"
#include "base/text.h"
#include "mysql/client/sql.h"
#include "mysql/instances.h"

#include <inttypes.h>

#define PLACEHOLDER ((uint64_t)1 << 62)

enum { ROWS_PER_MS = 10 }; /* that a slow server inserts */

struct packet {
    const struct write_txn *txn;
    GString *sql;
    unsigned statements;
    bool in_values;
};

void write_txn_log(struct write_txn *txn, struct write_txn_row *row, struct price after,
                   struct change_author author) {
    after.version = PLACEHOLDER + txn->changes->len;
    after.updated_at = txn->now;
    struct price_change change = {row->key, row->state, after, author};
    g_array_append_val(txn->changes, change);
    row->state = after;
    row->removed = PRICE_ABSENT;
    row->state_changed = true;
}

uint64_t write_txn_resolve(uint64_t version, uint64_t head, size_t changes) {
    return version < PLACEHOLDER ? version : head + 1 - changes + (version - PLACEHOLDER);
}

static void end_statement(struct packet *packet, const char *ending) {
    g_string_append(packet->sql, ending);
    g_string_append_c(packet->sql, ';');
    packet->statements++;
}

/* Opens a row of values, after `insert` if it is the first. */
static void begin_values(struct packet *packet, const char *insert) {
    g_string_append(packet->sql, packet->in_values ? "),(" : insert);
    packet->in_values = true;
}

static void end_values(struct packet *packet, const char *ending) {
    if (packet->in_values)
        end_statement(packet, ending);
    packet->in_values = false;
}

/* The counter's UPDATE leaves the new head in LAST_INSERT_ID(). */
static void append_version(struct packet *packet, uint64_t version) {
    if (version >= PLACEHOLDER) {
        TEXT_APPEND(packet->sql, "LAST_INSERT_ID()-");
        version = packet->txn->changes->len - 1 - (version - PLACEHOLDER);
    }
    text_append_number(packet->sql, version);
}

/* version,time,currency,price,sales. A tombstone takes its currency and sales from `removed`; its NULL price
 * makes every reader ignore them. */
static void append_price(struct packet *packet, const struct price *price, const struct price *removed) {
    append_version(packet, price->version);
    g_string_append_c(packet->sql, ',');
    text_append_number(packet->sql, (uint64_t)price->updated_at);
    g_string_append_c(packet->sql, ',');
    if (removed->currency) {
        sql_append_text(packet->sql, removed->currency->code);
        TEXT_APPEND(packet->sql, ",NULL");
    } else {
        sql_append_amount(packet->sql, price);
    }
    g_string_append_c(packet->sql, ',');
    sql_append_text(packet->sql, removed->currency ? removed->sales : price->sales);
}

/* A row that did not exist could not be locked. A plain INSERT fails if another writer has made it since. */
static void store_amounts(struct packet *packet, bool existing) {
#define INSERT_AMOUNTS "INSERT INTO prices (price_list, product_id, currency, price) VALUES ("
    for (size_t i = 0; i < packet->txn->row_count; i++) {
        const struct write_txn_row *row = &packet->txn->rows[i];
        if (!row->must_store || !row->state.currency || row->in_table != existing)
            continue;
        begin_values(packet, existing
                                 ? INSERT_AMOUNTS
                                 : "/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */ " INSERT_AMOUNTS);
        sql_append_key(packet->sql, row->key);
        g_string_append_c(packet->sql, ',');
        sql_append_amount(packet->sql, &row->state);
    }
    end_values(packet, existing
                           ? ") ON DUPLICATE KEY UPDATE currency = VALUES(currency), price = VALUES(price)"
                           : ")");
}

static void delete_amounts(struct packet *packet) {
    struct sql_keys keys = {0};
    for (size_t i = 0; i < packet->txn->row_count; i++) {
        const struct write_txn_row *row = &packet->txn->rows[i];
        if (!row->must_store || row->state.currency || !row->in_table)
            continue;
        if (!keys.previous) /* The index hint keeps it from scanning, and so waiting for, other rows. */
            TEXT_APPEND(packet->sql, "DELETE prices FROM prices FORCE INDEX (PRIMARY) WHERE ");
        sql_keys_add(&keys, packet->sql, &row->key);
    }
    if (keys.previous) {
        sql_keys_end(packet->sql);
        end_statement(packet, "");
    }
}

/* NULL is an error in strict mode, which stops the packet. */
static void take_revisions(struct packet *packet) {
    const struct write_txn *txn = packet->txn;
    g_string_append_printf(packet->sql,
                           "UPDATE prices_revision SET head = IF(epoch = %" PRIu64 " AND head >= %" PRIu64
                           ", LAST_INSERT_ID(head + %u), NULL) WHERE id = 1",
                           txn->head.epoch, txn->head.revision, txn->changes->len);
    end_statement(packet, "");
}

static void store_changes(struct packet *packet, uint64_t nonce) {
    const GArray *changes = packet->txn->changes;
    for (unsigned i = 0; i < changes->len; i++) {
        const struct price_change *change = &g_array_index(changes, struct price_change, i);
        begin_values(
            packet,
            "INSERT INTO price_changes (price_list, product_id, revision, changed_at_ms, new_currency, "
            "new_price, new_sales, old_version, old_updated_at_ms, old_currency, old_price, "
            "old_sales, source, actor, batch, nonce) VALUES (");
        sql_append_key(packet->sql, change->key);
        g_string_append_c(packet->sql, ',');
        append_price(packet, &change->after, &PRICE_ABSENT);
        g_string_append_c(packet->sql, ',');
        append_price(packet, &change->before, &PRICE_ABSENT);
        const char *texts[] = {change->author.source, change->author.actor, change->author.batch};
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++) {
            g_string_append_c(packet->sql, ',');
            sql_append_text(packet->sql, texts[j]);
        }
        g_string_append_c(packet->sql, ',');
        text_append_number(packet->sql, nonce);
    }
    end_values(packet, ")");
}

/* New states cannot make this wait: they are only ever inserted under the counter. */
static void store_states(struct packet *packet, bool existing) {
    for (size_t i = 0; i < packet->txn->row_count; i++) {
        const struct write_txn_row *row = &packet->txn->rows[i];
        if (!row->state_changed || row->has_state != existing)
            continue;
        begin_values(packet, "INSERT INTO price_states (" SQL_STATE_COLUMNS ") VALUES (");
        sql_append_key(packet->sql, row->key);
        g_string_append_c(packet->sql, ',');
        append_price(packet, &row->state, &row->removed);
    }
    end_values(packet, existing ? ") ON DUPLICATE KEY UPDATE version = VALUES(version), "
                                  "updated_at_ms = VALUES(updated_at_ms), currency = VALUES(currency), "
                                  "price = VALUES(price), sales = VALUES(sales)"
                                : ")");
}

static void store_receipts(struct packet *packet) {
    const struct write_txn *txn = packet->txn;
    for (unsigned i = 0; i < txn->receipts->len; i++) {
        const struct idempotency_record *receipt = txn->receipts->pdata[i];
        if (receipt->found || !receipt->outcome)
            continue;
        begin_values(packet,
                     "INSERT INTO price_idempotency (key_hash, request_hash, created_at_ms, head, outcome) "
                     "VALUES (");
        sql_append_bytes(packet->sql, receipt->key_hash, IDEMPOTENCY_HASH_SIZE);
        g_string_append_c(packet->sql, ',');
        sql_append_bytes(packet->sql, receipt->request_hash, IDEMPOTENCY_HASH_SIZE);
        g_string_append_printf(packet->sql, ",%" PRId64 ",%s,", txn->now,
                               txn->changes->len ? "LAST_INSERT_ID()" : "0");
        sql_append_text(packet->sql, receipt->outcome);
    }
    end_values(packet, ")");
}

enum db_result write_txn_insert(struct write_txn *txn, struct db *db, struct watchdog *watchdog,
                                int64_t limit_ms) {
    g_autoptr(GString) sql = g_string_new("/* insert */ ");
    struct packet packet = {.txn = txn, .sql = sql};
    store_amounts(&packet, false);
    if (packet.statements == 0)
        return DB_OK;
    txn->inserted = true;
    enum db_result result = txn->inserts_wait ? watchdog_run(watchdog, db, sql->str,
                                                             limit_ms + (int64_t)txn->row_count / ROWS_PER_MS)
                                              : db_run(db, sql->str, NULL, NULL);
    return result == DB_LOST ? DB_DOWN : result;
}

enum db_result write_txn_commit(struct write_txn *txn, struct db *db) {
    g_autoptr(GString) sql = g_string_new("/* commit */ ");
    struct packet packet = {.txn = txn, .sql = sql};
    uint64_t nonce = random_id();
    bool has_changes = txn->changes->len > 0;

    /* Whatever can wait for an outside transaction comes before the counter. */
    if (!txn->inserted)
        store_amounts(&packet, false);
    store_amounts(&packet, true);
    delete_amounts(&packet);
    unsigned counter_statement = packet.statements;
    if (has_changes)
        take_revisions(&packet);
    store_changes(&packet, nonce);
    store_states(&packet, false);
    store_states(&packet, true);
    store_receipts(&packet);
    unsigned commit_statement = packet.statements;
    TEXT_APPEND(sql, "COMMIT;" INSTANCES_QUERY);

    txn->roster = g_array_new(FALSE, FALSE, sizeof(struct instance));
    enum db_result result = db_run(db, sql->str, instances_add_row, txn->roster);
    unsigned done = db_statements_done(db);
    if (result != DB_OK)
        g_clear_pointer(&txn->roster, g_array_unref);
    if (done > commit_statement) {
        if (has_changes)
            txn->head = (struct position){txn->head.epoch, db_last_insert_id(db), nonce};
        return DB_OK;
    }
    if (commit_statement == 0)
        return DB_DOWN; /* There was nothing to commit. */
    txn->counter_busy = result == DB_HELD && has_changes && done == counter_statement;
    return done == commit_statement ? DB_LOST : result;
}
