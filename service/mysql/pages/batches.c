/* The list of batches, and one batch's changes. Both are newest first. */
#include "base/clock.h"
#include "base/text.h"
#include "mysql/batch_summary.h"
#include "mysql/pages/query.h"

#include <inttypes.h>

enum { MOST_COUNTING_MS = 3000 };

static void append_list_condition(GString *sql, const char *table, const char *const *lists) {
    if (!lists)
        return;
    g_string_append_printf(sql, " AND %s.price_list IN ", table);
    for (const char *const *list = lists; *list; list++)
        sql_append_text(g_string_append_c(sql, list == lists ? '(' : ','), *list);
    g_string_append_c(sql, ')');
}

static void append_page_end(GString *sql, const char *table, const struct page *page) {
    append_list_condition(sql, table, page->lists);
    g_string_append_printf(sql, " AND %s.revision < %" PRIu64 " ORDER BY %s.revision DESC LIMIT %u", table,
                           page->cursor.nonce ? page->cursor.revision : REVISION_LIMIT, table,
                           page->limit + 1);
}

static void take_batch(void *context, const struct db_row *row) {
    enum { NAME = 2, FIRST_ACTOR, FIRST_REASON, STARTED_AT, CHANGES, LISTS };
    struct page *page = ((struct page_query *)context)->page;
    if (!page_has_room(page))
        return;
    page->cursor = head_cursor(row);
    page->count++;
    page->on_batch(page->context, &(struct batch_summary){.name = row->cells[NAME],
                                                          .actor = row->cells[FIRST_ACTOR],
                                                          .reason = row->cells[FIRST_REASON],
                                                          .lists = row->cells[LISTS],
                                                          .started_at = (int64_t)sql_number(row, STARTED_AT),
                                                          .changes = sql_number(row, CHANGES)});
}

/* A batch stands at the row of its first list, among those that were asked for. */
static enum db_result read_summary(struct db *db, struct page *page) {
    g_autoptr(GString) parts = g_string_new("FROM price_batches p WHERE p.batch = b.batch");
    append_list_condition(parts, "p", page->lists);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(
        sql,
        "/* batches */ " HEAD_QUERY
        "SELECT STRAIGHT_JOIN b.revision, c.nonce, b.batch, c.actor, c.reason, c.changed_at_ms, "
        "(SELECT SUM(p.changes) %s), (SELECT GROUP_CONCAT(p.price_list ORDER BY p.price_list) %s) "
        "FROM price_batches b FORCE INDEX (%s) JOIN price_changes c ON c.revision = b.revision "
        "WHERE b.batch <> '' AND b.revision = (SELECT MIN(p.revision) %s) "
        "AND (SELECT COUNT(*) FROM price_pruned_batches p WHERE p.batch = b.batch) = 0",
        parts->str, parts->str, page->lists ? "by_list" : "by_revision", parts->str);
    append_page_end(sql, "b", page);
    return page_query_run(db, sql->str, &(struct page_query){.page = page, .on_row = take_batch});
}

enum db_result pages_read_batches(struct db *db, struct page *page) {
    int64_t deadline = clock_ms() + MOST_COUNTING_MS;
    enum db_result result;
    do
        result = batch_summary_advance(db, &page->counting);
    while (result == DB_OK && page->counting && clock_ms() < deadline);
    return result != DB_OK || page->counting ? result : read_summary(db, page);
}

enum db_result pages_read_batch_changes(struct db *db, struct page *page, const char *batch) {
    g_autoptr(GString) sql = g_string_new("/* batch changes */ " HEAD_QUERY SELECT_CHANGES
                                          "c FORCE INDEX (by_batch) WHERE batch = ");
    sql_append_text(sql, batch);
    append_page_end(sql, "c", page);
    enum db_result result =
        page_query_run(db, sql->str, &(struct page_query){.page = page, .on_row = page_take_change});
    page->no_batch = !page->cursor.nonce;
    return result;
}
