#include "mysql/instances.h"

#include "mysql/client/sql.h"

#include <inttypes.h>
#include <string.h>

void instances_add_row(void *array, const struct db_row *row) {
    struct instance instance = {.id = sql_number(row, 0),
                                .heartbeats = sql_number(row, 1),
                                .lease_ms = (int64_t)sql_number(row, 2),
                                .epoch = sql_number(row, 3),
                                .applied = sql_number(row, 4),
                                .address = sql_number(row, 5),
                                .redis_address = sql_number(row, 6),
                                .redis_servers = sql_number(row, 7),
                                .fallback_ms = (int64_t)sql_number(row, 8),
                                .history_days = (int64_t)sql_number(row, 9),
                                .format = (unsigned)sql_number(row, 10),
                                .polling = sql_number(row, 11),
                                .unlocked_head = sql_number(row, 13),
                                .unlisted_ms = (int64_t)sql_number(row, 14)};
    g_strlcpy(instance.name, row->cells[12], sizeof instance.name);
    g_array_append_val((GArray *)array, instance);
}

/* A heartbeat that timed out can still arrive after a later one. It must not bring an old count back. The
 * statement reports the count that it replaces as its insert id. */
static void append_heartbeat(GString *sql, const struct instance *self, bool even_if_empty) {
    g_string_append(sql,
                    "/* beat */ INSERT INTO price_instances (id, beat, lease_ms, epoch, applied, address, "
                    "redis_address, redis_servers, fallback_ms, history_days, format, polling, seen_at_ms, "
                    "name) SELECT ");
    g_string_append_printf(sql,
                           "%" PRIu64 ", %" PRIu64 ", %" PRId64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64
                           ", %" PRIu64 ", %" PRIu64 ", %" PRId64 ", %" PRId64 ", %u, %d, " NOW_MS ", ",
                           self->id, self->heartbeats, self->lease_ms, self->epoch, self->applied,
                           self->address, self->redis_address, self->redis_servers, self->fallback_ms,
                           self->history_days, self->format, self->polling);
    sql_append_bytes(sql, self->name, strlen(self->name));
    g_string_append(sql, " FROM DUAL WHERE NOT " DB_IS_READ_ONLY);
    if (!even_if_empty)
        g_string_append(sql, " AND EXISTS (SELECT 1 FROM price_instances AS anybody)");
    g_string_append(sql, " ON DUPLICATE KEY UPDATE lapsed = lapsed AND VALUES(beat) <= beat, "
                         "beat = GREATEST(LAST_INSERT_ID(beat), VALUES(beat)), epoch = VALUES(epoch), "
                         "applied = VALUES(applied), polling = VALUES(polling), "
                         "redis_servers = VALUES(redis_servers), seen_at_ms = VALUES(seen_at_ms);");
}

enum db_result instances_exchange(struct db *db, const struct instance *self, bool even_if_empty,
                                  GArray *array) {
    g_autoptr(GString) sql = g_string_new(NULL);
    if (self)
        append_heartbeat(sql, self, even_if_empty);
    g_string_append(sql, INSTANCES_QUERY);
    return db_query(db, sql->str, instances_add_row, array);
}

enum db_result instances_count_beating(struct db *db, int64_t within_ms, uint64_t *count) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT COUNT(*) FROM price_instances WHERE seen_at_ms > " NOW_MS " - %" PRId64, within_ms);
    return db_query_number(db, sql, count);
}

enum db_result instances_remove(struct db *db, const struct instance *instance) {
    g_autofree char *sql =
        g_strdup_printf("DELETE FROM price_instances WHERE id = %" PRIu64 " AND beat <= %" PRIu64,
                        instance->id, instance->heartbeats);
    return db_query(db, sql, NULL, NULL);
}

/* A row of another epoch that is older than its table came with a dump, so its instance serves another
 * database. A rebuild makes the table newer too, but keeps the epoch. */
enum db_result instances_lapse(struct db *db, const struct instance *expired, const struct instance *self) {
    g_autoptr(GString) sql = g_string_new("/* lapse */ START TRANSACTION;");
    if (expired)
        g_string_append_printf(
            sql, "UPDATE price_instances SET lapsed = TRUE WHERE id = %" PRIu64 " AND beat <= %" PRIu64 ";",
            expired->id, expired->heartbeats);
    g_string_append_printf(
        sql,
        "DELETE FROM price_instances WHERE lapsed AND id <> %" PRIu64 " AND epoch <> %" PRIu64
        " AND seen_at_ms < (SELECT UNIX_TIMESTAMP(create_time) * 1000 FROM information_schema.tables "
        "WHERE table_schema = DATABASE() AND table_name = 'price_instances');COMMIT",
        self->id, self->epoch);
    return db_query(db, sql->str, NULL, NULL);
}

enum db_result instances_note_unlisted(struct db *db, int64_t for_ms) {
    g_autofree char *sql =
        g_strdup_printf("UPDATE prices_revision SET unlisted_until_ms = GREATEST(unlisted_until_ms, " NOW_MS
                        " + %" PRId64 ")",
                        for_ms);
    return db_query(db, sql, NULL, NULL);
}

enum db_result instances_forget_silent(struct db *db, int64_t silent_ms) {
    g_autofree char *sql = g_strdup_printf(
        "UPDATE prices_revision SET unlisted_until_ms = 0;"
        "DELETE FROM price_instances WHERE seen_at_ms > 0 AND seen_at_ms <= " NOW_MS " - %" PRId64,
        silent_ms);
    return db_query(db, sql, NULL, NULL);
}
