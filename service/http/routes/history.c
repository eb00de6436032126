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

void handle_history(struct request *request) {
    paging_start(request, paging_parse_cursor, read_history);
}
