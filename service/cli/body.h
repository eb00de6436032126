/* The JSON of writes. */
#pragma once

#include "price/sales.h"

/* Appends `"sales":[...]`. */
void body_append_sales(GString *out, const struct sales *sales);

/* Appends an amount as a JSON string. */
void body_append_amount(GString *out, money amount);
