/* A list's prices by product id, compared with `prices` as a write would compare them.
 *
 * A join would look up each product in `prices`, which takes three times as long as reading that table in
 * order. So for a long page the two tables are read one after the other, from one snapshot, and merged here.
 */
#include "base/text.h"
#include "base/util.h"
#include "mysql/pages/query.h"

enum {
    LONG_PAGE = 1000,
    ROWS_FOR_A_LOOKUP = 4, /* scanning this many rows of `prices` costs about as much as looking one up */
};

#define STATES "price_states s FORCE INDEX (PRIMARY) "
#define PRICES "prices p FORCE INDEX (PRIMARY) "
#define JOINED STATES "LEFT JOIN " PRICES "USING (price_list, product_id) "

struct state {
    const char *id;
    struct price price;
    bool edited;
};

struct table {
    struct page_query query;
    GArray *states;
    GStringChunk *texts;
    uint64_t applied; /* by every instance on the roster */
    guint merged;     /* how many states the rows of `prices` have passed */
};

static struct state *state_at(const struct table *table, guint index) {
    return &g_array_index(table->states, struct state, index);
}

static const char *keep(struct table *table, const struct db_row *row, unsigned column) {
    return row->lengths[column]
               ? g_string_chunk_insert_len(table->texts, row->cells[column], (gssize)row->lengths[column])
               : "";
}

static void take_state(void *context, const struct db_row *row) {
    enum { ID, VERSION, CURRENCY, PRICE, SALES, EDITED };
    struct table *table = CONTAINER_OF(context, struct table, query);
    if (row->statement == 1) {
        table->applied = sql_number(row, 0);
        return;
    }
    struct state state = {keep(table, row, ID),
                          {.version = sql_number(row, VERSION), .plan = keep(table, row, SALES)},
                          .edited = *row->cells[EDITED] == '1'};
    if (product_id_fault(row->cells[ID], row->lengths[ID]) || !sql_amount(row, CURRENCY, &state.price)) {
        page_query_fail(&table->query, row->cells[ID]);
    } else if (page_has_room(table->query.page)) {
        table->query.page->count++;
        g_array_append_val(table->states, state);
    }
}

static void take_price(void *context, const struct db_row *row) {
    enum { ID, CURRENCY, PRICE };
    struct table *table = context;
    int order = -1;
    while (table->merged < table->states->len &&
           (order = strcmp(state_at(table, table->merged)->id, row->cells[ID])) < 0)
        table->merged++;
    struct price price;
    if (order != 0 || strlen(row->cells[ID]) != row->lengths[ID] || !sql_amount(row, CURRENCY, &price))
        return;
    struct state *state = state_at(table, table->merged++);
    state->edited = price.currency != state->price.currency || price.regular != state->price.regular;
}

/* The ids of the first `count` states, and those between them. */
static void append_range(GString *sql, const struct table *table, guint count) {
    sql_append_text(g_string_append(sql, " product_id >= "), state_at(table, 0)->id);
    sql_append_text(g_string_append(sql, " AND product_id <= "), state_at(table, count - 1)->id);
}

static void set_flag(void *flag, G_GNUC_UNUSED const struct db_row *row) {
    *(bool *)flag = true;
}

/* `prices` is in the order of ids, so a scan also passes the rows of every other list. Sets `*sparse` if
 * those are too many among the first `count` states. */
static enum db_result check_density(struct db *db, const struct table *table, guint count, bool *sparse) {
    g_autoptr(GString) sql = g_string_new("/* table */ SELECT 1 FROM " PRICES "WHERE");
    append_range(sql, table, count);
    g_string_append_printf(sql, " LIMIT %u, 1", count * ROWS_FOR_A_LOOKUP);
    return db_run(db, sql->str, set_flag, sparse);
}

/* Clears `edited` where `prices` agrees, and ends the snapshot. */
static enum db_result compare_with_prices(struct db *db, struct table *table) {
    guint count = table->states->len;
    if (count == 0)
        return db_run(db, "COMMIT", NULL, NULL);
    /* A sample finds most sparse lists cheaply. Only the whole page bounds the scan. */
    bool sparse = false;
    enum db_result result = check_density(db, table, count / 16 + 1, &sparse);
    if (result == DB_OK && !sparse)
        result = check_density(db, table, count, &sparse);
    if (result != DB_OK)
        return result;
    g_autoptr(GString) sql = g_string_new("/* table */ SELECT product_id, p.currency, p.price FROM ");
    g_string_append(sql, sparse ? JOINED : PRICES);
    sql_append_text(g_string_append(sql, "WHERE price_list = "), table->query.page->list);
    append_range(g_string_append(sql, " AND"), table, count);
    TEXT_APPEND(sql, " ORDER BY product_id;COMMIT");
    return db_run(db, sql->str, take_price, table);
}

enum db_result pages_read_table(struct db *db, struct page *page, const char *after_id) {
    g_autoptr(GArray) states = g_array_sized_new(FALSE, FALSE, sizeof(struct state), page->limit);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    struct table table = {{.page = page, .on_row = take_state}, states, texts, 0, 0};
    bool is_long = page->limit >= LONG_PAGE;
    g_autoptr(GString) sql =
        g_string_new("/* table */ " HEAD_QUERY "SELECT MIN(applied) FROM price_instances;");
    if (is_long)
        TEXT_APPEND(sql, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;START TRANSACTION READ ONLY;");
    TEXT_APPEND(sql, "SELECT product_id, s.version, s.currency, s.price, s.sales, ");
    g_string_append(sql, is_long ? "'1' FROM " STATES
                                 : "NOT (p.price <=> s.price AND p.currency <=> s.currency) FROM " JOINED);
    sql_append_text(g_string_append(sql, "WHERE s.price IS NOT NULL AND price_list = "), page->list);
    sql_append_text(g_string_append(sql, " AND product_id > "), after_id);
    g_string_append_printf(sql, " ORDER BY product_id LIMIT %u", page->limit + 1);
    enum db_result result = page_query_run(db, sql->str, &table.query);
    if (is_long && result == DB_OK)
        result = compare_with_prices(db, &table);
    if (is_long && result != DB_OK)
        db_disconnect(db); /* the snapshot may still be open */
    for (guint i = 0; result == DB_OK && i < states->len; i++) {
        const struct state *state = state_at(&table, i);
        enum row_status status = state->price.version > table.applied ? ROW_RECENT : ROW_SETTLED;
        page->on_row(page->context, state->id, &state->price, state->edited ? ROW_EDITED : status);
    }
    return result;
}
