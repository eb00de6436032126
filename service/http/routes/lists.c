/* GET /lists, /lists/{name} and /lists/{name}/history. */
#include "mysql/lists.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/paging.h"
#include "http/common/render.h"
#include "http/routes/routes.h"

#include <inttypes.h>

void render_lists(GString *body, const struct request *request) {
    const struct price_lists *lists = request->policy->lists;
    TEXT_APPEND(body, "\"lists\":[");
    for (const struct price_list *list = lists->items; list < lists->items + lists->count; list++) {
        if (access_covers(request, list->name)) {
            render_comma(body);
            price_list_append_json(body, list);
        }
    }
    g_string_append_c(body, ']');
}

void handle_lists(struct request *request) {
    GString *body = g_string_new("{");
    render_lists(body, request);
    request_reply_json(request, 200, g_string_append_c(body, '}'));
}

void handle_get_list(struct request *request) {
    if (!request->list) {
        problem_reply(request, PROBLEM_NO_LIST, "There is no list \"%s\".", request->list_name);
        return;
    }
    GString *body = g_string_new(NULL);
    price_list_append_json(body, request->list);
    request_reply_json(request, 200, body);
}

static void render_state(GString *body, const struct list_change *change) {
    if (change && !change->deleted)
        price_list_append_json(body, &change->list);
    else
        TEXT_APPEND(body, "null");
}

/* Rows come newest first, so each is the "old" of the change before it. NULL ends the list's first change. */
static void add_change(void *context, const struct list_change *change) {
    struct paged_query *query = context;
    struct page *page = &query->page;
    GString *body = query->body;
    if (page->count > 0) {
        render_state(body, change);
        g_string_append_c(body, '}');
    }
    page->has_more = change && page->count == page->limit;
    if (!change || page->has_more)
        return;
    page->count++;
    page->cursor = (struct cursor){.revision = change->list.revision, .nonce = 1};
    render_comma(body);
    g_string_append_printf(body, "{\"version\":%" PRIu64 ",\"changed_at\":\"", change->list.revision);
    text_append_time(body, change->changed_at);
    render_text(TEXT_APPEND(body, "\",\"actor\":"), change->author.actor);
    render_text(TEXT_APPEND(body, ",\"source\":"), change->author.source);
    render_text(TEXT_APPEND(body, ",\"reason\":"), change->author.reason);
    render_state(TEXT_APPEND(body, ",\"new\":"), change);
    TEXT_APPEND(body, ",\"old\":");
}

static enum db_result read_history(struct db_call *call, struct db *db) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    struct page *page = &query->page;
    TEXT_APPEND(query->body, CHANGES_OPENING);
    enum db_result result =
        lists_read_history(db, page->list, page->cursor.nonce ? page->cursor.revision : REVISION_LIMIT,
                           page->limit + 1, add_change, query);
    if (!page->has_more)
        add_change(query, NULL);
    paging_end_changes(query->body, page->has_more ? &page->cursor : NULL, page->has_more);
    return result;
}

void handle_list_history(struct request *request) {
    paging_start(request, paging_parse_cursor, read_history);
}
