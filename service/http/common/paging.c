#include "http/common/paging.h"

#include "base/text.h"
#include "base/util.h"
#include "http/common/render.h"

#include <inttypes.h>

enum { DEFAULT_LIMIT = 100, MOST_LIMIT = 1000 };

bool paging_limit(struct request *request, unsigned *limit) {
    *limit = DEFAULT_LIMIT;
    return param_number(request, PARAM_LIMIT, 1, MOST_LIMIT, limit);
}

static bool take_row(const char **text, char separator, uint64_t *revision, uint64_t *nonce) {
    const char *rest = *text;
    bool taken =
        text_take_number(&rest, '-', revision) && text_take_number(&rest, separator, nonce) && *nonce > 0;
    *text = taken ? rest : *text;
    return taken;
}

bool paging_take_cursor(const char **text, char separator, struct cursor *cursor) {
    return take_row(text, separator, &cursor->revision, &cursor->nonce) ||
           (take_row(text, '_', &cursor->revision, &cursor->nonce) &&
            take_row(text, separator, &cursor->seen_revision, &cursor->seen_nonce));
}

bool paging_parse_cursor(const char *text, struct paged_query *query) {
    return paging_take_cursor(&text, '\0', &query->page.cursor);
}

void paging_append_cursor(GString *out, struct cursor cursor) {
    g_string_append_printf(out, "%" PRIu64 "-%" PRIu64, cursor.revision, cursor.nonce);
    if (cursor.seen_nonce)
        g_string_append_printf(out, "_%" PRIu64 "-%" PRIu64, cursor.seen_revision, cursor.seen_nonce);
}

bool paging_refuse_after(struct request *request) {
    return problem_reply(
        request, PROBLEM_BAD_PARAMETER,
        "\"after\" must be the \"next\" of an earlier page of this route, exactly as it came.");
}

void paging_add_change(void *body, const struct price_change *change) {
    int64_t at = change->after.updated_at;
    bool is_boundary = g_str_equal(change->author.source, SOURCE_SCHEDULE);
    render_comma(body);
    TEXT_APPEND(body, "{");
    render_change(body, change->key, &change->before, &change->after, is_boundary ? at - 1 : at, at);
    TEXT_APPEND(body, ",\"version\":");
    text_append_number(body, change->after.version);
    TEXT_APPEND(body, ",\"changed_at\":\"");
    text_append_time(body, at);
    TEXT_APPEND(body, "\",\"actor\":");
    render_text(body, change->author.actor);
    TEXT_APPEND(body, ",\"source\":");
    render_text(body, change->author.source);
    TEXT_APPEND(body, ",\"batch\":");
    render_text(body, change->author.batch);
    TEXT_APPEND(body, ",\"reason\":");
    render_text(body, change->author.reason);
    g_string_append(body, change->author.forced ? ",\"forced\":true}" : ",\"forced\":false}");
}

void paging_end_changes(GString *body, const struct cursor *next, bool has_more) {
    g_string_append_printf(body, "],\"has_more\":%s,\"next\":%s", has_more ? "true" : "false",
                           next ? "\"" : "null");
    if (next)
        paging_append_cursor(body, *next);
    g_string_append(body, next ? "\"}" : "}");
}

bool paging_reply_failure(struct request *request, enum db_call_result result, const struct page *page) {
    if (result == DB_CALL_NO_MYSQL)
        problem_reply(request, PROBLEM_UNAVAILABLE, "The MySQL primary did not answer; try again.");
    else if (result == DB_CALL_OVERLOADED)
        problem_reply(request, PROBLEM_OVERLOADED, "Too many queries are waiting; try again.");
    else if (page->counting)
        problem_reply(request, PROBLEM_OVERLOADED,
                      "The batches in the history are still being counted; try again.");
    else if (page->no_batch)
        problem_reply(request, PROBLEM_NO_BATCH, "The history has no change of batch \"%s\"%s.",
                      request->segment, page->lists ? " in these lists" : "");
    else if (page->gone)
        problem_reply(request, PROBLEM_CURSOR_GONE,
                      "The history at this cursor was pruned, or replaced by a restore. Start again with GET "
                      "/prices, and follow its \"changes_after\".");
    return request->response != NULL;
}

static void paged_query_free(void *state) {
    g_autofree struct paged_query *query = state;
    if (query->body)
        g_string_free(query->body, TRUE);
}

static void on_page(struct db_call *call) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    if (!paging_reply_failure(query->request, call->result, &query->page))
        request_reply_json(query->request, 200, g_steal_pointer(&query->body));
}

void paging_start(struct request *request, bool (*parse_after)(const char *text, struct paged_query *query),
                  enum db_result (*run)(struct db_call *call, struct db *db)) {
    struct paged_query *query = request_keep(request, g_new(struct paged_query, 1), paged_query_free);
    *query = (struct paged_query){.request = request,
                                  .call = {.pool = api_of(request)->queries,
                                           .origin = request->worker->loop,
                                           .run = run,
                                           .done = on_page},
                                  .page = {.list = request->list_name, .lists = access_lists(request)},
                                  .body = g_string_new(NULL)};
    if (request->params[PARAM_AFTER] && !parse_after(request->params[PARAM_AFTER], query)) {
        paging_refuse_after(request);
    } else if (paging_limit(request, &query->page.limit)) {
        request_park(request);
        db_call_send(&query->call);
    }
}
