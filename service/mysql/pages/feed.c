/* A list's changes, oldest first. */
#include "mysql/pages/query.h"

#include <inttypes.h>

enum { SCANNED_REVISIONS = 2000 }; /* for one page */

enum db_result pages_read_head(struct db *db, struct page *page) {
    struct page_query query = {.page = page};
    enum db_result result = page_query_run(db, "/* feed */ " HEAD_QUERY "DO 0", &query);
    page->cursor = query.head;
    return result;
}

static void take_feed_row(void *context, const struct db_row *row) {
    enum { SEEN = 5 };
    struct page_query *query = context;
    if (row->statement == SEEN) {
        query->found_seen = sql_number(row, 0) == query->start.seen_nonce;
        return;
    }
    struct cursor here = change_cursor(row);
    if (query->start.nonce && here.revision == query->start.revision)
        query->found_start = here.nonce == query->start.nonce;
    else if (g_str_equal(row->cells[KEY], query->page->list))
        page_take_change(query, row);
    else if (!query->page->has_more)
        query->page->cursor = here;
}

/* The cursor's own row is read in the same statement as the page, so no pruning can fall between the two. The
 * last row of the scanned range is read too, whatever its list, to move the cursor past other lists' changes.
 */
enum db_result pages_read_feed(struct db *db, struct page *page) {
    uint64_t from = page->cursor.revision;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(
        sql,
        "/* feed */ " HEAD_QUERY "SET @from = %" PRIu64 ";"
        "SET @reach = %d + (SELECT MIN(revision) FROM price_changes WHERE revision > @from);"
        "SET @last = COALESCE((SELECT MAX(revision) FROM price_changes WHERE revision <= @reach), "
        "@from);" SELECT_CHANGES "FORCE INDEX (PRIMARY) WHERE revision BETWEEN @from AND @last "
        "AND (revision IN (@from, @last) OR price_list = ",
        from, SCANNED_REVISIONS);
    sql_append_text(sql, page->list);
    g_string_append_printf(sql, ") ORDER BY revision LIMIT %u", page->limit + 2);
    if (page->cursor.seen_nonce)
        page_append_nonce_query(sql, page->cursor.seen_revision);
    struct page_query query = {.page = page, .on_row = take_feed_row};
    enum db_result result = page_query_run(db, sql->str, &query);
    page->gone = page_query_is_gone(&query);
    cursor_set_seen(&page->cursor, query.start.seen_revision, query.start.seen_nonce);
    page->has_more |= page->cursor.revision < query.head.revision;
    return result;
}
