/* A product's sales. They travel and are stored as text, "79.0000/start/end,...", sorted and with an open
 * bound left empty, so equal schedules are equal strings. */
#pragma once

#include "price/money.h"

enum { SALES_MAX = 16 };

#define SALE_NO_START INT64_MIN
#define SALE_NO_END INT64_MAX

struct sale {
    money price;
    int64_t starts_at, ends_at; /* Unix milliseconds; the end is exclusive */
};

struct sales {
    size_t count;
    struct sale items[SALES_MAX];
};

/* Sorts them. False if two overlap. */
G_GNUC_WARN_UNUSED_RESULT bool sales_arrange(struct sales *sales);

void sales_append(GString *out, const struct sales *sales);

/* False, with no sales, for text that sales_append() did not write. */
bool sales_parse(const char *text, struct sales *sales);

/* Appends `"sales":[...]`, as the API writes and reads it. */
void sales_append_json(GString *out, const struct sales *sales, unsigned decimals);

/* Appends a time as a JSON string, or null for an open bound. */
void sale_bound_append_json(GString *out, int64_t time);
