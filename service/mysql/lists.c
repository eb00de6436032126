#include "mysql/lists.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "mysql/client/sql.h"
#include "mysql/instances.h"

#include <inttypes.h>

#define COLUMNS                                                                                          \
    "name, revision, currency_since, deleted, currency, private, fallback, max_move, prior_price_days, " \
    "cache_seconds, changed_at_ms, source, actor, reason"

enum column {
    NAME,
    REVISION,
    CURRENCY_SINCE,
    DELETED,
    CURRENCY,
    PRIVATE,
    FALLBACK,
    MAX_MOVE,
    PRIOR_PRICE_DAYS,
    CACHE_SECONDS,
    CHANGED_AT,
    SOURCE,
    ACTOR,
    REASON,
    COLUMN_COUNT,
};

/* False if the row is damaged. */
static bool read_change(const struct db_row *row, struct list_change *change) {
    *change = (struct list_change){
        .list = {.is_private = sql_number(row, PRIVATE),
                 .currency = currency_find(row->cells[CURRENCY], row->lengths[CURRENCY]),
                 .prior_price_days = (unsigned)sql_number(row, PRIOR_PRICE_DAYS),
                 .cache_seconds = (unsigned)sql_number(row, CACHE_SECONDS),
                 .revision = sql_number(row, REVISION),
                 .currency_since = sql_number(row, CURRENCY_SINCE)},
        .deleted = sql_number(row, DELETED),
        .changed_at = (int64_t)sql_number(row, CHANGED_AT),
        .author = {.source = row->cells[SOURCE], .actor = row->cells[ACTOR], .reason = row->cells[REASON]}};
    struct price_list *list = &change->list;
    g_strlcpy(list->name, row->cells[NAME], sizeof list->name);
    g_strlcpy(list->fallback_name, row->cells[FALLBACK], sizeof list->fallback_name);
    return text_is_name(list->name, LIST_NAME_MAX) && (list->currency || price_list_is_default(list)) &&
           money_parse(row->cells[MAX_MOVE], row->lengths[MAX_MOVE], &list->max_move) == MONEY_OK;
}

struct loading {
    GArray *items;
    uint64_t epoch, head, nonce, revision;
    bool damaged;
};

static void read_state(void *context, const struct db_row *row) {
    enum { EPOCH = COLUMN_COUNT, HEAD, NONCE };
    struct loading *loading = context;
    loading->epoch = sql_number(row, EPOCH);
    loading->head = sql_number(row, HEAD);
    loading->nonce = sql_number(row, NONCE);
    if (!row->cells[NAME]) { /* With a nonce, a restore has created the table and not yet filled it. */
        loading->damaged = loading->nonce != 0;
        return;
    }
    struct list_change change;
    loading->damaged |= !read_change(row, &change);
    loading->revision = MAX(loading->revision, change.list.revision);
    if (!change.deleted)
        g_array_append_val(loading->items, change.list);
}

/* The counter comes in the same statement as the rows, so both are from one snapshot. */
enum db_result lists_load(struct db *db, const struct price_lists **lists) {
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct price_list));
    struct loading loading = {.items = items};
    enum db_result result =
        db_run(db,
               "/* lists */ SELECT " COLUMNS ", epoch, head, lists_nonce FROM prices_revision LEFT JOIN "
               "((SELECT name, MAX(revision) AS revision FROM price_lists GROUP BY name) latest "
               "JOIN price_lists USING (name, revision)) ON TRUE WHERE id = 1 ORDER BY name",
               read_state, &loading);
    *lists = NULL;
    if (result != DB_OK || loading.epoch == 0)
        return result == DB_OK ? DB_REFUSED : result;
    struct price_lists *loaded = price_lists_new(items);
    loaded->epoch = loading.epoch;
    loaded->head = loading.head;
    loaded->nonce = loading.nonce;
    loaded->revision = loading.revision;
    for (size_t i = 0; i < loaded->count; i++)
        loading.damaged |= price_list_check_fallback(&loaded->items[i]) != FALLBACK_OK;
    if (loading.damaged) {
        LOG(LOG_ERROR, "price_lists is damaged, or is being restored");
        price_lists_unref(loaded);
        return DB_REFUSED;
    }
    *lists = loaded;
    return DB_OK;
}

/* A replica may lag, and so may a node of a cluster that does not have the epoch. */
enum db_result lists_are_current(struct db *db, const struct price_lists *lists, bool *current) {
    enum { NO_ANSWER = 2 };
    g_autofree char *sql =
        g_strdup_printf("/* lists */ SELECT lists_nonce = %" PRIu64
                        " FROM prices_revision WHERE id = 1 AND NOT " DB_IS_READ_ONLY "%s",
                        lists->nonce, db_is_multi_primary(db) ? " AND server = @server" : "");
    uint64_t answer = NO_ANSWER;
    enum db_result result = db_query_number(db, sql, &answer);
    *current = answer == 1;
    if (result != DB_OK || answer != NO_ANSWER)
        return result;
    db_disconnect(db); /* The address may lead to the primary next time. */
    return DB_DOWN;
}

struct history {
    list_change_fn *on_change;
    void *context;
    bool damaged;
};

static void read_history_row(void *context, const struct db_row *row) {
    struct history *history = context;
    struct list_change change;
    if (read_change(row, &change))
        history->on_change(history->context, &change);
    else
        history->damaged = true;
}

enum db_result lists_read_history(struct db *db, const char *name, uint64_t below, unsigned limit,
                                  list_change_fn *on_change, void *context) {
    g_autoptr(GString) sql =
        g_string_new("/* list history */ SELECT " COLUMNS " FROM price_lists WHERE name = ");
    sql_append_text(sql, name);
    g_string_append_printf(sql, " AND revision < %" PRIu64 " ORDER BY revision DESC LIMIT %u", below, limit);
    struct history history = {on_change, context, false};
    enum db_result result = db_query(db, sql->str, read_history_row, &history);
    return history.damaged ? DB_REFUSED : result;
}

/* One row of COLUMNS. `revisions` is SQL for the second and the third. */
static void append_row(GString *sql, const struct list_change *change, const char *revisions) {
    const struct price_list *list = &change->list;
    g_string_append_printf(sql, "('%s', %s, %d, '%s', %d, '%s', ", list->name, revisions, change->deleted,
                           list->currency ? list->currency->code : "", list->is_private, list->fallback_name);
    money_append(sql, list->max_move, MONEY_DECIMALS);
    g_string_append_printf(sql, ", %u, %u, %" PRId64 ", '%s', ", list->prior_price_days, list->cache_seconds,
                           change->changed_at, change->author.source);
    sql_append_text(sql, change->author.actor);
    g_string_append_c(sql, ',');
    sql_append_text(sql, change->author.reason);
    g_string_append_c(sql, ')');
}

enum db_result lists_add_from_settings(struct db *db, const GPtrArray *lists) {
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql,
                    "/* add lists */ START TRANSACTION;UPDATE prices_revision SET lists_nonce = %" PRIu64
                    " WHERE id = 1;INSERT IGNORE INTO price_lists (" COLUMNS ") VALUES ",
                    random_id());
    for (unsigned i = 0; i < lists->len; i++) {
        struct list_change change = {.list = *(const struct price_list *)lists->pdata[i],
                                     .changed_at = clock_wall_ms(),
                                     .author = {.source = "settings", .actor = ""}};
        append_row(g_string_append(sql, i ? "," : ""), &change, "0, 0");
    }
    return db_run(db, g_string_append(sql, ";COMMIT")->str, NULL, NULL);
}

enum db_result lists_has_prices(struct db *db, const char *name, bool *has_prices) {
    g_autofree char *sql = g_strdup_printf(
        "/* has prices */ SELECT 1 FROM price_states WHERE price_list = '%s' AND price IS NOT NULL LIMIT 1",
        name);
    uint64_t found = 0;
    enum db_result result = db_query_number(db, sql, &found);
    *has_prices = found != 0;
    return result;
}

/* Assigning NULL is an error, which ends the packet. A price that came after lists_has_prices() is in the log
 * by the time that this has the counter. One that comes later finds another `lists_nonce`. */
enum db_result lists_commit(struct db *db, struct write_txn *txn, const struct list_edit *edit,
                            struct change_author author) {
    uint64_t nonce = random_id();
    g_autoptr(GString) revisions = g_string_new("LAST_INSERT_ID(), ");
    if (edit->must_be_empty)
        g_string_printf(
            revisions,
            "IF(EXISTS (SELECT 1 FROM price_changes FORCE INDEX (PRIMARY) WHERE revision > %" PRIu64
            " AND price_list = '%s'), NULL, LAST_INSERT_ID()), ",
            txn->head.revision, edit->after.name);
    if (edit->sets_currency)
        TEXT_APPEND(revisions, "LAST_INSERT_ID()");
    else
        text_append_number(revisions, edit->after.currency_since);

    g_autoptr(GString) sql = g_string_new("/* change list */ START TRANSACTION;");
    write_txn_append_counter(sql, txn, 1);
    g_string_append_printf(sql,
                           ";UPDATE prices_revision SET lists_nonce = %" PRIu64 " WHERE id = 1;"
                           "INSERT INTO price_changes (revision, nonce, changed_at_ms, source) "
                           "VALUES (LAST_INSERT_ID(), %" PRIu64 ", %" PRId64 ", 'list');"
                           "INSERT INTO price_lists (" COLUMNS ") VALUES ",
                           nonce, nonce, txn->now);
    append_row(sql, &(struct list_change){edit->after, edit->deletes, txn->now, author}, revisions->str);
    unsigned commit_statement = 5;
    if (idempotency_append_insert(g_string_append_c(sql, ';'), txn->records, txn->now, "LAST_INSERT_ID()")) {
        g_string_append_c(sql, ';');
        commit_statement++;
    }
    return write_txn_send(txn, db, sql, commit_statement, nonce);
}
