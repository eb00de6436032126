#include "cli/body.h"

#include "base/text.h"

void body_append_amount(GString *out, money amount) {
    g_string_append_c(out, '"');
    money_append(out, amount, MONEY_DECIMALS);
    g_string_append_c(out, '"');
}

static void append_bound(GString *out, const char *name, int64_t bound, int64_t open) {
    if (bound == open)
        return;
    g_string_append_printf(out, ",\"%s\":\"", name);
    text_append_time(out, bound);
    g_string_append_c(out, '"');
}

void body_append_sales(GString *out, const struct sales *sales) {
    TEXT_APPEND(out, "\"sales\":[");
    for (size_t i = 0; i < sales->count; i++) {
        g_string_append(out, i ? ",{\"price\":" : "{\"price\":");
        body_append_amount(out, sales->items[i].price);
        append_bound(out, "starts_at", sales->items[i].starts_at, SALE_NO_START);
        append_bound(out, "ends_at", sales->items[i].ends_at, SALE_NO_END);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}
