#include "mysql/idempotency.h"

#include "base/clock.h"
#include "base/text.h"
#include "mysql/client/sql.h"

#include <inttypes.h>
#include <string.h>

#define INTO_TABLE "INTO price_idempotency (key_hash, request_hash, created_at_ms, head, outcome) VALUES "

void idempotency_append_select(GString *sql, const GPtrArray *records) {
    TEXT_APPEND(sql,
                "SELECT key_hash, request_hash, head, outcome FROM price_idempotency WHERE key_hash IN ");
    for (unsigned i = 0; i < records->len; i++) {
        const struct idempotency_record *record = records->pdata[i];
        g_string_append_c(sql, i ? ',' : '(');
        sql_append_bytes(sql, record->key_hash, IDEMPOTENCY_HASH_SIZE);
    }
    g_string_append_c(sql, ')');
}

void idempotency_read_row(const GPtrArray *records, const struct db_row *row, GStringChunk *texts) {
    for (unsigned i = 0; i < records->len; i++) {
        struct idempotency_record *record = records->pdata[i];
        if (memcmp(record->key_hash, row->cells[0], IDEMPOTENCY_HASH_SIZE) != 0)
            continue;
        record->found = true;
        record->same_request = memcmp(record->request_hash, row->cells[1], IDEMPOTENCY_HASH_SIZE) == 0;
        record->head = sql_number(row, 2);
        record->outcome = g_string_chunk_insert(texts, row->cells[3]);
    }
}

static void append_values(GString *sql, const struct idempotency_record *record, int64_t now,
                          const char *head, const char *outcome) {
    g_string_append_c(sql, '(');
    sql_append_bytes(sql, record->key_hash, IDEMPOTENCY_HASH_SIZE);
    g_string_append_c(sql, ',');
    sql_append_bytes(sql, record->request_hash, IDEMPOTENCY_HASH_SIZE);
    g_string_append_printf(sql, ",%" PRId64 ",%s,", now, head);
    sql_append_text(sql, outcome);
    g_string_append_c(sql, ')');
}

bool idempotency_append_insert(GString *sql, const GPtrArray *records, int64_t now, const char *head) {
    bool any = false;
    for (unsigned i = 0; i < records->len; i++) {
        const struct idempotency_record *record = records->pdata[i];
        if (record->found || !record->outcome)
            continue;
        g_string_append(sql, any ? "," : "INSERT " INTO_TABLE);
        append_values(sql, record, now, head, record->outcome);
        any = true;
    }
    return any;
}

struct claim {
    GPtrArray *records;
    GStringChunk *texts;
};

static void read_claim(void *context, const struct db_row *row) {
    const struct claim *claim = context;
    idempotency_read_row(claim->records, row, claim->texts);
}

enum db_result idempotency_claim(struct db *db, struct idempotency_record *record, GStringChunk *texts) {
    g_autoptr(GString) sql = g_string_new(NULL);
    if (record->head) {
        g_autofree char *head = g_strdup_printf("%" PRIu64, record->head);
        TEXT_APPEND(sql, "INSERT IGNORE " INTO_TABLE);
        append_values(sql, record, clock_wall_ms(), head, "");
        g_string_append_c(sql, ';');
    }
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_ptr_array_add(records, record);
    idempotency_append_select(sql, records);
    return db_query(db, sql->str, read_claim, &(struct claim){records, texts});
}

enum db_result idempotency_complete(struct db *db, const struct idempotency_record *record) {
    g_autoptr(GString) sql = g_string_new("UPDATE price_idempotency SET outcome = ");
    sql_append_text(sql, record->outcome);
    TEXT_APPEND(sql, " WHERE outcome = '' AND key_hash = ");
    sql_append_bytes(sql, record->key_hash, IDEMPOTENCY_HASH_SIZE);
    return db_query(db, sql->str, NULL, NULL);
}

struct deletion {
    GString *sql;
    unsigned count;
};

static void add_key(void *context, const struct db_row *row) {
    struct deletion *deletion = context;
    g_string_append_c(deletion->sql, deletion->count++ ? ',' : '(');
    sql_append_bytes(deletion->sql, row->cells[0], row->lengths[0]);
}

/* The keys are read first, because deleting by primary key locks no range in which a write would insert. */
bool idempotency_prune(struct db *db, const char *condition, unsigned most) {
    g_autofree char *query = g_strdup_printf(
        "/* prune */ SELECT key_hash FROM price_idempotency WHERE %s LIMIT %u", condition, most);
    g_autoptr(GString) sql = g_string_new("/* prune */ DELETE price_idempotency FROM price_idempotency "
                                          "FORCE INDEX (PRIMARY) WHERE key_hash IN ");
    struct deletion deletion = {.sql = sql};
    if (db_query(db, query, add_key, &deletion) != DB_OK || deletion.count == 0)
        return false;
    g_string_append_printf(sql, ") AND %s", condition);
    return db_run(db, sql->str, NULL, NULL) == DB_OK && deletion.count == most;
}
