#include "mysql/sample.h"

#include "mysql/client/sql.h"
#include "price/entry.h"

static void add_name(void *names, const struct db_row *row) {
    char storage[KEY_SIZE];
    struct key key;
    if (sql_key(row, 0, &key, storage))
        g_ptr_array_add(names, g_strdup(key.text));
}

enum db_result sample_walk(struct db *db, char after[static KEY_SIZE], size_t most, GPtrArray *names) {
    g_autoptr(GString) sql = g_string_new("/* audit */ SELECT price_list, product_id FROM price_states");
    if (*after) {
        struct key key = key_view(after);
        g_autofree char *list = g_strndup(after, key.list_length); /* a name, with nothing to escape */
        g_string_append_printf(sql, " WHERE price_list > '%s' OR (price_list = '%s' AND product_id > ", list,
                               list);
        sql_append_text(sql, key_id(key));
        g_string_append_c(sql, ')');
    }
    g_string_append_printf(sql, " ORDER BY 1, 2 LIMIT %zu", most);
    size_t before = names->len;
    enum db_result result = db_query(db, sql->str, add_name, names);
    if (result == DB_OK)
        g_strlcpy(after, names->len - before == most ? names->pdata[names->len - 1] : "", KEY_SIZE);
    return result;
}

struct snapshot {
    GHashTable *absent; /* the keys for which no row has come */
    GPtrArray *entries;
    uint64_t epoch, head;
};

static void add_entry(void *context, const struct db_row *row) {
    enum { EPOCH, HEAD, KEY, PRICE = KEY + 2 };
    struct snapshot *snapshot = context;
    snapshot->epoch = sql_number(row, EPOCH);
    snapshot->head = sql_number(row, HEAD);
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (sql_key(row, KEY, &key, storage) && g_hash_table_remove(snapshot->absent, &key) &&
        sql_price(row, PRICE, &price))
        g_ptr_array_add(snapshot->entries, entry_new(key, &price, snapshot->epoch, snapshot->head, 0));
}

enum db_result sample_read(struct db *db, const GPtrArray *names, GPtrArray *entries) {
    g_autoptr(GHashTable) absent = key_table_new();
    g_autofree struct key *keys = g_new(struct key, names->len);
    g_autoptr(GString) sql =
        g_string_new("/* audit */ SELECT epoch, head, " SQL_STATE_COLUMNS
                     " FROM prices_revision LEFT JOIN price_states FORCE INDEX (PRIMARY) ON ");
    struct sql_keys condition = {0};
    for (unsigned i = 0; i < names->len; i++) {
        keys[i] = key_view(names->pdata[i]);
        if (g_hash_table_add(absent, &keys[i]))
            sql_keys_add(&condition, sql, &keys[i]);
    }
    sql_keys_end(sql);
    g_string_append(sql, " WHERE id = 1 AND server = @server");

    struct snapshot snapshot = {.absent = absent, .entries = entries};
    enum db_result result = db_query(db, sql->str, add_entry, &snapshot);
    if (result == DB_OK && snapshot.epoch == 0)
        return db_identify(db); /* It may be this session's @server that is out of date. */
    for (unsigned i = 0; i < names->len; i++)
        if (g_hash_table_remove(absent, &keys[i]))
            g_ptr_array_add(entries, entry_new(keys[i], &PRICE_ABSENT, snapshot.epoch, snapshot.head, 0));
    return result;
}
