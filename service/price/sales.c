#include "price/sales.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

bool sale_equal(const struct sale *a, const struct sale *b) {
    return a->price == b->price && a->starts_at == b->starts_at && a->ends_at == b->ends_at &&
           strcmp(a->name, b->name) == 0;
}

static int compare_sales(const void *left, const void *right) {
    const struct sale *a = left;
    const struct sale *b = right;
    return a->starts_at != b->starts_at ? (a->starts_at > b->starts_at) - (a->starts_at < b->starts_at)
                                        : strcmp(a->name, b->name);
}

const struct sale *sales_find(const struct sales *sales, const char *name) {
    for (const struct sale *sale = sales->items; sale < sales->items + sales->count; sale++)
        if (strcmp(sale->name, name) == 0)
            return sale;
    return NULL;
}

bool sales_arrange(struct sales *sales) {
    qsort(sales->items, sales->count, sizeof *sales->items, compare_sales);
    int64_t unnamed_until = SALE_NO_START;
    for (const struct sale *sale = sales->items; sale < sales->items + sales->count; sale++) {
        if (*sale->name ? sales_find(sales, sale->name) != sale : sale->starts_at < unnamed_until)
            return false;
        unnamed_until = *sale->name ? unnamed_until : sale->ends_at;
    }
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
        if (*sales->items[i].name)
            g_string_append(g_string_append_c(out, '/'), sales->items[i].name);
    }
}

static bool take_bound(const char **text, int64_t open, int64_t *bound) {
    *bound = open;
    return text_skip(text, '/') && (!g_ascii_isdigit(**text) || text_take_time(text, bound));
}

static bool take_name(const char **text, char name[static SALE_NAME_MAX + 1]) {
    *name = '\0';
    if (!text_skip(text, '/'))
        return true;
    size_t length = strcspn(*text, ",;|");
    *(char *)mempcpy(name, *text, MIN(length, SALE_NAME_MAX)) = '\0';
    *text += length;
    return length <= SALE_NAME_MAX && text_is_name(name, SALE_NAME_MAX);
}

static bool take_sale(const char **text, struct sale *sale) {
    return money_take(text, &sale->price) && take_bound(text, SALE_NO_START, &sale->starts_at) &&
           take_bound(text, SALE_NO_END, &sale->ends_at) && take_name(text, sale->name);
}

bool sales_take(const char **text, struct sales *sales) {
    for (sales->count = 0; g_ascii_isdigit(**text); text_skip(text, ',')) {
        if (sales->count == SALES_MAX || !take_sale(text, &sales->items[sales->count++])) {
            sales->count = 0;
            return false;
        }
    }
    return true;
}

bool sales_parse(const char *text, struct sales *sales) {
    return sales_take(&text, sales) && strchr(";|", *text);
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
        g_string_append(out, sale == sales->items ? "{" : ",{");
        if (*sale->name)
            g_string_append(g_string_append(g_string_append(out, "\"name\":\""), sale->name), "\",");
        TEXT_APPEND(out, "\"price\":");
        money_append_json(out, sale->price, decimals);
        TEXT_APPEND(out, ",\"starts_at\":");
        sale_bound_append_json(out, sale->starts_at);
        TEXT_APPEND(out, ",\"ends_at\":");
        sale_bound_append_json(out, sale->ends_at);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}
