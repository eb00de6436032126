#include "fuzz/fuzz.h"
#include "http/common/json.h"
#include "http/common/render.h"
#include "price/entry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = terminated(data, size);
    struct entry *entry = entry_parse(key_view("default:42"), text);
    if (!entry)
        return 0;
    g_autoptr(GString) written = g_string_new(NULL);
    entry_append(written, entry);
    struct entry *again = entry_parse(entry->key, written->str);
    must(again && price_equal(&again->price, &entry->price) && again->stamp == entry->stamp);

    g_string_truncate(written, 0);
    render_price(written, entry->key, &entry->price, entry->renew_at, RENDER_SALES);
    g_autofree cJSON *rendered = json_parse(written->str, written->len, &(struct json_error){0});
    must(rendered != NULL);
    struct quote quote = price_quote(&entry->price, entry->renew_at);
    must(quote.amount <= quote.regular);
    entry_unref(again);
    entry_unref(entry);
    return 0;
}
