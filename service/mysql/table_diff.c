#include "mysql/table_diff.h"

#include "mysql/client/sql.h"

/* After a TRUNCATE the statistics call the table empty, and would have each page scan all of it. */
#define SAME_KEY " b FORCE INDEX (PRIMARY) ON b.price_list = a.price_list AND b.product_id = a.product_id"

/* Release 0.1.0 does not keep price_plans. A plan that starts with the sign of the lows has nothing else. */
#define PLAN_IS_NOT_INDEXED                                                                                  \
    "(LEFT(a.sales, 1) NOT IN ('', '|') AND NOT a.version <=> (SELECT version FROM price_plans FORCE INDEX " \
    "(PRIMARY) WHERE price_list = a.price_list AND product_id = a.product_id))"

static const struct walk {
    const char *table, *major, *minor, *join, *differs;
} walks[DIFF_DONE] = {
    [DIFF_PRICES] = {"prices", "a.product_id", "a.price_list", "price_states" SAME_KEY,
                     "NOT (b.price <=> a.price AND b.currency <=> a.currency)"},
    [DIFF_STATES] = {"price_states", "a.price_list", "a.product_id", "prices" SAME_KEY,
                     "a.price IS NOT NULL AND (b.product_id IS NULL OR " PLAN_IS_NOT_INDEXED ")"},
};

/* Not written as (a, b) > (x, y), for which MariaDB scans from the start of the index. */
static void append_bound(GString *sql, const struct walk *walk, const struct table_diff_cursor *cursor,
                         const char *strictly, const char *last) {
    if (*cursor->after[0])
        g_string_append_printf(sql, " AND (%s %s %s OR (%s = %s AND %s %s %s))", walk->major, strictly,
                               cursor->after[0], walk->major, cursor->after[0], walk->minor, last,
                               cursor->after[1]);
}

static void read_end(void *context, const struct db_row *row) {
    struct table_diff_cursor *end = context;
    for (unsigned i = 0; i < 2; i++) {
        g_autoptr(GString) literal = g_string_new(NULL);
        sql_append_bytes(literal, row->cells[i], MIN(row->lengths[i], PRODUCT_ID_MAX));
        g_strlcpy(end->after[i], literal->str, sizeof end->after[i]);
    }
}

static void read_difference(void *context, const struct db_row *row) {
    struct table_diff_page *page = context;
    if (row->statement > 0) {
        page->rows = sql_number(row, 0);
        return;
    }
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (sql_key(row, 0, &key, storage) && sql_amount(row, 2, &price))
        g_ptr_array_add(page->keys, g_strdup(key.text));
    else if (page->invalid++ == 0)
        g_snprintf(page->first_invalid, sizeof page->first_invalid, "%s:%s", row->cells[0], row->cells[1]);
}

enum db_result table_diff_read(struct db *db, struct table_diff_cursor *cursor, size_t rows,
                               struct table_diff_page *page) {
    *page = (struct table_diff_page){.keys = g_ptr_array_new_with_free_func(g_free), .rows = rows};
    const struct walk *walk = &walks[cursor->table];
    g_autofree char *table = g_strdup_printf("FROM %s a FORCE INDEX (PRIMARY)", walk->table);
    g_autoptr(GString) range = g_string_new("WHERE TRUE");
    append_bound(range, walk, cursor, ">", ">");

    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "/* sweep */ SELECT %s, %s %s %s ORDER BY 1, 2 LIMIT %zu, 1", walk->major,
                    walk->minor, table, range->str, rows - 1);
    struct table_diff_cursor end = {.table = cursor->table};
    enum db_result result = db_query(db, sql->str, read_end, &end);
    if (result != DB_OK)
        return result;

    append_bound(range, walk, &end, "<", "<=");
    g_string_printf(
        sql, "/* sweep */ SELECT a.price_list, a.product_id, a.currency, a.price %s LEFT JOIN %s %s AND %s",
        table, walk->join, range->str, walk->differs);
    if (!*end.after[0]) { /* The last page, whose size is not known yet. */
        g_string_append_printf(sql, ";SELECT COUNT(*) %s %s", table, range->str);
        end.table++;
    }
    result = db_query(db, sql->str, read_difference, page);
    if (result == DB_OK)
        *cursor = end;
    return result;
}
