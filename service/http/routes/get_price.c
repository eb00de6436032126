/* GET /products/{id}/price. */
#include "base/clock.h"
#include "base/util.h"
#include "http/common/reads.h"
#include "http/common/render.h"
#include "http/common/response_cache.h"
#include "http/routes/routes.h"

static void reply_price(struct request *request, const struct read_item *item) {
    int64_t now = clock_wall_ms();
    const char *if_none_match = request->headers[HEADER_IF_NONE_MATCH];
    const char *if_match = request->headers[HEADER_IF_MATCH];
    bool with_sales =
        g_strcmp0(request->params[PARAM_SALES], "true") == 0 && access_covers_key(request, item->key);
    enum render_flags flags =
        (with_sales ? RENDER_SALES : 0) | (item->source == SOURCE_STALE ? RENDER_STALE : 0);
    struct answer *answer = flags || request->worker->server->draining
                                ? NULL
                                : response_cache_find(api_of(request)->response_cache, item->entry, now);
    if (answer && !if_match && !(if_none_match && etag_listed(if_none_match, answer->etag, true))) {
        sharing_allow_caches(request, now, answer->until);
        request_reply_cached(request, answer_response(answer, item->source, sharing_of(request)));
        return;
    }

    char etag[ETAG_SIZE];
    struct quote quote = entry_quote(item->entry, now);
    price_etag(&item->entry->price, &quote, etag);
    GString *body = g_string_sized_new(TYPICAL_JSON_SIZE);
    render_entry(body, item->entry, now, flags);
    if (!flags)
        sharing_allow_caches(request, now, quote.until);
    reply_with_etag(request, body, etag, !(flags & RENDER_STALE));
    request_add_header(request, "Cache-Status", cache_status(item->source));
}

static void on_price(struct read *read) {
    struct request *request = CONTAINER_OF(read, struct request, read);
    const struct read_item *item = read->items;
    if (!item->entry) {
        reply_read_failure(request, read->failure);
    } else if (item->entry->price.currency) {
        reply_price(request, item);
    } else {
        problem_reply(request, PROBLEM_NO_PRICE, "Product \"%s\" has no price in list \"%s\".",
                      key_id(item->key), request->list->name);
        request_add_header(request, "Cache-Status", cache_status(item->source));
    }
    entry_unref(item->entry);
}

void handle_get_price(struct request *request) {
    bool with_sales;
    if (!param_bool(request, PARAM_SALES, &with_sales) ||
        (with_sales && !access_require(request, ACCESS_READ)))
        return;
    if (request->params[PARAM_AT]) {
        handle_price_at(request, with_sales);
        return;
    }
    request->item.key = request->key;
    start_read(request,
               (struct read){.items = &request->item, .count = 1, .list = request->list, .done = on_price});
}
