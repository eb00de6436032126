#include "http/routes/render.h"

#include "base/text.h"

static void append_amount(GString *out, money amount, const struct currency *currency) {
    g_string_append_c(out, '"');
    money_append(out, amount, currency->decimals);
    g_string_append_c(out, '"');
}

static void append_time(GString *out, int64_t time) {
    if (time == SALE_NO_START || time == SALE_NO_END) {
        TEXT_APPEND(out, "null");
        return;
    }
    g_string_append_c(out, '"');
    text_append_time(out, time);
    g_string_append_c(out, '"');
}

static void append_sales(GString *out, const struct price *price) {
    struct sales sales;
    sales_parse(price->sales, &sales);
    TEXT_APPEND(out, ",\"sales\":[");
    for (const struct sale *sale = sales.items; sale < sales.items + sales.count; sale++) {
        render_comma(out);
        TEXT_APPEND(out, "{\"price\":");
        append_amount(out, sale->price, price->currency);
        TEXT_APPEND(out, ",\"starts_at\":");
        append_time(out, sale->starts_at);
        TEXT_APPEND(out, ",\"ends_at\":");
        append_time(out, sale->ends_at);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

void render_comma(GString *out) {
    char last = out->str[out->len - 1];
    if (last != '[' && last != '{')
        g_string_append_c(out, ',');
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
    append_amount(out, quote.amount, price->currency);
    TEXT_APPEND(out, ",\"regular_price\":");
    append_amount(out, price->regular, price->currency);
    TEXT_APPEND(out, ",\"currency\":");
    text_append_json(out, price->currency->code);
    TEXT_APPEND(out, ",\"sale_ends_at\":");
    append_time(out, quote.sale_ends_at);
    TEXT_APPEND(out, ",\"version\":");
    text_append_number(out, price->version);
    TEXT_APPEND(out, ",\"updated_at\":");
    append_time(out, price->updated_at);
    if (flags & RENDER_SALES)
        append_sales(out, price);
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
