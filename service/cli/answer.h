/* Shows the JSON that the service answers with. */
#pragma once

#include "base/json_fields.h"

#include <glib.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* One line of JSON. */
void answer_print(FILE *out, const cJSON *value);

/* A price as "99.00 CNY, sale 79.00 from ... until ...", or "-" for none. Free with g_free(). */
char *answer_describe_price(const cJSON *price);

/* Only the sales and scheduled prices of a price, likewise. */
char *answer_describe_plan(const cJSON *price);

/* What is charged, as "79.00 CNY on sale, regular 99.00", likewise. */
char *answer_describe_charge(const cJSON *price);
