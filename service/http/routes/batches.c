/* GET /batches and GET /batches/{batch}/changes. Like a revert, they cover every list of the
 * caller's unless one is named. */
#include "base/text.h"
#include "base/util.h"
#include "http/common/paging.h"
#include "http/common/render.h"
#include "http/routes/routes.h"

#include <inttypes.h>

static void add_batch(void *body, const struct batch_summary *batch) {
    render_comma(body);
    TEXT_APPEND(body, "{\"batch\":");
    render_text(body, batch->name);
    TEXT_APPEND(body, ",\"actor\":");
    render_text(body, batch->actor);
    TEXT_APPEND(body, ",\"reason\":");
    render_text(body, batch->reason);
    TEXT_APPEND(body, ",\"started_at\":\"");
    text_append_time(body, batch->started_at);
    g_string_append_printf(body, "\",\"changes\":%" PRIu64 ",\"lists\":[", batch->changes);
    g_auto(GStrv) lists = g_strsplit(batch->lists, ",", 0);
    for (char **list = lists; *list; list++) {
        render_comma(body);
        render_text(body, *list);
    }
    TEXT_APPEND(body, "]}");
}

static enum db_result read_batches(struct db_call *call, struct db *db) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    struct page *page = &query->page;
    page->on_batch = add_batch;
    page->context = g_string_append(query->body, "{\"batches\":[");
    enum db_result result = pages_read_batches(db, page);
    paging_end_changes(query->body, page->has_more ? &page->cursor : NULL, page->has_more);
    return result;
}

static enum db_result read_changes(struct db_call *call, struct db *db) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    struct page *page = &query->page;
    page->on_change = paging_add_change;
    page->context = g_string_append(query->body, CHANGES_OPENING);
    enum db_result result = pages_read_batch_changes(db, page, query->request->segment);
    paging_end_changes(query->body, page->has_more ? &page->cursor : NULL, page->has_more);
    return result;
}

void handle_batches(struct request *request) {
    paging_start(request, paging_parse_cursor, read_batches);
}

void handle_batch_changes(struct request *request) {
    if (text_is_name(request->segment, LOGGED_BATCH_MAX))
        paging_start(request, paging_parse_cursor, read_changes);
    else
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "A batch is named with 1 to %d letters, digits, dots, dashes or underscores.",
                      LOGGED_BATCH_MAX);
}
