/* Keeps an instance off the roster if it gives a price list another currency than those on it do. */
#pragma once

#include "coherence/membership.h"
#include "price/lists.h"

struct currency_check {
    const struct price_lists *lists;
    char *conflict;         /* during a check */
    int64_t conflict_since; /* 0 unless the last check found one */
};

/* For an instance that joins the roster, for the first time or again. Its row must be committed already, so
 * that of two that join together at least one sees the other. On a conflict this removes the row, and stops
 * the instance if the conflict lasts. */
bool currency_check_passes(struct currency_check *check, struct membership *membership);
