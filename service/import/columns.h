/* Which column of a shop's file holds what. */
#pragma once

#include "import/heading.h"
#include "import/sheet.h"
#include "import/vocabulary.h"

#define NO_COLUMN SIZE_MAX

/* How well a heading fits a role. The last two are for a heading that an option names: NAMED differs from the
 * option in case or punctuation. */
enum fit { FIT_NONE, FIT_LAST_RESORT, FIT_POSSIBLE, FIT_USUAL, FIT_SHOP, FIT_NAMED, FIT_EXACT };

struct columns {
    size_t count;
    struct heading *headings; /* a column with none has its number, from 1 */
    bool *ignored;            /* by --ignore-column */
    const struct shop *shop;  /* whose export this is; all zeros if that is not known */
    size_t of[ROLE_COUNT];
    enum fit fits[ROLE_COUNT];
    struct currency_hint currency_hints[ROLE_COUNT]; /* what each heading says of the currency */
};

/* How much a row looks like the header, from 0 to SHEET_BEST_SCORE. */
unsigned columns_score(const struct import_options *options, const struct sheet_row *row);

/* Reports what it chose, or why it cannot choose. Call columns_clear() whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool columns_choose(const struct import_options *options,
                                              const struct sheet_row *header, struct columns *columns,
                                              struct import_report *report);
void columns_clear(struct columns *columns);

/* The column with this heading, whatever its case and punctuation, or NO_COLUMN. */
size_t columns_find(const struct columns *columns, const char *name);

static inline bool columns_have(const struct columns *columns, enum role role) {
    return columns->of[role] != NO_COLUMN;
}

static inline bool role_holds_amounts(enum role role) {
    return role == ROLE_PRICE || role == ROLE_SALE_PRICE || role == ROLE_FORMER_PRICE ||
           role == ROLE_SCHEDULED_PRICE;
}

/* Whether the column has a role or is ignored. */
bool columns_is_taken(const struct columns *columns, size_t column);

/* What the column is read as, for an import_report's add_column(). */
const char *columns_option(const struct columns *columns, size_t column);

/* How well the vocabulary fits the heading to the role. */
enum fit columns_fit(const struct heading *heading, enum role role);
