/* Reading from the primary, a page at a time: a whole list, and one product's history. */
#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "http/routes/handlers.h"
#include "http/routes/paging.h"
#include "http/routes/render.h"

#include <sodium.h>
#include <string.h>

#define ID_ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

struct browsing {
    struct request *request;
    struct db_call call;
    struct page page;
    GString *body;
    int64_t now;
    char last_id[PRODUCT_ID_MAX + 1];
};

static void browsing_free(void *state) {
    struct browsing *browsing = state;
    if (browsing->body)
        g_string_free(browsing->body, TRUE);
    g_free(browsing);
}

static void on_page(struct db_call *call) {
    struct browsing *browsing = CONTAINER_OF(call, struct browsing, call);
    if (!paging_reply_failure(browsing->request, call->result, &browsing->page))
        request_reply_json(browsing->request, 200, g_steal_pointer(&browsing->body));
}

static struct browsing *browsing_new(struct request *request) {
    struct browsing *browsing = g_new(struct browsing, 1);
    *browsing = (struct browsing){
        .request = request,
        .call = {.pool = request->worker->api->queries, .origin = request->worker->loop, .done = on_page},
        .page = {.list = request->list->name},
        .body = g_string_new(NULL)};
    request->state = browsing;
    request->free_state = browsing_free;
    return browsing;
}

static void start(struct browsing *browsing, enum db_result (*run)(struct db_call *call, struct db *db)) {
    if (!paging_limit(browsing->request, &browsing->page.limit))
        return;
    browsing->call.run = run;
    request_park(browsing->request);
    db_call_send(&browsing->call);
}

static enum db_result read_history(struct db_call *call, struct db *db) {
    struct browsing *browsing = CONTAINER_OF(call, struct browsing, call);
    struct page *page = &browsing->page;
    page->on_change = paging_add_change;
    page->context = g_string_append(browsing->body, CHANGES_OPENING);
    enum db_result result = pages_read_history(db, page, key_id(browsing->request->key));
    paging_end_changes(browsing->body, page->has_more ? &page->cursor : NULL, page->has_more);
    return result;
}

void handle_history(struct request *request) {
    struct browsing *browsing = browsing_new(request);
    const char *after = request->params[PARAM_AFTER];
    if (after && !paging_take_cursor(&after, '\0', &browsing->page.cursor))
        paging_refuse_after(request);
    else
        start(browsing, read_history);
}

static void add_price(void *context, struct key key, const struct price *price) {
    struct browsing *browsing = context;
    render_comma(browsing->body);
    render_price(browsing->body, key, price, browsing->now, RENDER_SALES);
    g_strlcpy(browsing->last_id, key_id(key), sizeof browsing->last_id);
}

/* A listing's "next" is the first page's cursor, a dot, and the last id. */
static void append_next(GString *body, const struct browsing *browsing) {
    char id[sodium_base64_ENCODED_LEN(PRODUCT_ID_MAX, ID_ENCODING)];
    sodium_bin2base64(id, sizeof id, (const unsigned char *)browsing->last_id, strlen(browsing->last_id),
                      ID_ENCODING);
    g_string_append_c(body, '"');
    paging_append_cursor(body, browsing->page.cursor);
    g_string_append_printf(body, ".%s\"", id);
}

static bool take_next(const char *text, struct browsing *browsing) {
    size_t length;
    return paging_take_cursor(&text, '.', &browsing->page.cursor) &&
           sodium_base642bin((unsigned char *)browsing->last_id, PRODUCT_ID_MAX, text, strlen(text), NULL,
                             &length, NULL, ID_ENCODING) == 0 &&
           !product_id_fault(browsing->last_id, length);
}

static enum db_result read_prices(struct db_call *call, struct db *db) {
    struct browsing *browsing = CONTAINER_OF(call, struct browsing, call);
    struct page *page = &browsing->page;
    GString *body = g_string_append(browsing->body, "{\"prices\":[");
    page->on_price = add_price;
    page->context = browsing;
    browsing->now = clock_wall_ms();
    enum db_result result = pages_read_prices(db, page, browsing->last_id);
    g_string_append(body,
                    page->has_more ? "],\"has_more\":true,\"next\":" : "],\"has_more\":false,\"next\":null");
    if (page->has_more)
        append_next(body, browsing);
    TEXT_APPEND(body, ",\"changes_after\":\"");
    paging_append_cursor(body, page->cursor);
    TEXT_APPEND(body, "\"}");
    return result;
}

void handle_listing(struct request *request) {
    struct browsing *browsing = browsing_new(request);
    const char *after = request->params[PARAM_AFTER];
    if (after && !take_next(after, browsing))
        paging_refuse_after(request);
    else
        start(browsing, read_prices);
}
