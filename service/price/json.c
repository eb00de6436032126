#include "price/json.h"

#include "base/text.h"

void key_append_json(GString *out, struct key key) {
    TEXT_APPEND(out, "\"product_id\":");
    text_append_json(out, key_id(key));
    TEXT_APPEND(out, ",\"list\":\"");
    text_append(out, key.text, key.list_length);
    g_string_append_c(out, '"');
}

void price_append_json(GString *out, struct key key, const struct price *price, const struct quote *quote) {
    unsigned decimals = price->currency->decimals;
    key_append_json(out, key);
    TEXT_APPEND(out, ",\"price\":");
    money_append_json(out, quote->amount, decimals);
    TEXT_APPEND(out, ",\"regular_price\":");
    money_append_json(out, quote->regular, decimals);
    if (quote->has_prior && quote->prior == NO_AMOUNT) {
        TEXT_APPEND(out, ",\"prior_price\":null");
    } else if (quote->has_prior) {
        TEXT_APPEND(out, ",\"prior_price\":");
        money_append_json(out, quote->prior, decimals);
    }
    TEXT_APPEND(out, ",\"currency\":");
    text_append_json(out, price->currency->code);
    TEXT_APPEND(out, ",\"sale_ends_at\":");
    sale_bound_append_json(out, quote->sale_ends_at);
    TEXT_APPEND(out, ",\"version\":");
    text_append_number(out, price->version);
    if (price->updated_at) {
        TEXT_APPEND(out, ",\"updated_at\":\"");
        text_append_time(out, price->updated_at);
        g_string_append_c(out, '"');
    }
}

void price_append_plan_json(GString *out, const struct price *price, int64_t at) {
    struct price_plan plan;
    price_plan_parse(price->plan, &plan);
    price_plan_drop_past(&plan, at);
    sales_append_json(out, &plan.sales, price->currency->decimals);
    schedule_append_json(g_string_append_c(out, ','), &plan.schedule, price->currency->decimals);
}
