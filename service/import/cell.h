/* Ids and amounts as spreadsheets write them. These are pure functions of any bytes. Each returns NULL or
 * what is wrong, in words that follow the quoted cell. */
#pragma once

#include "price/money.h"

#include <string.h>

/* A view, which need not end with a NUL. */
struct cell {
    const char *text;
    size_t length;
};

static inline struct cell cell_of(const char *text) {
    return (struct cell){text, strlen(text)};
}

/* Without the spaces at its ends, including those that cannot be seen. */
struct cell cell_trim(struct cell cell);

/* Whether the trimmed cell is `word`, in any ASCII case. */
bool cell_is(struct cell cell, const char *word);

/* Empty, or a database's way of saying so: NULL, N/A, a dash. */
bool cell_is_blank(struct cell cell);

/* Reads yes, no, 1, 0 and the like. False if the cell is none of them. */
G_GNUC_WARN_UNUSED_RESULT bool cell_parse_switch(struct cell cell, bool *on);

/* Whether an id must be written after an apostrophe: a spreadsheet would run it, or cell_parse_id() would
 * not give it back. */
bool cell_id_needs_guard(struct cell id);

/* 1001.0: what a data frame makes of 1001, though it may be a real id. */
bool cell_id_is_float(struct cell id);

/* `id` is a part of `cell`. */
const char *cell_parse_id(struct cell cell, struct cell *id);

/* A sign that several currencies use. */
struct symbol {
    const char *text;
    const char *codes;
};

/* What is known of a row's currency so far. Both may be NULL. */
struct currency_hint {
    const struct currency *currency;
    const struct symbol *symbol;
};

/* Reads a code or a sign. False if the cell is neither. */
G_GNUC_WARN_UNUSED_RESULT bool cell_parse_currency(struct cell cell, struct currency_hint *hint);

/* Adds what `more` knows. False, with no change, if they contradict each other. */
G_GNUC_WARN_UNUSED_RESULT bool currency_hint_merge(struct currency_hint *hint, struct currency_hint more);

const char *currency_hint_name(struct currency_hint hint);

struct amount {
    money value;    /* if ambiguous, as if the separator grouped thousands */
    char mark;      /* the decimal mark that this cell proves, or 0 */
    char ambiguous; /* the separator of a number such as 1,299, or 0 */
    struct currency_hint currency_hint;
};

const char *cell_parse_amount(struct cell cell, struct amount *amount);

/* The decimal mark under which an ambiguous number is a usual way to write `currency` and the other reading
 * is not: 1.299 dinars, 1,299 yen. Otherwise 0. */
char amount_likely_mark(money value, char ambiguous, const struct currency *currency);
