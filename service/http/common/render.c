#include "http/common/render.h"

#include "base/text.h"

void render_comma(GString *out) {
    char last = out->str[out->len - 1];
    if (last != '[' && last != '{')
        g_string_append_c(out, ',');
}

void render_text(GString *out, const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        text_append_json(out, valid);
    else
        TEXT_APPEND(out, "null");
}

static void render_quote(GString *out, struct key key, const struct price *price, const struct quote *quote,
                         int64_t at, enum render_flags flags) {
    price_append_json(g_string_append_c(out, '{'), key, price, quote);
    if (flags & RENDER_SALES)
        price_append_plan_json(g_string_append_c(out, ','), price, at);
    if (flags & RENDER_STALE)
        TEXT_APPEND(out, ",\"stale\":true");
    g_string_append_c(out, '}');
}

void render_price(GString *out, struct key key, const struct price *price, int64_t at,
                  enum render_flags flags) {
    if (!price->currency) {
        TEXT_APPEND(out, "null");
        return;
    }
    struct quote quote = price_quote(price, at);
    render_quote(out, key, price, &quote, at, flags);
}

void render_entry(GString *out, const struct entry *entry, int64_t at, enum render_flags flags) {
    struct quote quote = entry_quote(entry, at);
    render_quote(out, entry->key, &entry->price, &quote, at, flags);
}

void render_change(GString *out, struct key key, const struct price *before, const struct price *after,
                   int64_t before_at, int64_t at) {
    key_append_json(out, key);
    TEXT_APPEND(out, ",\"old\":");
    render_price(out, key, before, before_at, RENDER_SALES);
    TEXT_APPEND(out, ",\"new\":");
    render_price(out, key, after, at, RENDER_SALES);
}
