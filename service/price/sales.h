/* A product's sales. They travel and are stored as text, "79.0000/start/end/name,...", sorted, with an open
 * bound left empty and no "/name" for an unnamed sale. So equal sales are equal strings. */
#pragma once

#include "price/author.h"
#include "price/money.h"

enum { SALES_MAX = 16, SALE_NAME_MAX = BATCH_NAME_MAX };

#define SALE_NO_START INT64_MIN
#define SALE_NO_END INT64_MAX

struct sale {
    money price;
    int64_t starts_at, ends_at;   /* Unix milliseconds; the end is exclusive */
    char name[SALE_NAME_MAX + 1]; /* empty for an unnamed sale */
};

struct sales {
    size_t count;
    struct sale items[SALES_MAX];
};

bool sale_equal(const struct sale *a, const struct sale *b);

/* Sorts them. False if two unnamed ones overlap, or two have the same name. */
G_GNUC_WARN_UNUSED_RESULT bool sales_arrange(struct sales *sales);

/* NULL if there is none of that name. */
const struct sale *sales_find(const struct sales *sales, const char *name);

void sales_append(GString *out, const struct sales *sales);

/* Reads the sales at the start of a plan, and moves `*text` past them. False, with no sales, for text that
 * sales_append() did not write. */
bool sales_take(const char **text, struct sales *sales);
bool sales_parse(const char *text, struct sales *sales);

/* Appends `"sales":[...]`, as the API writes and reads it. */
void sales_append_json(GString *out, const struct sales *sales, unsigned decimals);

/* Appends a time as a JSON string, or null for an open bound. */
void sale_bound_append_json(GString *out, int64_t time);
