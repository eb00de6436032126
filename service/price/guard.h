/* The guard against wrong prices: which changes a `max_move` refuses. The server and the importer share it.
 */
#pragma once

#include "price/plan.h"

/* From the least to the most alarming. */
enum guard_fault { GUARD_PASSED, GUARD_TOO_FAR, GUARD_ZERO, GUARD_OTHER_CURRENCY };

/* The worst thing that a change does. */
struct guard_result {
    enum guard_fault fault;
    enum guard_amount { GUARD_REGULAR, GUARD_SALE, GUARD_SCHEDULED } kind; /* of `to` */
    money from; /* the regular price that `to` was measured against */
    money to;
};

/* Reads a factor above 1, such as "5" or "1.5". */
G_GNUC_WARN_UNUSED_RESULT bool guard_parse_factor(const char *text, money *max_move);

/* Judges the amounts that `after` sets against the regular price of `before`. A `max_move` of 0 passes
 * everything. So does a deletion, and whatever the change leaves as it was.
 *
 * A product with no price, or a price of zero, has nothing to move from: any regular price but zero passes,
 * and its plan is measured against that. Amounts in two currencies cannot be compared, so a change of
 * currency never passes. */
struct guard_result guard_judge(const struct price *before, const struct price *after, money max_move);

/* For sorting, worst first: negative if `a` is worse than `b`. */
int guard_compare(const struct guard_result *a, const struct guard_result *b);
