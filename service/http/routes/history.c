/* GET /products/{id}/price/history. */
#include "base/util.h"
#include "http/common/paging.h"
#include "http/routes/routes.h"

static enum db_result read_history(struct db_call *call, struct db *db) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    struct page *page = &query->page;
    page->on_change = paging_add_change;
    page->context = g_string_append(query->body, CHANGES_OPENING);
    enum db_result result = pages_read_history(db, page, key_id(query->request->key));
    paging_end_changes(query->body, page->has_more ? &page->cursor : NULL, page->has_more);
    return result;
}

static bool parse_after(const char *text, struct paged_query *query) {
    return paging_take_cursor(&text, '\0', &query->page.cursor);
}

void handle_history(struct request *request) {
    paging_start(request, parse_after, read_history);
}
