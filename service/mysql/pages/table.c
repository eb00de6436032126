/* A list's prices by product id, compared with `prices` as a write would compare them. */
#include "base/text.h"
#include "mysql/pages/query.h"

static void take_row(void *context, const struct db_row *row) {
    enum { ID, VERSION, CURRENCY, PRICE, SALES, EDITED };
    struct page_query *query = context;
    struct price price = {.version = sql_number(row, VERSION), .sales = row->cells[SALES]};
    if (product_id_fault(row->cells[ID], row->lengths[ID]) || !sql_amount(row, CURRENCY, &price)) {
        page_query_fail(query, row->cells[ID]);
    } else if (page_has_room(query->page)) {
        query->page->count++;
        query->page->on_row(query->page->context, row->cells[ID], &price, *row->cells[EDITED] == '1');
    }
}

enum db_result pages_read_table(struct db *db, struct page *page, const char *after_id) {
    g_autoptr(GString) sql = g_string_new(
        "/* table */ " HEAD_QUERY "SELECT s.product_id, s.version, s.currency, s.price, s.sales, "
        "NOT (p.price <=> s.price AND p.currency <=> s.currency) FROM price_states s FORCE INDEX (PRIMARY) "
        "LEFT JOIN prices p FORCE INDEX (PRIMARY) ON p.product_id = s.product_id AND p.price_list = "
        "s.price_list "
        "WHERE s.price IS NOT NULL AND s.price_list = ");
    sql_append_text(sql, page->list);
    TEXT_APPEND(sql, " AND s.product_id > ");
    sql_append_text(sql, after_id);
    g_string_append_printf(sql, " ORDER BY s.product_id LIMIT %u", page->limit + 1);
    return page_query_run(db, sql->str, &(struct page_query){.page = page, .on_row = take_row});
}
