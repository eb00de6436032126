#include "mysql/batches.h"

#include "base/log.h"
#include "base/text.h"
#include "mysql/changelog.h"
#include "mysql/client/sql.h"

#include <inttypes.h>

#define OLD_COLUMNS "c.old_version, c.old_updated_at_ms, c.old_currency, c.old_price, c.old_sales"
#define NOT_A_WRITE "('" SOURCE_SCHEDULE "', '" SOURCE_PRIOR "')"

/* A further query about one edit: whether the batch changed the product again later, or what the price was
 * before the run (the batch's changes to the product, with no other write between them). Each stops at its
 * first row, so a long history costs nothing. */
struct follow_up {
    struct edit *edit;
    bool about_later_row; /* otherwise about the start of its run */
};

struct reading {
    struct batch_walk *walk;
    struct edit_chunk *chunk;
    uint64_t position;
    bool damaged;
    bool continues_run[CHUNK_EDITS], has_later_row[CHUNK_EDITS];
    GString *sql; /* the statements of `follow_ups` */
    GArray *follow_ups;
};

/* Finds out whether pruning has taken rows of the batch. It has to follow each read of them. Pruning notes a
 * batch before it deletes, and drops the note only once the batch's last row has gone too, so no loss goes
 * unnoticed. */
static enum db_result check_pruned(struct db *db, struct batch_walk *walk) {
    enum { PRUNED = 1, READ_ONLY };
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql,
                    "SELECT IF(" DB_IS_READ_ONLY ", %d, COUNT(*) > 0 OR (%" PRIu64 " > 0 AND NOT EXISTS "
                    "(SELECT 1 FROM price_changes WHERE revision = %" PRIu64
                    "))) FROM price_pruned_batches WHERE batch = ",
                    READ_ONLY, walk->last, walk->last);
    sql_append_text(sql, walk->name);
    uint64_t answer = 0;
    enum db_result result = db_query_number(db, sql->str, &answer);
    walk->pruned = answer == PRUNED;
    return answer == READ_ONLY ? db_reject_replica(db) : result;
}

enum db_result batches_find(struct db *db, struct batch_walk *walk) {
    g_autoptr(GString) sql =
        g_string_new("/* batch */ SELECT MAX(revision) FROM price_changes WHERE batch = ");
    sql_append_text(sql, walk->name);
    enum db_result result = db_query_number(db, sql->str, &walk->last);
    return result == DB_OK ? check_pruned(db, walk) : result;
}

static void take_restored(struct reading *reading, const struct db_row *row, struct edit *edit) {
    reading->damaged |= !sql_price(row, 0, &edit->restored);
    edit->restored = price_copy(edit->restored, reading->chunk->texts);
}

/* Appends a statement, up to its condition on the edit's product. */
static void begin_statement(struct reading *reading, struct follow_up follow_up, const char *select) {
    g_array_append_val(reading->follow_ups, follow_up);
    g_string_append_printf(
        reading->sql, "%s%s FROM price_changes c FORCE INDEX (by_product) WHERE (price_list, product_id) = (",
        reading->sql->len ? ";" : "", select);
    sql_append_key(reading->sql, follow_up.edit->key);
    sql_append_text(g_string_append(reading->sql, ") AND "), reading->walk->name);
}

static void ask_for_later_row(struct reading *reading, struct edit *edit) {
    begin_statement(reading, (struct follow_up){edit, true}, "SELECT 1");
    g_string_append_printf(reading->sql,
                           " = batch AND revision > %" PRIu64 " AND revision <= %" PRIu64
                           " ORDER BY revision LIMIT 1",
                           edit->undone.version, reading->walk->last);
}

static void ask_for_start_of_run(struct reading *reading, struct edit *edit) {
    begin_statement(reading, (struct follow_up){edit, false}, "SET @other = COALESCE((SELECT revision");
    g_string_append_printf(reading->sql,
                           " <> COALESCE(batch, '') AND source NOT IN " NOT_A_WRITE " AND revision < %" PRIu64
                           " ORDER BY revision DESC LIMIT 1), 0)",
                           edit->undone.version);
    begin_statement(reading, (struct follow_up){edit, false}, "SELECT " OLD_COLUMNS);
    g_string_append(reading->sql, " = batch AND revision > @other ORDER BY revision LIMIT 1");
}

static void take_change(void *context, const struct db_row *row) {
    enum { KEY = 5, REVISION = 7, CONTINUES_RUN = 12, IS_LAST };
    struct reading *reading = context;
    struct batch_walk *walk = reading->walk;
    char storage[KEY_SIZE];
    struct key key;
    reading->position = sql_number(row, REVISION);
    if (!sql_key(row, KEY, &key, storage)) {
        reading->damaged = true;
    } else if (!walk->lists || g_strv_contains(walk->lists, row->cells[KEY])) {
        reading->continues_run[reading->chunk->count] = sql_number(row, CONTINUES_RUN);
        struct edit *edit = chunk_add(reading->chunk, EDIT_RESTORE, key);
        reading->damaged |= !sql_price(row, REVISION, &edit->undone);
        edit->undone = price_copy(edit->undone, reading->chunk->texts);
        take_restored(reading, row, edit);
        if (!sql_number(row, IS_LAST))
            ask_for_later_row(reading, edit);
    }
}

static void take_follow_up(void *context, const struct db_row *row) {
    struct reading *reading = context;
    const struct follow_up *follow_up = &g_array_index(reading->follow_ups, struct follow_up, row->statement);
    if (follow_up->about_later_row)
        reading->has_later_row[follow_up->edit - reading->chunk->edits] = true;
    else
        take_restored(reading, row, follow_up->edit);
}

static enum db_result run_follow_ups(struct db *db, struct reading *reading) {
    enum db_result result =
        reading->follow_ups->len ? db_query(db, reading->sql->str, take_follow_up, reading) : DB_OK;
    g_array_set_size(reading->follow_ups, 0);
    g_string_truncate(reading->sql, 0);
    return result;
}

/* Drops the edits whose product has a later row in the batch. Only the rest look for the start of their run,
 * which keeps the work linear. */
static void keep_last_rows(struct reading *reading) {
    struct edit_chunk *chunk = reading->chunk;
    size_t kept = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        if (reading->has_later_row[i])
            continue;
        chunk->edits[kept] = chunk->edits[i];
        if (reading->continues_run[i])
            ask_for_start_of_run(reading, &chunk->edits[kept]);
        kept++;
    }
    chunk->count = kept;
}

/* The first query can nearly always tell that a row is its product's last in the batch, because it is the
 * product's newest change or the one before that. The other rows take follow-up queries. */
enum db_result batches_read_chunk(struct db *db, struct batch_walk *walk, struct edit_chunk *chunk) {
    g_autoptr(GString) sql = g_string_new(
        "/* undo */ SELECT STRAIGHT_JOIN " OLD_COLUMNS ", c.price_list, c.product_id, c.revision, "
        "c.changed_at_ms, c.new_currency, c.new_price, c.new_sales, "
        "p.batch <=> c.batch OR p.source IN " NOT_A_WRITE
        ", s.version = c.revision OR (n.old_version = c.revision AND NOT n.batch <=> "
        "c.batch) "
        "FROM price_changes c FORCE INDEX (by_batch) LEFT JOIN price_changes p ON p.revision = c.old_version "
        "LEFT JOIN price_states s ON s.price_list = c.price_list AND s.product_id = c.product_id "
        "LEFT JOIN price_changes n ON n.revision = s.version WHERE c.batch = ");
    sql_append_text(sql, walk->name);
    g_string_append_printf(
        sql, " AND c.revision > %" PRIu64 " AND c.revision <= %" PRIu64 " ORDER BY c.revision LIMIT %d",
        walk->position, walk->last, CHUNK_EDITS);
    g_autoptr(GString) further = g_string_new(NULL);
    g_autoptr(GArray) follow_ups = g_array_new(FALSE, FALSE, sizeof(struct follow_up));
    struct reading reading = {
        .walk = walk, .chunk = chunk, .position = walk->last, .sql = further, .follow_ups = follow_ups};
    enum db_result result = db_query(db, sql->str, take_change, &reading);
    if (result == DB_OK)
        result = run_follow_ups(db, &reading);
    keep_last_rows(&reading);
    if (result == DB_OK)
        result = run_follow_ups(db, &reading);
    if (reading.damaged) {
        LOG(LOG_ERROR, "a row of price_changes is damaged", "batch", walk->name);
        return DB_REFUSED;
    }
    walk->position = reading.position;
    chunk->is_last = walk->position >= walk->last;
    return result == DB_OK ? check_pruned(db, walk) : result;
}

enum db_result batches_note_mistake(struct db *db, const struct batch_walk *walk) {
    static const char *const every_list[] = {"", NULL};
    g_autoptr(GString) sql = g_string_new(NULL);
    for (const char *const *list = walk->lists ? walk->lists : every_list; *list; list++) {
        g_string_append(sql, sql->len ? ",("
                                      : "INSERT INTO price_mistakes (batch, price_list, revision) VALUES (");
        sql_append_text(sql, walk->name);
        sql_append_text(g_string_append_c(sql, ','), *list);
        g_string_append_printf(sql, ",%" PRIu64 ")", walk->last);
    }
    TEXT_APPEND(sql, " ON DUPLICATE KEY UPDATE revision = GREATEST(revision, VALUES(revision))");
    return db_query(db, sql->str, NULL, NULL);
}

enum db_result batches_note_pruning(struct db *db, uint64_t revision) {
    g_autofree char *sql = g_strdup_printf(
        "/* prune */ DELETE FROM price_pruned_batches WHERE NOT EXISTS "
        "(SELECT 1 FROM price_changes WHERE price_changes.batch = price_pruned_batches.batch);"
        "INSERT IGNORE INTO price_pruned_batches (batch) SELECT DISTINCT batch FROM price_changes "
        "FORCE INDEX (PRIMARY) WHERE revision < %" PRIu64 " AND batch IS NOT NULL",
        revision);
    return db_query(db, sql, NULL, NULL);
}
