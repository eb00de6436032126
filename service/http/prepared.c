#include "http/prepared.h"

#include "http/render.h"

#include <microhttpd.h>
#include <string.h>

enum { SLOTS = 16384 };

struct slot {
    uint64_t last_asked, prepared_for; /* keys' hashes */
    struct answer *answer;
};

struct prepared {
    GString *scratch;
    struct slot slots[SLOTS];
};

const char *cache_status(enum source source) {
    static const char *const texts[] = {[SOURCE_MEMORY] = "priced; hit; detail=memory",
                                        [SOURCE_STALE] = "priced; hit; detail=memory",
                                        [SOURCE_REDIS] = "priced; hit; detail=redis",
                                        [SOURCE_MYSQL] = "priced; fwd=miss"};
    return texts[source];
}

static void answer_free(struct answer *answer) {
    for (size_t i = 0; i < G_N_ELEMENTS(answer->responses); i++)
        if (answer->responses[i])
            MHD_destroy_response(answer->responses[i]);
    entry_unref(answer->entry);
    g_free(answer);
}

static struct answer *answer_new(struct entry *entry, int64_t now, GString *scratch) {
    g_string_truncate(scratch, 0);
    render_price(scratch, entry->key, &entry->price, now, 0);
    struct quote quote = price_quote(&entry->price, now);
    struct answer *answer = g_malloc(sizeof *answer + scratch->len + 1);
    *answer = (struct answer){
        .entry = entry_ref(entry), .from = quote.from, .until = quote.until, .length = scratch->len};
    price_etag(&entry->price, &quote, answer->etag);
    *(char *)mempcpy(answer->json, scratch->str, scratch->len) = '\n';
    return answer;
}

/* Within an epoch, a version belongs to one change of one product. The rest is for a past that changed
 * unseen. */
static bool answer_fits(const struct answer *answer, const struct entry *entry, int64_t now) {
    const struct entry *own = answer->entry;
    return now >= answer->from && now < answer->until &&
           (own == entry ||
            (own->price.version == entry->price.version && own->epoch == entry->epoch &&
             strcmp(own->key.text, entry->key.text) == 0 && price_equal(&own->price, &entry->price)));
}

struct answer *prepared_find(struct prepared *prepared, struct entry *entry, int64_t wall_now) {
    struct slot *slot = &prepared->slots[entry->key.hash % SLOTS];
    bool asked_twice = slot->last_asked == entry->key.hash;
    slot->last_asked = entry->key.hash;
    if (slot->prepared_for == entry->key.hash && slot->answer && answer_fits(slot->answer, entry, wall_now))
        return slot->answer;
    if (!asked_twice)
        return NULL;
    g_clear_pointer(&slot->answer, answer_free);
    slot->prepared_for = entry->key.hash;
    slot->answer = answer_new(entry, wall_now, prepared->scratch);
    return slot->answer;
}

struct MHD_Response *answer_response(struct answer *answer, enum source source) {
    struct MHD_Response **response = &answer->responses[source];
    if (*response)
        return *response;
    *response = MHD_create_response_from_buffer(answer->length + 1, answer->json, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(*response, "Content-Type", "application/json");
    MHD_add_response_header(*response, "Cache-Control", "no-cache");
    MHD_add_response_header(*response, "ETag", answer->etag);
    MHD_add_response_header(*response, "Cache-Status", cache_status(source));
    return *response;
}

struct prepared *prepared_new(void) {
    struct prepared *prepared = g_new0(struct prepared, 1);
    prepared->scratch = g_string_new(NULL);
    return prepared;
}

void prepared_free(struct prepared *prepared) {
    for (size_t i = 0; i < SLOTS; i++)
        g_clear_pointer(&prepared->slots[i].answer, answer_free);
    g_string_free(prepared->scratch, TRUE);
    g_free(prepared);
}
