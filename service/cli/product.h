/* What get, set, delete and history share. */
#pragma once

#include "cli/command.h"

/* "/products/ID/price" and `rest`. NULL, after saying why, for an invalid id. Free with g_free(). */
char *product_path(const char *id, const char *rest);

struct table *product_table_new(void);

/* Adds a price to such a table or, with --json, prints it. */
void product_show(const struct command *command, struct table *table, const cJSON *price);
