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

void render_key(GString *out, struct key key) {
    TEXT_APPEND(out, "\"product_id\":");
    text_append_json(out, key_id(key));
    TEXT_APPEND(out, ",\"list\":\"");
    g_string_append_len(out, key.text, key.list_length);
    g_string_append_c(out, '"');
}

void render_price(GString *out, struct key key, const struct price *price, int64_t at,
                  enum render_flags flags) {
    if (!price->currency) {
        TEXT_APPEND(out, "null");
        return;
    }
    struct quote quote = price_quote(price, at);
    g_string_append_c(out, '{');
    render_key(out, key);
    TEXT_APPEND(out, ",\"price\":");
    money_append_json(out, quote.amount, price->currency->decimals);
    TEXT_APPEND(out, ",\"regular_price\":");
    money_append_json(out, price->regular, price->currency->decimals);
    TEXT_APPEND(out, ",\"currency\":");
    text_append_json(out, price->currency->code);
    TEXT_APPEND(out, ",\"sale_ends_at\":");
    sale_bound_append_json(out, quote.sale_ends_at);
    TEXT_APPEND(out, ",\"version\":");
    text_append_number(out, price->version);
    TEXT_APPEND(out, ",\"updated_at\":\"");
    text_append_time(out, price->updated_at);
    g_string_append_c(out, '"');
    if (flags & RENDER_SALES) {
        struct sales sales;
        sales_parse(price->sales, &sales);
        sales_append_json(g_string_append_c(out, ','), &sales, price->currency->decimals);
    }
    if (flags & RENDER_STALE)
        TEXT_APPEND(out, ",\"stale\":true");
    g_string_append_c(out, '}');
}

void render_change(GString *out, struct key key, const struct price *before, const struct price *after,
                   int64_t at) {
    render_key(out, key);
    TEXT_APPEND(out, ",\"old\":");
    render_price(out, key, before, at, RENDER_SALES);
    TEXT_APPEND(out, ",\"new\":");
    render_price(out, key, after, at, RENDER_SALES);
}
