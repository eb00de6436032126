#include "mysql/client/identity.h"

#include "mysql/client/sql.h"

#include <inttypes.h>

/* An old dump lacks the latest changes. Checking this many reaches beyond those made since it was loaded. */
enum { CHECKED_CHANGES = 5000 };

static void read_identity(void *context, const struct db_row *row) {
    enum { PROCESS, OWNER, BY_COUNTER, BY_NEWEST, NEWEST_AT, COUNTER_AT, STATES_AT, NOW, OWN, OTHERS, EPOCH };
    struct identity *identity = context;
    *identity = (struct identity){.owned_by_counter = sql_number(row, BY_COUNTER),
                                  .owned_by_newest = sql_number(row, BY_NEWEST),
                                  .epoch = sql_number(row, EPOCH),
                                  .newest_at = sql_number(row, NEWEST_AT),
                                  .counter_at = sql_number(row, COUNTER_AT),
                                  .states_at = sql_number(row, STATES_AT),
                                  .now = sql_number(row, NOW),
                                  .own_heartbeats = sql_number(row, OWN),
                                  .other_heartbeats = sql_number(row, OTHERS)};
    g_strlcpy(identity->process, row->cells[PROCESS], sizeof identity->process);
    g_strlcpy(identity->owner, row->cells[OWNER], sizeof identity->owner);
}

enum db_result identity_read(struct db *db, uint64_t instance_id, struct identity *identity) {
    g_autofree char *sql = g_strdup_printf(
        "/* identify */ " IDENTITY_NAME_TABLES ";"
        "SELECT SHA2(@process, 256), server, server = @by_counter, server = @by_newest, "
        "UNIX_TIMESTAMP(@newest_at), UNIX_TIMESTAMP(@counter_at), UNIX_TIMESTAMP(@states_at), "
        "UNIX_TIMESTAMP(), (SELECT beat FROM price_instances WHERE id = %" PRIu64 "), "
        "(SELECT SUM(beat) FROM price_instances WHERE id <> %" PRIu64
        "), epoch FROM prices_revision WHERE id = 1",
        instance_id, instance_id);
    *identity = (struct identity){0};
    enum db_result result = db_query(db, sql, read_identity, identity);
    return result == DB_OK && !*identity->process ? DB_REFUSED : result;
}

/* A log that has been pruned of every change proves nothing about the states. */
enum db_result identity_check_states(struct db *db, bool *current) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT COALESCE(MIN(COALESCE(s.version > c.revision OR (s.version = c.revision AND "
        "s.price <=> c.new_price AND (s.price IS NULL OR s.sales = c.new_sales)), FALSE)), "
        "NOT EXISTS (SELECT 1 FROM price_states)) "
        "FROM (SELECT price_list, product_id, revision, new_price, new_sales FROM price_changes "
        "FORCE INDEX (PRIMARY) WHERE product_id <> '' ORDER BY revision DESC LIMIT %d) c "
        "LEFT JOIN price_states s FORCE INDEX (PRIMARY) USING (price_list, product_id)",
        CHECKED_CHANGES);
    uint64_t answer = 0;
    enum db_result result = db_query_number(db, sql, &answer);
    *current = answer != 0;
    return result;
}

enum db_result identity_keep_epoch(struct db *db, const char *owner, struct position position) {
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql,
                    "UPDATE prices_revision SET server = @by_counter WHERE id = 1 AND epoch = %" PRIu64
                    " AND head >= %" PRIu64
                    " AND EXISTS (SELECT 1 FROM price_changes WHERE revision = %" PRIu64
                    " AND nonce = %" PRIu64 ") AND server = ",
                    position.epoch, position.revision, position.revision, position.nonce);
    sql_append_text(sql, owner);
    return db_run(db, sql->str, NULL, NULL);
}

enum db_result identity_assume_restore(struct db *db) {
    return db_run(db, "SET @server = @by_newest", NULL, NULL);
}
