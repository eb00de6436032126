/* The largest of an import's changes, and how far all of them move, in bounded memory. */
#pragma once

#include "price/guard.h"

#include <cjson/cJSON.h>

struct move {
    const char *id;
    unsigned line; /* 0 for a product that the file lacks */
    struct price before, after;
    struct guard_result judged; /* if it is set, it ranks the change */

    /* Doubles only rank the changes. */
    double size; /* the factor either way; 0 for a new product, INFINITY for another currency or a deletion */
    double ratio; /* new to old; NAN if they cannot be compared */
};

enum { MOVE_RANGES = 12 };

struct preview {
    size_t limit;
    int64_t now;
    GSequence *moves; /* of struct move, the largest first */
    uint64_t in_range[MOVE_RANGES];
};

struct preview *preview_new(size_t limit);
void preview_free(struct preview *preview);

/* Measures the change, and copies it if it is among the largest so far. */
void preview_add(struct preview *preview, struct move move);

/* An array of {"product_id","list","line","old","new"}. */
cJSON *preview_to_json(const struct preview *preview, const char *list);

/* An array of {"from_percent","to_percent","products"}, without the changes that have no ratio. */
cJSON *preview_ranges_to_json(const struct preview *preview);

/* A price as "99.00 CNY, sale 79.00 from ... until ..., regular 109.00 from ...", or "-" for none. Free with
 * g_free(). */
char *preview_describe(const struct price *price);
