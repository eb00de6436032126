/* Reads and shows the JSON that the service answers with. A field that is absent reads as empty or zero. */
#pragma once

#include <cjson/cJSON.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

cJSON *answer_field(const cJSON *object, const char *name);
const char *answer_text(const cJSON *object, const char *name);
uint64_t answer_number(const cJSON *object, const char *name);
bool answer_flag(const cJSON *object, const char *name);

/* One line of JSON. */
void answer_print(FILE *out, const cJSON *value);

/* A price as "99.00 CNY, sale 79.00 from ... until ...", or "-" for none. Free with g_free(). */
char *answer_describe_price(const cJSON *price);

/* Only the sales of a price, likewise. */
char *answer_describe_sales(const cJSON *price);
