/* One product's changes, newest first. */
#include "base/text.h"
#include "mysql/pages/query.h"

#include <inttypes.h>

enum db_result pages_read_history(struct db *db, struct page *page, const char *id) {
    g_autoptr(GString) sql = g_string_new("/* history */ " HEAD_QUERY SELECT_CHANGES
                                          "FORCE INDEX (by_product) WHERE price_list = ");
    sql_append_text(sql, page->list);
    TEXT_APPEND(sql, " AND product_id = ");
    sql_append_text(sql, id);
    g_string_append_printf(sql, " AND revision < %" PRIu64 " ORDER BY revision DESC LIMIT %u",
                           page->cursor.nonce ? page->cursor.revision : REVISION_LIMIT, page->limit + 1);
    return page_query_run(db, sql->str, &(struct page_query){.page = page, .on_row = page_take_change});
}
