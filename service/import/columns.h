/* Which column of a shop's file holds what. */
#pragma once

#include "import/sheet.h"

enum role {
    ROLE_ID,
    ROLE_PRICE,
    ROLE_CURRENCY,
    ROLE_SALE_PRICE,
    ROLE_SALE_START,
    ROLE_SALE_END,
    ROLE_SALE_PERIOD,  /* START/END in one cell */
    ROLE_FORMER_PRICE, /* struck through in the shop: if it is higher, the price is a sale */
    ROLE_LIST,
    ROLE_COUNT
};

#define NO_COLUMN SIZE_MAX

struct column_options {
    char *names[ROLE_COUNT];         /* from flags; NULL leaves the role to the usual names */
    const struct currency *currency; /* picks among columns such as "Price EUR"; may be NULL */
    gboolean ignore_sales;
};

struct columns {
    size_t of[ROLE_COUNT];
    struct currency_hint currency_hints[ROLE_COUNT]; /* what each heading says of the currency */
};

/* For sheet_reader.score. */
unsigned columns_score(const struct column_options *column_options, const struct sheet_row *row);

/* Says what it chose and which sale columns it leaves out, or why it cannot choose. */
G_GNUC_WARN_UNUSED_RESULT bool columns_choose(const struct column_options *column_options,
                                              const struct sheet_row *header, struct columns *columns);

/* The column with this heading, whatever its case and punctuation, or NO_COLUMN. */
size_t columns_find(const struct sheet_row *header, const char *name);
