#include "mysql/pages/query.h"

#include "base/log.h"

#include <inttypes.h>

static void read_row(void *context, const struct db_row *row) {
    struct page_query *query = context;
    if (row->statement > 0) {
        query->on_row(query, row);
        return;
    }
    query->head = head_cursor(row);
    query->read_only = sql_number(row, 2);
    query->same_server = sql_number(row, 3);
}

enum db_result page_query_run(struct db *db, const char *sql, struct page_query *query) {
    query->start = query->page->cursor;
    query->page->count = 0;
    query->page->has_more = query->page->gone = false;
    enum db_result result = db_query(db, sql, read_row, query);
    if (result == DB_OK && query->read_only)
        return db_reject_replica(db);
    if (result == DB_OK && !query->same_server &&
        db_is_multi_primary(db)) { /* One node of several may lag. */
        db_leave_other_server(db);
        return DB_DOWN;
    }
    /* The log has no last row only in the middle of a restore. */
    return result == DB_OK && (!query->head.nonce || query->damaged) ? DB_REFUSED : result;
}

void page_query_fail(struct page_query *query, const char *id) {
    LOG(LOG_ERROR, "a row of price_changes or price_states is damaged", "product", id);
    query->damaged = true;
}

void page_take_change(void *context, const struct db_row *row) {
    struct page *page = ((struct page_query *)context)->page;
    if (!page_has_room(page))
        return;
    page->cursor = change_cursor(row);
    char storage[KEY_SIZE];
    struct price_change change = {.author = {row->cells[SOURCE], row->cells[ACTOR], row->cells[BATCH],
                                             row->cells[REASON], sql_number(row, FORCED)}};
    if (sql_key(row, KEY, &change.key, storage) && sql_price(row, NEW, &change.after) &&
        sql_price(row, OLD, &change.before)) {
        page->count++;
        page->on_change(page->context, &change);
    } else {
        page_query_fail(context, row->cells[KEY + 1]);
    }
}

void page_take_price(void *context, const struct db_row *row) {
    struct page *page = ((struct page_query *)context)->page;
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (!sql_key(row, 0, &key, storage) || !sql_price(row, 2, &price)) {
        page_query_fail(context, row->cells[1]);
    } else if (page_has_room(page)) {
        page->count++;
        page->on_price(page->context, key, &price);
    }
}

void page_append_nonce_query(GString *sql, uint64_t revision) {
    g_string_append_printf(sql, ";SELECT nonce FROM price_changes WHERE revision = %" PRIu64, revision);
}
