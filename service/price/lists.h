/* The configured price lists. Constant after start. */
#pragma once

#include "price/currency.h"
#include "price/key.h"

struct price_list {
    char name[LIST_NAME_MAX + 1];
    const struct currency *currency; /* NULL only for `default` */
};

struct price_lists {
    size_t count;
    struct price_list items[]; /* the first is `default` */
};

/* From the settings `currency` and `lists`. Free with g_free(). */
struct price_lists *price_lists_parse(const char *default_currency, const char *others, GError **error);

const struct price_list *price_lists_find(const struct price_lists *lists, const char *name);

/* "list:currency,...", for the lists that have a currency. Free with g_free(). */
char *price_lists_describe(const struct price_lists *lists);

/* Compares with another instance's price_lists_describe(). Returns a message about the first list whose
 * currency differs, or NULL. Free with g_free(). */
char *price_lists_differ(const struct price_lists *lists, const char *description);
