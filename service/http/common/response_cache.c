#include "http/common/response_cache.h"

#include "http/common/render.h"
#include "http/server/server.h"

#include <microhttpd.h>
#include <string.h>

enum {
    MEMORY_SHARE = 16, /* the caches get a sixteenth of the memory budget */
    MOST_MB_PER_WORKER = 16,
    TYPICAL_ANSWER_BYTES = 1024,
    REPEATS_TO_REPLACE = 3,
    RESPONSE_BYTES = 700, /* what libmicrohttpd allocates for a response with four headers, beside the body */
};

struct slot {
    uint64_t last_asked, cached_for; /* keys' hashes */
    unsigned repeats;                /* of `last_asked`, with no other key between */
    struct answer *answer;
};

struct response_cache {
    GString *scratch;
    size_t budget, used; /* bytes, for the answers */
    size_t slot_count, next_to_evict;
    struct slot slots[];
};

const char *cache_status(enum source source) {
    static const char *const texts[] = {[SOURCE_MEMORY] = "priced; hit; detail=memory",
                                        [SOURCE_STALE] = "priced; hit; detail=memory",
                                        [SOURCE_REDIS] = "priced; hit; detail=redis",
                                        [SOURCE_MYSQL] = "priced; fwd=miss"};
    return texts[source];
}

static struct answer *answer_new(struct entry *entry, int64_t now, GString *scratch) {
    g_string_truncate(scratch, 0);
    render_entry(scratch, entry, now, 0);
    struct quote quote = entry_quote(entry, now);
    struct answer *answer = g_malloc(sizeof *answer + scratch->len + 1);
    *answer = (struct answer){
        .entry = entry_ref(entry), .from = quote.from, .until = quote.until, .length = scratch->len};
    price_etag(&entry->price, &quote, answer->etag);
    *(char *)mempcpy(answer->json, scratch->str, scratch->len) = '\n';
    return answer;
}

/* The version and the epoch normally identify a price. The key and the price are compared too, in case
 * MySQL was restored and no instance has noticed yet. */
static bool answer_fits(const struct answer *answer, const struct entry *entry, int64_t now) {
    const struct entry *own = answer->entry;
    return now >= answer->from && now < answer->until && own->price.version == entry->price.version &&
           own->epoch == entry->epoch && entry_equal(own, entry);
}

/* The entry counts too, since an answer has its own copy. */
static size_t answer_bytes(const struct answer *answer) {
    return sizeof *answer + answer->entry->size + 2 * answer->length + RESPONSE_BYTES;
}

static void empty_slot(struct response_cache *cache, struct slot *slot) {
    g_autofree struct answer *answer = g_steal_pointer(&slot->answer);
    if (!answer)
        return;
    cache->used -= answer_bytes(answer);
    g_clear_pointer(&answer->response, MHD_destroy_response);
    entry_unref(answer->entry);
}

static struct slot *slot_of(struct response_cache *cache, uint64_t hash) {
    return &cache->slots[(hash >> 32) * cache->slot_count >> 32];
}

void response_cache_prefetch(struct response_cache *cache, uint64_t hash) {
    __builtin_prefetch(slot_of(cache, hash), 1);
}

struct answer *response_cache_find(struct response_cache *cache, struct entry *entry, int64_t wall_now) {
    if (cache->slot_count == 0)
        return NULL;
    struct slot *slot = slot_of(cache, entry->key.hash);
    slot->repeats = slot->last_asked == entry->key.hash ? slot->repeats + 1 : 0;
    slot->last_asked = entry->key.hash;
    if (slot->cached_for == entry->key.hash && slot->answer && answer_fits(slot->answer, entry, wall_now))
        return slot->answer;
    /* Keys that are read equally often would otherwise keep pushing each other out. */
    if (slot->repeats < (slot->answer && slot->cached_for != entry->key.hash ? REPEATS_TO_REPLACE : 1))
        return NULL;
    empty_slot(cache, slot);
    while (cache->used > cache->budget)
        empty_slot(cache, &cache->slots[cache->next_to_evict++ % cache->slot_count]);
    slot->cached_for = entry->key.hash;
    slot->answer = answer_new(entry, wall_now, cache->scratch);
    cache->used += answer_bytes(slot->answer);
    return slot->answer;
}

struct MHD_Response *answer_response(struct answer *answer, enum source source, struct sharing sharing) {
    if (answer->response && answer->source == source && sharing_equal(answer->sharing, sharing))
        return answer->response;
    g_clear_pointer(&answer->response, MHD_destroy_response);
    answer->source = source;
    answer->sharing = sharing;
    answer->response =
        MHD_create_response_from_buffer(answer->length + 1, answer->json, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(answer->response, "Content-Type", "application/json");
    sharing_add_headers(sharing, answer->response);
    MHD_add_response_header(answer->response, "ETag", answer->etag);
    MHD_add_response_header(answer->response, "Cache-Status", cache_status(source));
    return answer->response;
}

int64_t response_cache_total_mb(const struct settings *settings) {
    return MIN(settings->memory_cache_mb / MEMORY_SHARE,
               (int64_t)server_thread_count(settings) * MOST_MB_PER_WORKER);
}

struct response_cache *response_cache_new(const struct settings *settings) {
    size_t budget = ((size_t)response_cache_total_mb(settings) << 20) / server_thread_count(settings);
    size_t slot_count = budget / TYPICAL_ANSWER_BYTES;
    struct response_cache *cache = g_malloc0(sizeof *cache + slot_count * sizeof(struct slot));
    cache->slot_count = slot_count;
    cache->budget = budget - slot_count * sizeof(struct slot);
    cache->scratch = g_string_new(NULL);
    return cache;
}

void response_cache_free(struct response_cache *cache) {
    for (size_t i = 0; i < cache->slot_count; i++)
        empty_slot(cache, &cache->slots[i]);
    g_string_free(cache->scratch, TRUE);
    g_free(cache);
}
