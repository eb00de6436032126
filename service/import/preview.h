/* The largest of the changes that a dry run reports, in bounded memory. */
#pragma once

#include <cjson/cJSON.h>
#include <glib.h>

/* Doubles only rank the changes; the amounts shown are the service's own text. */
struct move {
    double size;  /* the factor either way; 0 for a new product, INFINITY for another currency */
    double ratio; /* new to old; NAN if they cannot be compared */
    const char *id;
    cJSON *change;
};

struct preview {
    size_t limit;
    GSequence *moves; /* of struct move, the largest first */
};

struct preview *preview_new(size_t limit);
void preview_free(struct preview *preview);

/* Copies {"product_id","old","new"} if it is among the largest so far. */
void preview_add(struct preview *preview, const cJSON *change);

cJSON *preview_to_json(const struct preview *preview);
