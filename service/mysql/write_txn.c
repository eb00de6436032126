#include "mysql/write_txn.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "mysql/client/sql.h"
#include "mysql/instances.h"
#include "price/plan.h"

#include <inttypes.h>

/* Versions from here up stand for the transaction's own changes, by index, until they have revisions. */
#define PLACEHOLDER ((uint64_t)1 << 62)

enum { ROWS_PER_MS = 10 }; /* that a slow server inserts */

void write_txn_init(struct write_txn *txn, size_t most_rows) {
    *txn = (struct write_txn){.texts = g_string_chunk_new(256),
                              .rows = g_new(struct write_txn_row, most_rows),
                              .rows_by_key = key_table_new(),
                              .records = g_ptr_array_new(),
                              .changes = g_array_new(FALSE, FALSE, sizeof(struct price_change))};
}

void write_txn_clear(struct write_txn *txn) {
    g_string_chunk_free(txn->texts);
    g_free(txn->rows);
    g_hash_table_unref(txn->rows_by_key);
    g_ptr_array_unref(txn->records);
    g_array_unref(txn->changes);
    g_clear_pointer(&txn->roster, g_array_unref);
    price_lists_unref(txn->lists);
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

/* The first round trip: lock and read. */

enum statement { BEGIN, STATES, PRICES, COUNTER, IDEMPOTENCY_KEYS };

struct opening {
    struct write_txn *txn;
    struct position known;
    bool read_only, same_server, damaged;
};

static void read_removed(struct write_txn *txn, struct write_txn_row *row, const struct db_row *cells) {
    enum { CURRENCY = 4, SALES = 6 };
    struct price_plan plan;
    if (row->state.currency || !cells->cells[CURRENCY] || !price_plan_parse(cells->cells[SALES], &plan))
        return;
    row->removed.currency = currency_find(cells->cells[CURRENCY], cells->lengths[CURRENCY]);
    row->removed.plan = g_string_chunk_insert(txn->texts, cells->cells[SALES]);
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
    enum { EPOCH, HEAD, SETTLED, SAME_SERVER, READ_ONLY, KNOWN_NONCE, IS_MARIADB, LISTS_NONCE };
    struct write_txn *txn = opening->txn;
    txn->head = (struct position){sql_number(row, EPOCH), sql_number(row, HEAD), 0};
    txn->lists_nonce = sql_number(row, LISTS_NONCE);
    txn->settled = sql_number(row, SETTLED);
    txn->inserts_wait = !sql_number(row, IS_MARIADB);
    opening->same_server = sql_number(row, SAME_SERVER);
    opening->read_only = sql_number(row, READ_ONLY);
    txn->same_history = opening->same_server && txn->head.epoch == opening->known.epoch &&
                        txn->head.revision >= opening->known.revision &&
                        sql_number(row, KNOWN_NONCE) == opening->known.nonce;
}

static void read_row(void *context, const struct db_row *row) {
    struct opening *opening = context;
    if (row->statement == COUNTER)
        read_counter(opening, row);
    else if (row->statement == IDEMPOTENCY_KEYS)
        idempotency_read_row(opening->txn->records, row, opening->txn->texts);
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

/* The query of the counter also checks that the log still has `known`. The transaction's metadata locks keep
 * a restore from replacing the tables between that check and the commit. */
enum db_result write_txn_open(struct write_txn *txn, struct db *db, struct position known, bool lock) {
    g_autoptr(GString) sql =
        g_string_new(lock ? "/* lock rows */ START TRANSACTION;" : "/* dry run */ DO 0;");
    append_product_queries(sql, txn, lock ? " FOR UPDATE NOWAIT;" : ";");
    g_string_append_printf(sql,
                           "SELECT epoch, head, settled, server = @server, " DB_IS_READ_ONLY
                           ", (SELECT nonce FROM price_changes WHERE revision = %" PRIu64
                           "), 0 /*M! + 1 */, lists_nonce FROM prices_revision WHERE id = 1",
                           known.revision);
    if (txn->records->len > 0)
        idempotency_append_select(g_string_append_c(sql, ';'), txn->records);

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
    write_txn_rollback(db);
    return DB_REFUSED;
}

void write_txn_rollback(struct db *db) {
    if (db_run(db, "ROLLBACK", NULL, NULL) != DB_OK)
        db_disconnect(db);
}

void write_txn_log(struct write_txn *txn, struct write_txn_row *row, struct price after,
                   struct change_author author) {
    after.version = PLACEHOLDER + txn->changes->len;
    struct price_change change = {row->key, row->state, after, author};
    g_array_append_val(txn->changes, change);
    row->must_index |= price_has_plan(&row->state) || price_has_plan(&after);
    row->state = after;
    row->removed = PRICE_ABSENT;
    row->state_changed = true;
}

uint64_t write_txn_resolve(uint64_t version, uint64_t head, size_t changes) {
    return version < PLACEHOLDER ? version : head + 1 - changes + (version - PLACEHOLDER);
}

/* The second round trip: write, take revisions, commit, and read the roster. */

struct packet {
    const struct write_txn *txn;
    GString *sql;
    unsigned statements;
    bool in_values;
};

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

/* version,time,currency,price,plan. A tombstone takes its currency, sales and schedule from `removed`; its
 * NULL price makes every reader ignore them. */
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
    g_autofree char *joined = removed->currency ? g_strdup_printf("%.*s%s", (int)price_plan_length(removed),
                                                                  removed->plan, price->plan)
                                                : NULL;
    sql_append_text(packet->sql, joined ? joined : price->plan);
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

static bool loses_amount(const struct write_txn_row *row) {
    return row->must_store && !row->state.currency && row->in_table;
}

static bool loses_plan(const struct write_txn_row *row) {
    return row->must_index && !price_has_plan(&row->state);
}

static void delete_rows(struct packet *packet, const char *table,
                        bool (*goes)(const struct write_txn_row *row)) {
    struct sql_keys keys = {0};
    for (size_t i = 0; i < packet->txn->row_count; i++) {
        const struct write_txn_row *row = &packet->txn->rows[i];
        if (!goes(row))
            continue;
        if (!keys.previous) /* The index hint keeps it from scanning, and so waiting for, other rows. */
            g_string_append_printf(packet->sql, "DELETE %s FROM %s FORCE INDEX (PRIMARY) WHERE ", table,
                                   table);
        sql_keys_add(&keys, packet->sql, &row->key);
    }
    if (keys.previous) {
        sql_keys_end(packet->sql);
        end_statement(packet, "");
    }
}

/* If the epoch or a list has changed, or the counter has gone back, this assigns NULL. That is an error in
 * strict mode, so the rest of the packet does not run. */
void write_txn_append_counter(GString *sql, const struct write_txn *txn, unsigned revisions) {
    g_string_append_printf(sql,
                           "UPDATE prices_revision SET head = IF(epoch = %" PRIu64 " AND head >= %" PRIu64
                           " AND lists_nonce = %" PRIu64 ", LAST_INSERT_ID(head + %u), NULL)%s WHERE id = 1",
                           txn->head.epoch, txn->head.revision, txn->lists_nonce, revisions,
                           txn->is_unlocked ? ", unlocked_head = head" : "");
}

static void take_revisions(struct packet *packet) {
    write_txn_append_counter(packet->sql, packet->txn, packet->txn->changes->len);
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
            "old_sales, source, actor, batch, reason, forced, nonce) VALUES (");
        sql_append_key(packet->sql, change->key);
        g_string_append_c(packet->sql, ',');
        append_price(packet, &change->after, &PRICE_ABSENT);
        g_string_append_c(packet->sql, ',');
        append_price(packet, &change->before, &PRICE_ABSENT);
        const char *texts[] = {change->author.source, change->author.actor, change->author.batch,
                               change->author.reason};
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++) {
            g_string_append_c(packet->sql, ',');
            sql_append_text(packet->sql, texts[j]);
        }
        g_string_append(packet->sql, change->author.forced ? ",1," : ",0,");
        text_append_number(packet->sql, nonce);
    }
    end_values(packet, ")");
}

/* Inserting a state never waits for another writer's insert, since only the transaction that has locked the
 * counter inserts states. */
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

static void store_plans(struct packet *packet) {
    for (size_t i = 0; i < packet->txn->row_count; i++) {
        const struct write_txn_row *row = &packet->txn->rows[i];
        if (!row->must_index || !price_has_plan(&row->state))
            continue;
        begin_values(packet, "INSERT INTO price_plans (price_list, product_id, version, due_at_ms) VALUES (");
        sql_append_key(packet->sql, row->key);
        g_string_append_c(packet->sql, ',');
        append_version(packet, row->state.version);
        text_append_number(g_string_append_c(packet->sql, ','), (uint64_t)price_next_boundary(&row->state));
    }
    end_values(packet, ") ON DUPLICATE KEY UPDATE version = VALUES(version), due_at_ms = VALUES(due_at_ms)");
    delete_rows(packet, "price_plans", loses_plan);
}

enum db_result write_txn_insert(struct write_txn *txn, struct db *db, struct time_limit limit) {
    g_autoptr(GString) sql = g_string_new("/* insert */ ");
    struct packet packet = {.txn = txn, .sql = sql};
    store_amounts(&packet, false);
    if (packet.statements == 0)
        return DB_OK;
    txn->inserted = true;
    limit.ms += (int64_t)txn->row_count / ROWS_PER_MS;
    enum db_result result =
        txn->inserts_wait ? watchdog_run(db, sql->str, limit) : db_run(db, sql->str, NULL, NULL);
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
    delete_rows(&packet, "prices", loses_amount);
    unsigned counter_statement = packet.statements;
    if (has_changes)
        take_revisions(&packet);
    store_changes(&packet, nonce);
    store_states(&packet, false);
    store_states(&packet, true);
    store_plans(&packet);
    if (idempotency_append_insert(sql, txn->records, txn->now, has_changes ? "LAST_INSERT_ID()" : "0"))
        end_statement(&packet, "");
    enum db_result result = write_txn_send(txn, db, sql, packet.statements, has_changes ? nonce : 0);
    txn->counter_busy = result == DB_CONFLICT && has_changes && db_statements_done(db) == counter_statement;
    return result;
}

enum db_result write_txn_send(struct write_txn *txn, struct db *db, GString *sql, unsigned statements,
                              uint64_t nonce) {
    TEXT_APPEND(sql, "COMMIT;" INSTANCES_QUERY);
    txn->roster = g_array_new(FALSE, FALSE, sizeof(struct instance));
    enum db_result result = db_run(db, sql->str, instances_add_row, txn->roster);
    unsigned done = db_statements_done(db);
    if (result != DB_OK)
        g_clear_pointer(&txn->roster, g_array_unref);
    if (done > statements) {
        if (nonce)
            txn->head = (struct position){txn->head.epoch, db_last_insert_id(db), nonce};
        return DB_OK;
    }
    if (statements == 0)
        return DB_DOWN; /* There was nothing to commit. */
    return done == statements ? DB_LOST : result;
}
