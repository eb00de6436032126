#include "price/sales.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int compare_starts(const void *left, const void *right) {
    int64_t a = ((const struct sale *)left)->starts_at;
    int64_t b = ((const struct sale *)right)->starts_at;
    return (a > b) - (a < b);
}

bool sales_arrange(struct sales *sales) {
    qsort(sales->items, sales->count, sizeof *sales->items, compare_starts);
    for (size_t i = 1; i < sales->count; i++)
        if (sales->items[i].starts_at < sales->items[i - 1].ends_at)
            return false;
    return true;
}

static void append_bound(GString *out, int64_t bound, int64_t open) {
    g_string_append_c(out, '/');
    if (bound != open)
        text_append_number(out, (uint64_t)bound);
}

void sales_append(GString *out, const struct sales *sales) {
    for (size_t i = 0; i < sales->count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        money_append(out, sales->items[i].price, MONEY_DECIMALS);
        append_bound(out, sales->items[i].starts_at, SALE_NO_START);
        append_bound(out, sales->items[i].ends_at, SALE_NO_END);
    }
}

static bool take_bound(const char **text, char separator, int64_t *bound) {
    uint64_t number;
    if (**text == separator) {
        *text += separator != '\0';
        return true;
    }
    if (!text_take_number(text, separator, &number))
        return false;
    *bound = (int64_t)number;
    return true;
}

static bool take_sale(const char **text, struct sale *sale) {
    *sale = (struct sale){.starts_at = SALE_NO_START, .ends_at = SALE_NO_END};
    const char *slash = strchr(*text, '/');
    if (!slash || money_parse(*text, (size_t)(slash - *text), &sale->price) != MONEY_OK)
        return false;
    *text = slash + 1;
    return take_bound(text, '/', &sale->starts_at) &&
           take_bound(text, *strchrnul(*text, ','), &sale->ends_at);
}

bool sales_parse(const char *text, struct sales *sales) {
    for (sales->count = 0; *text; sales->count++) {
        if (sales->count == SALES_MAX || !take_sale(&text, &sales->items[sales->count])) {
            sales->count = 0;
            return false;
        }
    }
    return true;
}

void sale_bound_append_json(GString *out, int64_t time) {
    if (time == SALE_NO_START || time == SALE_NO_END) {
        TEXT_APPEND(out, "null");
        return;
    }
    g_string_append_c(out, '"');
    text_append_time(out, time);
    g_string_append_c(out, '"');
}

void sales_append_json(GString *out, const struct sales *sales, unsigned decimals) {
    TEXT_APPEND(out, "\"sales\":[");
    for (const struct sale *sale = sales->items; sale < sales->items + sales->count; sale++) {
        g_string_append(out, sale == sales->items ? "{\"price\":" : ",{\"price\":");
        money_append_json(out, sale->price, decimals);
        TEXT_APPEND(out, ",\"starts_at\":");
        sale_bound_append_json(out, sale->starts_at);
        TEXT_APPEND(out, ",\"ends_at\":");
        sale_bound_append_json(out, sale->ends_at);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}
