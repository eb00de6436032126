#include "price/entry.h"

#include "base/text.h"

#include <string.h>

struct entry *entry_new_in(struct entry_room *room, struct key key, const struct price *price,
                           const void *quote, uint64_t epoch, uint64_t stamp) {
    size_t quote_size = *price->plan ? sizeof(struct quote) : 0;
    size_t plan_size = quote_size ? strlen(price->plan) + 1 : 0;
    size_t size = sizeof(struct entry) + quote_size + key.length + 1 + plan_size;
    bool fits = room && size <= sizeof *room;
    struct entry *entry = fits ? (struct entry *)room : g_malloc(size);
    *entry = (struct entry){
        .references = !fits, .size = (uint32_t)size, .epoch = epoch, .stamp = stamp, .price = *price};
    if (quote_size)
        memcpy(entry->quote, quote, sizeof(struct quote));
    char *texts = (char *)entry->quote + quote_size;
    entry->key = key_copy_to(key, texts);
    entry->price.plan = plan_size ? memcpy(texts + key.length + 1, price->plan, plan_size) : "";
    return entry;
}

struct entry *entry_new(struct key key, const struct price *price, uint64_t epoch, uint64_t stamp,
                        int64_t renew_at) {
    struct quote quote = price_quote(price, price->updated_at);
    struct entry *entry = entry_new_in(NULL, key, price, &quote, epoch, stamp);
    entry->renew_at = renew_at;
    return entry;
}

bool entry_equal(const struct entry *a, const struct entry *b) {
    return a->size == b->size && !*a->price.plan == !*b->price.plan && a->key.length == b->key.length &&
           a->price.currency == b->price.currency && a->price.regular == b->price.regular &&
           memcmp(a->key.text, b->key.text, a->size - (size_t)(a->key.text - (const char *)a)) == 0;
}

/* A boundary is soon logged, and the entry replaced. So the stored quote nearly always holds. */
struct quote entry_quote(const struct entry *entry, int64_t now) {
    bool holds = *entry->price.plan && now >= entry->quote->from && now < entry->quote->until;
    return holds ? *entry->quote : price_quote(&entry->price, now);
}

static bool is_in_room(struct entry *entry) {
    return atomic_load_explicit(&entry->references, memory_order_relaxed) == 0;
}

struct entry *entry_ref(struct entry *entry) {
    if (is_in_room(entry))
        return entry_new_in(NULL, entry->key, &entry->price, entry->quote, entry->epoch, entry->stamp);
    atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
    return entry;
}

void entry_unref(struct entry *entry) {
    if (entry && !is_in_room(entry) &&
        atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) == 1)
        g_free(entry);
}

void entry_append(GString *out, const struct entry *entry) {
    const uint64_t numbers[] = {entry->epoch, entry->stamp, (uint64_t)entry->renew_at};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        text_append_number(out, numbers[i]);
        g_string_append_c(out, ' ');
    }
    price_append(out, &entry->price);
}

struct entry *entry_parse(struct key key, const char *text) {
    uint64_t epoch;
    uint64_t stamp;
    uint64_t renew_at;
    struct price price;
    if (!text_take_number(&text, ' ', &epoch) || !text_take_number(&text, ' ', &stamp) ||
        !text_take_number(&text, ' ', &renew_at) || !price_parse(text, &price))
        return NULL;
    return entry_new(key, &price, epoch, stamp, (int64_t)renew_at);
}
