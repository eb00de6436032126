/* The largest of the changes that a dry run reports, in bounded memory. */
#pragma once

#include "cli/answer.h"

struct preview;

struct preview *preview_new(size_t limit);
void preview_free(struct preview *preview);

/* Copies {"product_id","old","new"} if it is among the largest so far. */
void preview_add(struct preview *preview, const cJSON *change);

/* Both give the largest first. */
void preview_print(const struct preview *preview);
cJSON *preview_to_json(const struct preview *preview);
