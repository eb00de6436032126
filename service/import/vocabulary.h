/* What shop systems and people call their columns, and the habits of each system. Only data.
 *
 * A list has a space before and after each entry. Entries are in lower case, without spaces or punctuation.
 */
#pragma once

#include "import/options.h"

/* Whole headings. Each list counts only where no heading of the one before it is present. */
struct role_headings {
    const char *usual, *possible, *last_resort;
};

extern const struct role_headings role_headings[ROLE_COUNT];

/* What the words of a heading suggest about a column that is not read. */
enum topic {
    TOPIC_UNRELATED, /* never what the shop charges, even beside "price": cost, RRP */
    TOPIC_ORDINARY,  /* harmless unless the heading also speaks of a price or a sale: weight, stock */
    TOPIC_STATUS,    /* likewise, unless it speaks of a time: active, but not "active from" */
    TOPIC_TAX,
    TOPIC_PRICE,
    TOPIC_SALE,
    TOPIC_DISCOUNT,
    TOPIC_PRICE_UNIT,
    TOPIC_START,
    TOPIC_END,
    TOPIC_ARTICLE_NUMBER,
    TOPIC_COUNT
};

/* An entry is a word of the heading; after '*' it is any part of the heading, and after '=' the whole. */
extern const char *const topic_words[TOPIC_COUNT];

/* What the cells of an on/off column hold. */
extern const char words_for_on[], words_for_off[];

/* What stands before the number in "per 100". Ends with NULL. */
extern const char *const words_for_per[];

/* Twelve months in each language. A date may shorten them to three letters or more. */
extern const char *const month_names[][12];
extern const size_t month_languages;

struct shop {
    const char *name;
    const char *signature;  /* any one of these headings shows that the file is this shop's */
    const char *id, *price; /* the headings to take where several would do; may be NULL */
    const char *unrelated;  /* adds to TOPIC_UNRELATED; may be NULL */
    bool end_includes_day;  /* a sale that ends at 00:00 runs through that day */
};

/* Ends with a row that has no name. */
extern const struct shop shops[];
