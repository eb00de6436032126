/* A price as the API shows it. */
#pragma once

#include "price/key.h"
#include "price/plan.h"

/* "product_id":...,"list":... */
void key_append_json(GString *out, struct key key);

/* The members that anybody may see, without the braces. The price must exist. An `updated_at` of 0 is
 * unknown, and left out. */
void price_append_json(GString *out, struct key key, const struct price *price, const struct quote *quote);

/* "sales":[...],"scheduled":[...], without those that are past at `at`. */
void price_append_plan_json(GString *out, const struct price *price, int64_t at);
