#include "mysql/pins.h"

#include "mysql/client/sql.h"

/* Two requests at once can pass the limit by a little. */
enum db_result pins_list(struct db *db, GPtrArray *texts) {
    g_autofree char *sql =
        g_strdup_printf("/* pins */ SELECT price_list, product_id FROM price_pins LIMIT %d", 2 * MOST_PINS);
    return db_query(db, sql, sql_collect_key, texts);
}

enum db_result pins_add(struct db *db, const struct key *keys, size_t count, bool *too_many) {
    g_autoptr(GString) sql =
        g_string_new("START TRANSACTION; INSERT IGNORE INTO price_pins (price_list, product_id) VALUES (");
    for (size_t i = 0; i < count; i++) {
        sql_append_key(sql, keys[i]);
        g_string_append(sql, i + 1 < count ? "),(" : "); SELECT COUNT(*) FROM price_pins");
    }
    uint64_t total = 0;
    enum db_result result = db_query_number(db, sql->str, &total);
    *too_many = total > MOST_PINS;
    return result == DB_OK ? db_run(db, *too_many ? "ROLLBACK" : "COMMIT", NULL, NULL) : result;
}

enum db_result pins_remove(struct db *db, const struct key *keys, size_t count) {
    g_autoptr(GString) sql = g_string_new("DELETE FROM price_pins WHERE ");
    struct sql_keys condition = {0};
    for (size_t i = 0; i < count; i++)
        sql_keys_add(&condition, sql, &keys[i]);
    sql_keys_end(sql);
    return db_query(db, sql->str, NULL, NULL);
}
