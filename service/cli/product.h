/* What get, set, delete and history share. */
#pragma once

#include "cli/command.h"

/* "/products/ID/price" and `rest`. NULL, after saying why, for an invalid id. Free with g_free(). */
char *product_path(const char *id, const char *rest);

struct table *product_table_new(void);

/* Adds a price to such a table or, with --json, prints it. */
void product_show(const struct command *command, struct table *table, const cJSON *price);

/* Appends `,"keep":[...]` for these flags of enum edit_keep, unless there are none. */
void keep_append_json(GString *out, unsigned keep);

#define FLAG_TIMEZONE(target) \
    FLAG_TEXT("timezone", target, "ZONE", "The zone of times without an offset, such as Europe/Berlin")

/* Each returns false after saying why. `name` and `zone` may be NULL. */
bool flag_read_zone(const char *name, GTimeZone **zone);
bool flag_read_time(const char *flag, const char *text, GTimeZone *zone, int64_t *time);
