/* The bounds of sales as people and shops write them. The functions return NULL or what is wrong. */
#pragma once

#include "price/sales.h"

enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST };

struct calendar {
    GTimeZone *zone;       /* for times without an offset; NULL refuses them */
    enum date_order order; /* of 01/02/2027 */
};

/* Sets `*zone` from the value of --timezone, which may be NULL. Free what it returns with g_free(). */
char *datetime_find_zone(const char *name, GTimeZone **zone);

/* A date with no time means the start of that day or, as an `end`, the whole of it. */
const char *datetime_parse(const char *text, const struct calendar *calendar, bool end, int64_t *unix_ms);

/* Reads "START/END", either of which may be empty, into the bounds of `sale`. */
const char *datetime_parse_period(const char *text, const struct calendar *calendar, struct sale *sale);
