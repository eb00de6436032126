/* POST /prices/lookup: the prices of many products. */
#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/reads.h"
#include "http/common/render.h"
#include "http/common/response_cache.h"
#include "http/routes/routes.h"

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
            stale ? NULL : response_cache_find(api_of(request)->response_cache, item->entry, now);
        render_comma(body);
        if (answer)
            g_string_append_len(body, answer->json, (gssize)answer->length);
        else
            render_entry(body, item->entry, now, stale ? RENDER_STALE : 0);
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

void handle_lookup(struct request *request) {
    static const char *const names[] = {"ids", NULL};
    g_autoptr(cJSON) root = body_parse(request);
    if (!root)
        return;
    const cJSON *ids;
    struct faults faults = {0};
    struct read read = {.list = request->list, .done = on_prices};
    if (body_members(root, names, &ids, &faults, ""))
        read.items = read_ids(request, ids, &read.count, &faults);
    request_keep(request, read.items, g_free);
    if (!faults_reply(&faults, request))
        start_read(request, read);
}
