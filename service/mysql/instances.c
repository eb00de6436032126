#include "mysql/instances.h"

#include "mysql/sql.h"

#include <inttypes.h>
#include <string.h>

void instances_add_row(void *array, const struct db_row *row) {
    struct instance instance = {.id = sql_number(row, 0),
                                .beat = sql_number(row, 1),
                                .lease_ms = (int64_t)sql_number(row, 2),
                                .epoch = sql_number(row, 3),
                                .applied = sql_number(row, 4)};
    g_strlcpy(instance.name, row->cells[5], sizeof instance.name);
    g_array_append_val((GArray *)array, instance);
}

/* A beat that was given up on can still arrive after a later one. It must not bring an old count back. */
static void append_beat(GString *sql, const struct instance *self, bool even_if_empty) {
    g_string_append_printf(
        sql,
        "/* beat */ INSERT INTO price_instances (id, beat, lease_ms, epoch, applied, name) "
        "SELECT %" PRIu64 ", %" PRIu64 ", %" PRId64 ", %" PRIu64 ", %" PRIu64 ", ",
        self->id, self->beat, self->lease_ms, self->epoch, self->applied);
    sql_append_bytes(sql, self->name, strlen(self->name));
    g_string_append(sql, " FROM DUAL WHERE NOT " DB_IS_READ_ONLY);
    if (!even_if_empty)
        g_string_append(sql, " AND EXISTS (SELECT 1 FROM price_instances AS anybody)");
    g_string_append(sql,
                    " ON DUPLICATE KEY UPDATE "
                    "beat = GREATEST(beat, VALUES(beat)), epoch = VALUES(epoch), applied = VALUES(applied);");
}

enum db_result instances_exchange(struct db *db, const struct instance *self, bool even_if_empty,
                                  GArray *array) {
    g_autoptr(GString) sql = g_string_new(NULL);
    if (self)
        append_beat(sql, self, even_if_empty);
    g_string_append(sql, INSTANCES_QUERY);
    return db_query(db, sql->str, instances_add_row, array);
}

enum db_result instances_remove(struct db *db, const struct instance *instance) {
    g_autofree char *sql =
        g_strdup_printf("DELETE FROM price_instances WHERE id = %" PRIu64 " AND beat <= %" PRIu64,
                        instance->id, instance->beat);
    return db_query(db, sql, NULL, NULL);
}
