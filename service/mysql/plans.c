#include "mysql/plans.h"

#include "base/text.h"
#include "mysql/client/sql.h"

#include <inttypes.h>

struct due_page {
    GPtrArray *keys;
    struct due_cursor last;
    size_t rows;
};

static void take_due(void *context, const struct db_row *row) {
    struct due_page *page = context;
    sql_collect_key(page->keys, row);
    page->rows++;
    page->last.due_at = (int64_t)sql_number(row, 2);
    g_snprintf(page->last.key, sizeof page->last.key, "%s:%s", row->cells[0], row->cells[1]);
}

/* The cursor lets a pass get beyond products whose rows are locked, and so stay due. */
enum db_result plans_list_due(struct db *db, struct due_cursor *cursor, int64_t now, size_t most,
                              GPtrArray *keys) {
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(
        sql,
        "/* due */ SELECT price_list, product_id, due_at_ms FROM price_plans FORCE INDEX (by_due) "
        "WHERE due_at_ms <= %" PRId64,
        now);
    if (*cursor->key) {
        g_string_append_printf(sql, " AND (due_at_ms > %" PRId64 " OR (due_at_ms = %" PRId64 " AND ",
                               cursor->due_at, cursor->due_at);
        sql_append_after_key(sql, cursor->key);
        TEXT_APPEND(sql, "))");
    }
    g_string_append_printf(sql, " ORDER BY due_at_ms, price_list, product_id LIMIT %zu", most);
    struct due_page page = {.keys = keys};
    enum db_result result = db_query(db, sql->str, take_due, &page);
    if (result == DB_OK)
        *cursor = page.rows == most ? page.last : (struct due_cursor){0};
    return result;
}
