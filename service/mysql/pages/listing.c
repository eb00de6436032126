/* A list's current prices, by product id. */
#include "base/text.h"
#include "mysql/pages/query.h"

static void take_price(void *context, const struct db_row *row) {
    enum { PRICES = 1, START, SEEN, HEAD_AFTER };
    struct page_query *query = context;
    if (row->statement == START) {
        query->found_start = sql_number(row, 0) == query->start.nonce;
    } else if (row->statement == SEEN) {
        query->found_seen = sql_number(row, 0) == query->start.seen_nonce;
    } else if (row->statement == HEAD_AFTER) {
        query->head_after = head_cursor(row);
    } else {
        page_take_price(query, row);
    }
}

enum db_result pages_read_listing(struct db *db, struct page *page, const char *after_id) {
    g_autoptr(GString) sql = g_string_new("/* listing */ " HEAD_QUERY "SELECT " SQL_STATE_COLUMNS
                                          " FROM price_states WHERE price IS NOT NULL AND price_list = ");
    sql_append_text(sql, page->list);
    TEXT_APPEND(sql, " AND product_id > ");
    sql_append_text(sql, after_id);
    if (page->prefix) {
        g_autofree char *end = g_strconcat(page->prefix, "\xFF", NULL); /* No UTF-8 has this byte. */
        sql_append_text(g_string_append(sql, " AND product_id >= "), page->prefix);
        sql_append_text(g_string_append(sql, " AND product_id < "), end);
    }
    g_string_append_printf(sql, " ORDER BY product_id LIMIT %u", page->limit + 1);
    page_append_nonce_query(sql, page->cursor.revision);
    page_append_nonce_query(sql, page->cursor.seen_revision);
    TEXT_APPEND(sql, ";" HEAD_QUERY "DO 0");
    struct page_query query = {.page = page, .on_row = take_price};
    enum db_result result = page_query_run(db, sql->str, &query);
    page->gone = page_query_is_gone(&query);
    if (!page->cursor.nonce)
        page->cursor = query.head;
    cursor_set_seen(&page->cursor, query.head_after.revision, query.head_after.nonce);
    return result;
}

enum db_result pages_read_plans(struct db *db, struct page *page, const char *after_id) {
    g_autoptr(GString) sql = g_string_new(
        "/* plans */ " HEAD_QUERY
        "SELECT STRAIGHT_JOIN price_list, product_id, s.version, updated_at_ms, currency, price, sales "
        "FROM price_plans FORCE INDEX (PRIMARY) JOIN price_states s USING (price_list, product_id) WHERE "
        "price_list = ");
    sql_append_text(sql, page->list);
    TEXT_APPEND(sql, " AND product_id > ");
    sql_append_text(sql, after_id);
    g_string_append_printf(sql, " ORDER BY product_id LIMIT %u", page->limit + 1);
    return page_query_run(db, sql->str, &(struct page_query){.page = page, .on_row = page_take_price});
}
