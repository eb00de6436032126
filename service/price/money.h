#pragma once

#include "price/currency.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Ten-thousandths of a major unit. No currency is finer, so an amount can be read before its currency is
 * known, and 15 + 4 digits fit. */
typedef uint64_t money;

enum { MONEY_DECIMALS = 4, MONEY_ONE = 10000, MONEY_WHOLE_DIGITS = 15 };

enum money_result { MONEY_OK, MONEY_MALFORMED, MONEY_NEGATIVE, MONEY_TOO_LARGE, MONEY_TOO_PRECISE };

/* Reads digits with an optional fraction: "10", "0.50". Never rounds. */
G_GNUC_WARN_UNUSED_RESULT enum money_result money_parse(const char *text, size_t length, money *amount);

/* The same for a JSON number, which may have an exponent. */
G_GNUC_WARN_UNUSED_RESULT enum money_result money_parse_number(const char *text, money *amount);

/* Reads the amount that `*text` starts with, and moves past it. */
G_GNUC_WARN_UNUSED_RESULT bool money_take(const char **text, money *amount);

bool money_fits(money amount, const struct currency *currency);

/* `decimals` must be enough for the amount. */
void money_append(GString *out, money amount, unsigned decimals);

/* The same as a JSON string. */
void money_append_json(GString *out, money amount, unsigned decimals);
