/* Reading current prices: one by GET, many by lookup. */
#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "http/routes/body.h"
#include "http/routes/handlers.h"
#include "http/routes/render.h"
#include "http/server/directive.h"
#include "http/server/response_cache.h"
#include "read/reader.h"

#include <string.h>

enum { MOST_IDS = 250, TYPICAL_JSON_SIZE = 240 };

void reply_read_failure(struct request *request, enum read_failure failure) {
    if (failure == READ_OVERLOADED)
        problem_reply(request, PROBLEM_OVERLOADED, "Too many prices are waiting for MySQL; try again.");
    else
        problem_reply(request, PROBLEM_UNAVAILABLE,
                      "No current copy is cached and MySQL did not answer; try again.");
}

/* A value that is not a number allows nothing, and one that is too large allows any age (RFC 9111, 1.2.2). */
static int64_t max_stale_ms(const struct directive *directive) {
    const char *value = directive->value;
    if (value[strspn(value, "0123456789")])
        return 0;
    guint64 seconds = directive->has_value ? g_ascii_strtoull(value, NULL, 10) : G_MAXUINT64;
    return (int64_t)MIN(seconds, G_MAXUINT32) * 1000;
}

/* Browsers add no-cache by themselves, so without a token it is no error. Nor does it reach the primary, or
 * anybody could load MySQL at will. Of directives that conflict, the strictest holds. */
static bool read_cache_control(struct request *request) {
    bool no_cache = false;
    int64_t stale_ms = INT64_MAX;
    struct directive directive;
    for (const char *list = request->headers[HEADER_CACHE_CONTROL]; directive_next(&list, &directive);) {
        no_cache |= strcmp(directive.name, "no-cache") == 0;
        if (strcmp(directive.name, "max-stale") == 0)
            stale_ms = MIN(stale_ms, max_stale_ms(&directive));
    }
    request->read.max_stale_ms = no_cache || stale_ms == INT64_MAX ? 0 : stale_ms;
    request->read.from_primary = no_cache && !request_is_anonymous(request);
    return !request->read.from_primary || request_require(request, ACCESS_READ);
}

void start_read(struct request *request, struct read read) {
    request->read = read;
    if (request->headers[HEADER_CACHE_CONTROL] && !read.skip_memory && !read_cache_control(request))
        return;
    if (reader_read(request->worker->reader, &request->read, request->started_at_us / 1000))
        read.done(&request->read);
    else
        request_park(request);
}

static void reply_price(struct request *request, const struct read_item *item) {
    int64_t now = clock_wall_ms();
    const char *if_none_match = request->headers[HEADER_IF_NONE_MATCH];
    const char *if_match = request->headers[HEADER_IF_MATCH];
    enum render_flags flags = (g_strcmp0(request->params[PARAM_SALES], "true") == 0 ? RENDER_SALES : 0) |
                              (item->source == SOURCE_STALE ? RENDER_STALE : 0);
    struct answer *answer = flags || request->worker->api->draining
                                ? NULL
                                : response_cache_find(request->worker->response_cache, item->entry, now);
    if (answer && !if_match && !(if_none_match && etag_listed(if_none_match, answer->etag, true))) {
        request_reply_lent(request, answer_response(answer, item->source));
        return;
    }

    char etag[ETAG_SIZE];
    struct quote quote = price_quote(&item->entry->price, now);
    price_etag(&item->entry->price, &quote, etag);
    if (if_match && !etag_listed(if_match, etag, false)) {
        problem_reply(request, PROBLEM_PRECONDITION_FAILED,
                      "The price's ETag is not one that If-Match names.");
    } else {
        /* A 304 would not carry the stale mark. libmicrohttpd leaves the body out of one, but gives its
         * length. */
        bool unchanged = if_none_match && !(flags & RENDER_STALE) && etag_listed(if_none_match, etag, true);
        GString *body = g_string_sized_new(TYPICAL_JSON_SIZE);
        render_price(body, item->key, &item->entry->price, now, flags);
        request_reply_json(request, unchanged ? 304 : 200, body);
    }
    if (!(flags & RENDER_STALE))
        request_add_header(request, "ETag", etag);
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

void handle_get(struct request *request) {
    bool with_sales;
    if (!request_switch(request, PARAM_SALES, &with_sales) ||
        (with_sales && !request_require(request, ACCESS_READ)))
        return;
    request->item.key = request->key;
    start_read(request, (struct read){.items = &request->item, .count = 1, .done = on_price});
}

void render_missing(GString *out, const struct read *read) {
    TEXT_APPEND(out, "\"missing\":[");
    for (const struct read_item *item = read->items; item < read->items + read->count; item++) {
        if (!item->entry->price.currency) {
            render_comma(out);
            text_append_json(out, key_id(item->key));
        }
    }
    g_string_append_c(out, ']');
}

static void reply_prices(struct request *request, const struct read *read) {
    int64_t now = clock_wall_ms();
    enum source furthest = SOURCE_MEMORY;
    GString *body = g_string_sized_new((read->count + 1) * TYPICAL_JSON_SIZE);
    TEXT_APPEND(body, "{\"prices\":[");
    for (const struct read_item *item = read->items; item < read->items + read->count; item++) {
        furthest = MAX(furthest, item->source);
        if (!item->entry->price.currency)
            continue;
        bool stale = item->source == SOURCE_STALE;
        const struct answer *answer =
            stale ? NULL : response_cache_find(request->worker->response_cache, item->entry, now);
        render_comma(body);
        if (answer)
            g_string_append_len(body, answer->json, (gssize)answer->length);
        else
            render_price(body, item->key, &item->entry->price, now, stale ? RENDER_STALE : 0);
    }
    TEXT_APPEND(body, "],");
    render_missing(body, read);
    request_reply_json(request, 200, g_string_append_c(body, '}'));
    request_add_header(request, "Cache-Status", cache_status(furthest));
}

static void on_prices(struct read *read) {
    struct request *request = CONTAINER_OF(read, struct request, read);
    if (read->failure == READ_OK)
        reply_prices(request, read);
    else
        reply_read_failure(request, read->failure);
    for (size_t i = 0; i < read->count; i++)
        entry_unref(read->items[i].entry);
}

struct read_item *read_ids(struct request *request, const cJSON *ids, size_t *count, struct faults *faults) {
    *count = body_array_size(ids, "ids", MOST_IDS, faults);
    struct read_item *items = g_new(struct read_item, *count);
    const cJSON *id = *count ? ids->child : NULL;
    for (size_t i = 0; id; id = id->next, i++) {
        const char *fault = body_key(request, id, &items[i].key);
        g_autofree char *pointer = fault ? g_strdup_printf("/ids/%zu", i) : NULL;
        if (fault)
            faults_add(faults, PROBLEM_INVALID_FIELD, pointer, NULL, "A product id %s.", fault);
    }
    return items;
}

void handle_lookup(struct request *request) {
    static const char *const names[] = {"ids", NULL};
    g_autoptr(cJSON) root = body_parse(request);
    if (!root)
        return;
    const cJSON *ids;
    struct faults faults = {0};
    struct read read = {.done = on_prices};
    if (body_members(root, names, &ids, &faults, ""))
        read.items = read_ids(request, ids, &read.count, &faults);
    request->state = read.items;
    request->free_state = g_free;
    if (!faults_reply(&faults, request))
        start_read(request, read);
}
