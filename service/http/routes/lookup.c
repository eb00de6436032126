/* GET and POST /prices/lookup: the prices of many products. */
#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/reads.h"
#include "http/common/render.h"
#include "http/common/response_cache.h"
#include "http/routes/routes.h"

#include <sodium.h>

/* A hash of the body, so every instance gives the same one. */
static void reply_to_get(struct request *request, GString *body, bool current, int64_t now, int64_t until) {
    unsigned char hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)body->str, body->len, NULL, 0);
    char hex[2 * sizeof hash + 1];
    g_autofree char *etag = g_strdup_printf("\"%s\"", sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
    if (current)
        sharing_allow_caches(request, now, until);
    reply_with_etag(request, body, etag, current);
}

static void reply_prices(struct request *request, const struct read *read) {
    int64_t now = clock_wall_ms();
    int64_t until = NO_BOUNDARY;
    bool current = read->failure == READ_OK;
    enum source furthest = SOURCE_MEMORY;
    GString *body = g_string_sized_new((read->count + 1) * TYPICAL_JSON_SIZE);
    TEXT_APPEND(body, "{\"prices\":[");
    for (const struct read_item *item = read->items; item < read->items + read->count; item++) {
        furthest = MAX(furthest, item->source);
        if (!item->entry || !item->entry->price.currency)
            continue;
        bool stale = item->source == SOURCE_STALE;
        const struct answer *answer =
            stale ? NULL : response_cache_find(api_of(request)->response_cache, item->entry, now);
        current &= !stale;
        until = MIN(until, answer ? answer->until : entry_quote(item->entry, now).until);
        render_comma(body);
        if (answer)
            text_append(body, answer->json, answer->length);
        else
            render_entry(body, item->entry, now, stale ? RENDER_STALE : 0);
    }
    TEXT_APPEND(body, "],");
    render_missing(body, read);
    g_string_append_c(body, '}');
    if (request->params[PARAM_IDS])
        reply_to_get(request, body, current, now, until);
    else
        request_reply_json(request, 200, body);
    request_add_header(request, "Cache-Status", cache_status(furthest));
}

static void on_prices(struct read *read) {
    struct request *request = CONTAINER_OF(read, struct request, read);
    if (read->failure == READ_OK || read->partial)
        reply_prices(request, read);
    else
        reply_read_failure(request, read->failure);
    for (size_t i = 0; i < read->count; i++)
        entry_unref(read->items[i].entry);
}

void handle_lookup(struct request *request) {
    static const char *const names[] = {"ids", NULL};
    g_autofree cJSON *root = body_parse(request);
    if (!root)
        return;
    const cJSON *ids;
    struct faults faults = {0};
    struct read read = {.list = request->list, .done = on_prices};
    if (body_members(root, names, &ids, &faults, ""))
        read.items = read_ids(request, ids, &read.count, &faults);
    request_keep(request, read.items, g_free);
    if (!faults_reply(&faults, request) && param_bool(request, PARAM_PARTIAL, &read.partial))
        start_read(request, read);
}

static bool take_id(struct request *request, const char *encoded, struct key *key) {
    g_autofree char *id = g_uri_unescape_string(encoded, NULL);
    const char *fault = id ? product_id_fault(id, strlen(id)) : "has %00 or a broken percent escape";
    if (fault)
        return problem_reply(request, PROBLEM_BAD_PRODUCT_ID, "A product id %s.", fault);
    char storage[KEY_SIZE];
    *key = key_copy(key_make(storage, request->list_name, id), request_texts(request));
    return true;
}

void handle_get_lookup(struct request *request) {
    if (!request->params[PARAM_IDS]) {
        problem_reply(request, PROBLEM_BAD_PARAMETER, "Give \"ids\", with commas between them.");
        return;
    }
    g_auto(GStrv) ids = g_strsplit(request->params[PARAM_IDS], ",", MOST_IDS + 1);
    struct read read = {.count = g_strv_length(ids), .list = request->list, .done = on_prices};
    bool valid = read.count <= MOST_IDS ||
                 problem_reply(request, PROBLEM_TOO_LARGE, "Send at most %d ids at a time.", MOST_IDS);
    read.items = request_keep(request, g_new(struct read_item, read.count), g_free);
    for (size_t i = 0; valid && i < read.count; i++)
        valid = take_id(request, ids[i], &read.items[i].key);
    if (valid && param_bool(request, PARAM_PARTIAL, &read.partial))
        start_read(request, read);
}
