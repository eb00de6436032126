/* What a product's prior price is worked out from. The prior price is the lowest amount that was charged in
 * the `days` before the present amount began.
 *
 * An earlier amount can be that lowest one only if nothing as low was charged after it. So the amounts that
 * are kept, the lows, rise with the time at which they ended, and the first is the prior price.
 *
 * As text: "days/currency/amount/since,low/until,...", or "days/" before the first amount. */
#pragma once

#include "price/money.h"

/* Past this many, a low takes the place of the next higher one. It then counts for at most a sixteenth of the
 * window too long, so the prior price can be too low but never too high. */
enum { LOWS_MAX = 32 };

#define NO_AMOUNT UINT64_MAX

struct low {
    money amount;
    int64_t until;
};

struct lows {
    unsigned days; /* 0: nothing is kept, and there is no prior price */
    const struct currency *currency;
    money amount; /* the latest; NO_AMOUNT before the first */
    int64_t since;
    size_t count;
    struct low items[LOWS_MAX + 1];
};

/* Those of a product that has never had a price. */
void lows_init(struct lows *lows, unsigned days);

/* From `at` on, `amount` is charged, or nothing if `currency` is NULL; an amount must then follow before the
 * lows are stored. Another currency starts afresh. */
void lows_note(struct lows *lows, int64_t at, const struct currency *currency, money amount);

/* NO_AMOUNT if nothing was charged in the window. */
money lows_prior_price(const struct lows *lows);

void lows_append(GString *out, const struct lows *lows);

/* Reads what lows_append() wrote, and moves `*text` past it. */
bool lows_take(const char **text, struct lows *lows);
