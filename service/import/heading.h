/* A column's heading, in the forms that the lists of vocabulary.h are searched for. */
#pragma once

#include "import/cell.h"

enum { LONGEST_HEADING = 200 };

struct heading {
    char *text;  /* as the file has it, up to LONGEST_HEADING bytes */
    char *key;   /* " saleprice " */
    char *words; /* " sale price " */
    char *key_without_currency;
    struct currency_hint currency_hint; /* of "Price (EUR)" */
    bool currency_is_sure;              /* "Price top" need not be in TOP, Tonga's currency */
};

void heading_init(struct heading *heading, struct cell cell);
void heading_clear(struct heading *heading);

/* Whether one of `words` is in the heading, as topic_words describes. `words` may be NULL. */
bool heading_mentions(const struct heading *heading, const char *words);

/* Whether an option means this heading, whatever its case and punctuation. */
bool heading_is(const struct heading *heading, const struct heading *name);
