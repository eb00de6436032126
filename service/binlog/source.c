#include "binlog/source.h"

#include "mysql/client/sql.h"

#include <string.h>

struct facts {
    struct binlog_source *source;
    bool logs, compresses, renamed_status, filtered;
    unsigned key_columns;
};

static void read_settings(void *context, const struct db_row *row) {
    struct facts *facts = context;
    g_strlcpy(facts->source->database, row->cells[0] ? row->cells[0] : "", sizeof facts->source->database);
    facts->logs = sql_number(row, 1);
    facts->compresses = sql_number(row, 2);
    facts->renamed_status = sql_number(row, 3);
}

static bool is_listed(const char *names, const char *name) {
    g_auto(GStrv) list = g_strsplit(names ? names : "", ",", -1);
    return g_strv_contains((const char *const *)list, name);
}

static void read_start(void *context, const struct db_row *row) {
    enum { FILE_NAME, OFFSET, ONLY_DATABASES, IGNORED_DATABASES };
    struct facts *facts = context;
    struct binlog_source *source = facts->source;
    if (row->statement > 0) {
        *(sql_number(row, 0) ? &source->id_column : &source->list_column) = sql_number(row, 1) - 1;
        facts->key_columns++;
        return;
    }
    g_strlcpy(source->file, row->cells[FILE_NAME], sizeof source->file);
    source->offset = sql_number(row, OFFSET);
    facts->filtered = row->lengths[ONLY_DATABASES] > 0
                          ? !is_listed(row->cells[ONLY_DATABASES], source->database)
                          : is_listed(row->cells[IGNORED_DATABASES], source->database);
}

/* The columns are read after the position, so a change to them in between is in the stream. The heartbeat is
 * in nanoseconds; MySQL 8.4 knows only the `source` spellings. */
#define AFTER_STATUS                                                                                 \
    " STATUS; SELECT column_name = 'product_id', ordinal_position FROM information_schema.columns "  \
    "WHERE table_schema = DATABASE() AND table_name = 'prices' "                                     \
    "AND column_name IN ('product_id', 'price_list');"                                               \
    "SET @master_binlog_checksum = @@global.binlog_checksum, @master_heartbeat_period = 100000000, " \
    "@source_binlog_checksum = @@global.binlog_checksum, @source_heartbeat_period = 100000000, "     \
    "@mariadb_slave_capability = 4"

const char *binlog_source_prepare(struct db *db, struct binlog_source *source) {
    *source = (struct binlog_source){0};
    struct facts facts = {.source = source};
    if (db_query(db,
                 "/* binlog */ SELECT DATABASE(), @@log_bin, "
                 "0 /*!80020 + @@global.binlog_transaction_compression */, 0 /*!80200 + 1 */",
                 read_settings, &facts) != DB_OK)
        return db_error(db);
    if (!facts.logs)
        return "the server has no binlog";
    if (facts.compresses) /* Every transaction on the server would call for a sweep. */
        return "the server compresses every transaction in its binlog";
    if (db_run(db, facts.renamed_status ? "SHOW BINARY LOG" AFTER_STATUS : "SHOW MASTER" AFTER_STATUS,
               read_start, &facts) != DB_OK)
        return db_error(db);
    if (facts.filtered)
        return "the server leaves this database out of its binlog";
    return facts.key_columns == 2 ? NULL : "the table prices or one of its key columns is missing";
}
