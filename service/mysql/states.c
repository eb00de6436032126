#include "mysql/states.h"

#include "base/log.h"
#include "mysql/client/sql.h"

enum { EPOCH = 7, HEAD, SAME_SERVER, READ_ONLY };

struct found {
    GHashTable *entries; /* by key; NULL for a state that cannot be read */
    uint64_t epoch, head;
    bool has_counter, read_only;
};

static void read_state(void *context, const struct db_row *row) {
    struct found *found = context;
    found->has_counter = true;
    found->epoch = sql_number(row, SAME_SERVER) ? sql_number(row, EPOCH) : 0;
    found->head = sql_number(row, HEAD);
    found->read_only = sql_number(row, READ_ONLY);
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (!sql_key(row, 0, &key, storage))
        return;
    struct state_load *load = g_hash_table_lookup(found->entries, &key);
    if (load && sql_price(row, 2, &price)) {
        load->entry = entry_new(key, &price, found->epoch, found->head, 0);
    } else {
        LOG(LOG_ERROR, "a row of price_states is damaged", "product", key.text);
        g_hash_table_remove(found->entries, &key);
    }
}

/* The head comes in the same statement as the rows, so both are from one snapshot. */
static GString *build_query(const char *purpose, struct state_load *const *loads, size_t count,
                            GHashTable *distinct) {
    GString *sql = g_string_new(NULL);
    g_string_printf(sql,
                    "/* %s */ SELECT " SQL_STATE_COLUMNS ", epoch, head, server = @server, " DB_IS_READ_ONLY
                    " FROM prices_revision LEFT JOIN price_states FORCE INDEX (PRIMARY) ON ",
                    purpose);
    struct sql_keys keys = {0};
    for (size_t i = 0; i < count; i++) {
        loads[i]->entry = NULL;
        if (g_hash_table_insert(distinct, &loads[i]->key, loads[i]))
            sql_keys_add(&keys, sql, &loads[i]->key);
    }
    sql_keys_end(sql);
    return g_string_append(sql, " WHERE id = 1");
}

/* False if the epoch is another server's. */
static bool try_load(struct db *db, const char *purpose, struct state_load *const *loads, size_t count,
                     bool last_try) {
    g_autoptr(GHashTable) distinct = key_table_new();
    g_autoptr(GString) sql = build_query(purpose, loads, count, distinct);
    struct found found = {.entries = distinct};
    enum db_result result = db_query(db, sql->str, read_state, &found);
    if (result == DB_OK && found.read_only)
        result = db_reject_replica(db);
    bool foreign = result == DB_OK && found.epoch == 0;
    if (foreign && last_try)
        db_leave_other_server(db);
    else if (foreign)
        db_disconnect(db);
    /* A server that has restarted or been promoted has the true prices even before a new epoch names it. A
     * cluster node without the epoch may lag, so it is not used. */
    bool usable =
        result == DB_OK && found.has_counter && (!foreign || (last_try && !db_is_multi_primary(db)));

    for (size_t i = 0; i < count; i++) {
        struct state_load *load = loads[i];
        const struct state_load *same_key = g_hash_table_lookup(distinct, &load->key);
        if (!usable || !same_key)
            g_clear_pointer(&load->entry, entry_unref);
        else if (!load->entry)
            load->entry = entry_new(load->key, same_key->entry ? &same_key->entry->price : &PRICE_ABSENT,
                                    found.epoch, found.head, 0);
    }
    return !foreign;
}

/* If the epoch seems to be another server's, this session's @server may be out of date. The second try is on
 * a new session, which also finds out whether the server has become a replica. */
void states_load(struct db *db, const char *purpose, struct state_load *const *loads, size_t count) {
    if (!try_load(db, purpose, loads, count, false))
        try_load(db, purpose, loads, count, true);
}

struct page {
    struct state_scan *scan;
    struct floor stamp;
    bool read_only;
    size_t rows;
    char last[KEY_SIZE];
};

static void read_page_row(void *context, const struct db_row *row) {
    struct page *page = context;
    if (row->statement == 0) {
        page->stamp = (struct floor){sql_number(row, 0), sql_number(row, 1)};
        page->read_only = sql_number(row, 2);
        return;
    }
    page->rows++;
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (!sql_key(row, 0, &key, storage))
        return;
    key_copy_to(key, page->last);
    if (page->stamp.epoch && !page->read_only)
        page->scan->on_price(page->scan, key, sql_price(row, 2, &price) ? &price : NULL, page->stamp);
}

/* The head is read before the rows and not with each, which saves MySQL work. A stamp that is
 * too low is safe. */
enum db_result states_scan(struct db *db, struct state_scan *scan, size_t most) {
    g_autoptr(GString) sql = g_string_new(
        "/* preload */ SELECT IF(server = @server, epoch, 0), head, " DB_IS_READ_ONLY
        " FROM prices_revision; SELECT " SQL_STATE_COLUMNS " FROM price_states FORCE INDEX (PRIMARY)");
    if (*scan->after)
        sql_append_after_key(g_string_append(sql, " WHERE "), scan->after);
    g_string_append_printf(sql, " ORDER BY 1, 2 LIMIT %zu", most);
    struct page page = {.scan = scan};
    enum db_result result = db_query(db, sql->str, read_page_row, &page);
    if (result != DB_OK)
        return result;
    if (page.read_only)
        return db_reject_replica(db);
    if (page.stamp.epoch == 0) { /* This session's @server may be out of date. */
        db_disconnect(db);
        return DB_DOWN;
    }
    g_strlcpy(scan->after, page.rows == most ? page.last : "", KEY_SIZE);
    return DB_OK;
}

enum db_result states_list_keys(struct db *db, char after[static KEY_SIZE], size_t most, GPtrArray *names) {
    g_autoptr(GString) sql = g_string_new("/* audit */ SELECT price_list, product_id FROM price_states");
    if (*after)
        sql_append_after_key(g_string_append(sql, " WHERE "), after);
    g_string_append_printf(sql, " ORDER BY 1, 2 LIMIT %zu", most);
    size_t before = names->len;
    enum db_result result = db_query(db, sql->str, sql_collect_key, names);
    if (result == DB_OK)
        g_strlcpy(after, names->len - before == most ? names->pdata[names->len - 1] : "", KEY_SIZE);
    return result;
}
