/* Which column of a shop's file holds what. */
#pragma once

#include "import/options.h"
#include "import/sheet.h"

#define NO_COLUMN SIZE_MAX

struct columns {
    size_t of[ROLE_COUNT];
    struct currency_hint currency_hints[ROLE_COUNT]; /* what each heading says of the currency */
};

/* How much a row looks like the header, from 0 to 3. */
unsigned columns_score(const struct import_options *options, const struct sheet_row *row);

/* Reports what it chose and which sale columns it leaves out, or why it cannot choose. */
G_GNUC_WARN_UNUSED_RESULT bool columns_choose(const struct import_options *options,
                                              const struct sheet_row *header, struct columns *columns,
                                              struct import_report *report);

/* The column with this heading, whatever its case and punctuation, or NO_COLUMN. */
size_t columns_find(const struct sheet_row *header, const char *name);
