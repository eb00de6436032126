/* The first round trip of a ledger: lock and read. */
#include "mysql/write_txn.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "mysql/client/sql.h"

#include <inttypes.h>
#include <string.h>

enum statement { BEGIN, STATES, TABLE, COUNTER, RECEIPTS };

struct opening {
    struct write_txn *txn;
    struct position known;
    bool read_only, same_server, damaged;
};

void write_txn_init(struct write_txn *txn, size_t most_rows) {
    *txn = (struct write_txn){.texts = g_string_chunk_new(256),
                              .rows = g_new(struct write_txn_row, most_rows),
                              .rows_by_key = key_table_new(),
                              .receipts = g_ptr_array_new(),
                              .changes = g_array_new(FALSE, FALSE, sizeof(struct price_change))};
}

void write_txn_clear(struct write_txn *txn) {
    g_string_chunk_free(txn->texts);
    g_free(txn->rows);
    g_hash_table_unref(txn->rows_by_key);
    g_ptr_array_unref(txn->receipts);
    g_array_unref(txn->changes);
    g_clear_pointer(&txn->roster, g_array_unref);
}

struct write_txn_row *write_txn_row(struct write_txn *txn, struct key key) {
    struct write_txn_row *row = g_hash_table_lookup(txn->rows_by_key, &key);
    if (row)
        return row;
    row = &txn->rows[txn->row_count++];
    *row = (struct write_txn_row){
        .key = key, .state = PRICE_ABSENT, .stored = PRICE_ABSENT, .removed = PRICE_ABSENT};
    g_hash_table_insert(txn->rows_by_key, &row->key, row);
    return row;
}

static void read_removed(struct write_txn *txn, struct write_txn_row *row, const struct db_row *cells) {
    enum { CURRENCY = 4, SALES = 6 };
    struct sales sales;
    if (row->state.currency || !cells->cells[CURRENCY] || !sales_parse(cells->cells[SALES], &sales))
        return;
    row->removed.currency = currency_find(cells->cells[CURRENCY], cells->lengths[CURRENCY]);
    row->removed.sales = g_string_chunk_insert(txn->texts, cells->cells[SALES]);
}

static void read_product(struct opening *opening, const struct db_row *cells) {
    char storage[KEY_SIZE];
    struct key key;
    struct write_txn_row *row =
        sql_key(cells, 0, &key, storage) ? g_hash_table_lookup(opening->txn->rows_by_key, &key) : NULL;
    if (!row) {
        opening->damaged = true;
    } else if (cells->statement == STATES) {
        row->has_state = true;
        opening->damaged |= !sql_price(cells, 2, &row->state);
        row->state = price_copy(row->state, opening->txn->texts);
        read_removed(opening->txn, row, cells);
    } else {
        row->in_table = true;
        row->invalid = !sql_amount(cells, 2, &row->stored);
    }
}

static void read_counter(struct opening *opening, const struct db_row *row) {
    enum { EPOCH, HEAD, SETTLED, SAME_SERVER, READ_ONLY, KNOWN_NONCE, IS_MARIADB };
    struct write_txn *txn = opening->txn;
    txn->head = (struct position){sql_number(row, EPOCH), sql_number(row, HEAD), 0};
    txn->settled = sql_number(row, SETTLED);
    txn->inserts_wait = !sql_number(row, IS_MARIADB);
    opening->same_server = sql_number(row, SAME_SERVER);
    opening->read_only = sql_number(row, READ_ONLY);
    txn->same_past = opening->same_server && txn->head.epoch == opening->known.epoch &&
                     txn->head.revision >= opening->known.revision &&
                     sql_number(row, KNOWN_NONCE) == opening->known.nonce;
}

static void read_receipt(struct write_txn *txn, const struct db_row *row) {
    for (unsigned i = 0; i < txn->receipts->len; i++) {
        struct idempotency_record *receipt = txn->receipts->pdata[i];
        if (memcmp(receipt->key_hash, row->cells[0], IDEMPOTENCY_HASH_SIZE) != 0)
            continue;
        receipt->found = true;
        receipt->same_request = memcmp(receipt->request_hash, row->cells[1], IDEMPOTENCY_HASH_SIZE) == 0;
        receipt->head = sql_number(row, 2);
        receipt->outcome = g_string_chunk_insert(txn->texts, row->cells[3]);
    }
}

static void read_row(void *context, const struct db_row *row) {
    struct opening *opening = context;
    if (row->statement == COUNTER)
        read_counter(opening, row);
    else if (row->statement == RECEIPTS)
        read_receipt(opening->txn, row);
    else
        read_product(opening, row);
}

static void append_product_queries(GString *sql, const struct write_txn *txn, const char *locking) {
    g_autoptr(GString) condition = g_string_new(" FORCE INDEX (PRIMARY) WHERE ");
    struct sql_keys keys = {0};
    for (size_t i = 0; i < txn->row_count; i++)
        sql_keys_add(&keys, condition, &txn->rows[i].key);
    sql_keys_end(condition);
    g_string_append(condition, locking);
    TEXT_APPEND(sql, "SELECT " SQL_STATE_COLUMNS " FROM price_states");
    g_string_append(sql, condition->str);
    TEXT_APPEND(sql, "SELECT price_list, product_id, currency, price FROM prices");
    g_string_append(sql, condition->str);
}

static void append_receipt_query(GString *sql, const GPtrArray *receipts) {
    for (unsigned i = 0; i < receipts->len; i++) {
        g_string_append(sql, i ? ","
                               : ";SELECT key_hash, request_hash, head, outcome FROM price_idempotency "
                                 "WHERE key_hash IN (");
        sql_append_bytes(sql, ((const struct idempotency_record *)receipts->pdata[i])->key_hash,
                         IDEMPOTENCY_HASH_SIZE);
    }
    if (receipts->len > 0)
        g_string_append_c(sql, ')');
}

/* The transaction's metadata locks keep a restore from replacing these tables between the check of the log
 * and the commit. */
enum db_result write_txn_open(struct write_txn *txn, struct db *db, struct position known, bool lock) {
    g_autoptr(GString) sql =
        g_string_new(lock ? "/* lock rows */ START TRANSACTION;" : "/* dry run */ DO 0;");
    append_product_queries(sql, txn, lock ? " FOR UPDATE NOWAIT;" : ";");
    g_string_append_printf(sql,
                           "SELECT epoch, head, settled, server = @server, " DB_IS_READ_ONLY
                           ", (SELECT nonce FROM price_changes WHERE revision = %" PRIu64
                           "), 0 /*M! + 1 */ FROM prices_revision WHERE id = 1",
                           known.revision);
    append_receipt_query(sql, txn->receipts);

    struct opening opening = {.txn = txn, .known = known};
    enum db_result result = db_query(db, sql->str, read_row, &opening);
    txn->now = clock_wall_ms();
    if (result != DB_OK)
        return result == DB_LOST ? DB_DOWN : result;
    if (opening.read_only)
        return db_reject_replica(db);
    if (!opening.same_server)
        db_disconnect(db); /* It may be this session's @server that is out of date. */
    if (!opening.damaged)
        return DB_OK;
    LOG(LOG_ERROR, "a row of price_states is damaged", "near", txn->rows[0].key.text);
    write_txn_abandon(db);
    return DB_REFUSED;
}

void write_txn_abandon(struct db *db) {
    if (db_run(db, "ROLLBACK", NULL, NULL) != DB_OK)
        db_disconnect(db);
}
