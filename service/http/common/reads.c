#include "http/common/reads.h"

#include "base/text.h"
#include "base/util.h"
#include "http/common/directive.h"
#include "http/common/render.h"
#include "http/common/response_cache.h"
#include "read/reader.h"

#include <string.h>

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

/* If directives conflict, the strictest wins. Returns the age that a stale copy may have, or 0. */
static int64_t parse_cache_control(const struct request *request, bool *no_cache) {
    int64_t stale_ms = INT64_MAX;
    struct directive directive;
    *no_cache = false;
    for (const char *list = request->headers[HEADER_CACHE_CONTROL];
         list && directive_next(&list, &directive);) {
        *no_cache |= strcmp(directive.name, "no-cache") == 0;
        if (strcmp(directive.name, "max-stale") == 0)
            stale_ms = MIN(stale_ms, max_stale_ms(&directive));
    }
    return *no_cache || stale_ms == INT64_MAX ? 0 : stale_ms;
}

bool read_takes_stale(const struct request *request) {
    bool no_cache;
    return request->route->access == ACCESS_PRICES && parse_cache_control(request, &no_cache) > 0;
}

/* no-cache reads the primary, so it needs a token, or anybody could overload MySQL. Browsers add it by
 * themselves, so without a token it is ignored, not refused. */
static bool read_cache_control(struct request *request) {
    bool no_cache;
    request->read.max_stale_ms = parse_cache_control(request, &no_cache);
    request->read.from_primary = no_cache && !access_is_anonymous(request);
    return !request->read.from_primary || access_require(request, ACCESS_READ);
}

static void run_read(struct request *request) {
    for (size_t i = 0; i < request->read.count; i++)
        response_cache_prefetch(api_of(request)->response_cache, request->read.items[i].key.hash);
    if (reader_read(api_of(request)->reader, &request->read, request->started_at_us / 1000))
        request->on_read(&request->read);
    else
        request_park(request);
}

/* While the read waited, a list may have become private and then have got the price that was read. So if the
 * lists or the tokens have changed, access is decided again, and a read that went on to a fallback is done
 * again by the new chain. */
static void on_waited(struct read *read) {
    struct request *request = CONTAINER_OF(read, struct request, read);
    bool had_fallback = read->list && read->list->fallback;
    bool was_identified = request->caller != NULL;
    if (!policy_update(request) ||
        (access_check(request) && (!was_identified || access_require(request, ACCESS_READ)) &&
         !had_fallback)) {
        request->on_read(read);
        return;
    }
    for (struct read_item *item = read->items; item < read->items + read->count; item++) {
        char storage[KEY_SIZE];
        item->key = key_copy_to(key_make(storage, request->list_name, key_id(item->key)), item->key_text);
        entry_unref(item->entry);
    }
    read->list = request->list;
    if (!request->response)
        run_read(request);
}

void start_read(struct request *request, struct read read) {
    request->read = read;
    request->read.only_memory = request->lists_unknown;
    request->read.memory_is_current = request->memory_is_current;
    request->read.done = on_waited;
    request->on_read = read.done;
    if (!request->headers[HEADER_CACHE_CONTROL] || read.skip_memory || read_cache_control(request))
        run_read(request);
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

static void render_ids(GString *out, const char *field, const struct read *read, bool were_read) {
    g_string_append_printf(out, "\"%s\":[", field);
    for (const struct read_item *item = read->items; item < read->items + read->count; item++) {
        if (item->entry ? were_read && !item->entry->price.currency : !were_read) {
            render_comma(out);
            text_append_json(out, key_id(item->key));
        }
    }
    g_string_append_c(out, ']');
}

void render_missing(GString *out, const struct read *read) {
    render_ids(out, "missing", read, true);
    if (read->partial)
        render_ids(g_string_append_c(out, ','), "unavailable", read, false);
}

/* libmicrohttpd sends no body with a 304, but always a length, which should be that of the body. Node's fetch
 * then waits for that many bytes, and never uses the connection again. So a fetch is told 0. */
void reply_with_etag(struct request *request, GString *body, const char *etag, bool current) {
    const char *if_match = request->headers[HEADER_IF_MATCH];
    const char *if_none_match = request->headers[HEADER_IF_NONE_MATCH];
    if (if_match && !etag_listed(if_match, etag, false)) {
        g_string_free(body, TRUE);
        request->cache_seconds = 0;
        problem_reply(request, PROBLEM_PRECONDITION_FAILED, "The ETag is not one that If-Match names.");
    } else {
        bool unchanged = current && if_none_match && etag_listed(if_none_match, etag, true);
        if (unchanged && request->headers[HEADER_FETCH_MODE])
            request_reply(request, 304, "application/json", g_string_truncate(body, 0));
        else
            request_reply_json(request, unchanged ? 304 : 200, body);
        /* Unless a 304 gives it a time, nginx renews its copy for as long as it was first allowed to keep it.
         */
        if (unchanged && !request->cache_seconds)
            request_add_header(request, "X-Accel-Expires", "@1");
    }
    if (current)
        request_add_header(request, "ETag", etag);
}
