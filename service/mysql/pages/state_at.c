/* A product's state at a given time. */
#include "base/util.h"
#include "mysql/pages/query.h"

#include <inttypes.h>

/* The statements, in the order in which they are believed. The oldest change that is kept still tells what it
 * replaced. */
enum statement { STATE = 1, CHANGE_BEFORE, CHANGE_AFTER };

struct search {
    struct page_query query;
    struct key key;
    int64_t at;
    bool has_state, found;
};

static void take_row(void *context, const struct db_row *row) {
    static const unsigned columns[] = {[STATE] = 2, [CHANGE_BEFORE] = NEW, [CHANGE_AFTER] = OLD};
    struct search *search = CONTAINER_OF(context, struct search, query);
    struct page *page = search->query.page;
    struct price price;
    search->has_state |= row->statement == STATE;
    if (!sql_price(row, columns[row->statement], &price)) {
        page_query_fail(context, key_id(search->key));
    } else if (!search->found && price.updated_at <= search->at) {
        search->found = true;
        page->on_price(page->context, search->key, &price);
    }
}

static void append_select(GString *sql, const char *select, struct key key) {
    struct sql_keys keys = {0};
    sql_keys_add(&keys, g_string_append(sql, select), &key);
    sql_keys_end(sql);
}

enum db_result pages_read_state_at(struct db *db, struct page *page, struct key key, int64_t at) {
    g_autoptr(GString) sql = g_string_new("/* at */ " HEAD_QUERY);
    append_select(sql, "SELECT " SQL_STATE_COLUMNS " FROM price_states WHERE ", key);
    append_select(sql, ";" SELECT_CHANGES "FORCE INDEX (by_time) WHERE ", key);
    g_string_append_printf(
        sql, " AND changed_at_ms <= %" PRId64 " ORDER BY changed_at_ms DESC, revision DESC LIMIT 1", at);
    append_select(sql, ";" SELECT_CHANGES "FORCE INDEX (by_time) WHERE ", key);
    g_string_append_printf(sql, " AND changed_at_ms > %" PRId64 " ORDER BY changed_at_ms, revision LIMIT 1",
                           at);
    struct search search = {.query = {.page = page, .on_row = take_row}, .key = key, .at = at};
    enum db_result result = page_query_run(db, sql->str, &search.query);
    if (!search.found && !search.has_state)
        page->on_price(page->context, key, &PRICE_ABSENT);
    page->gone = !search.found && search.has_state;
    return result;
}
