/* Dates and times as people and shops write them. The functions return NULL or what is wrong. */
#pragma once

#include "price/sales.h"

enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST };

struct calendar {
    GTimeZone *zone;       /* for times without an offset; NULL refuses them */
    enum date_order order; /* of 01/02/2027 */
    bool end_includes_day; /* an end at 00:00 without an offset is read as its date alone */
};

/* Sets `*zone` from the value of --timezone, which may be NULL. Free what it returns with g_free(). */
char *datetime_find_zone(const char *name, GTimeZone **zone);

/* The fault of a date such as 01/02/2027 when the calendar has no order. */
extern const char datetime_order_unknown[];

/* The fault of a time without an offset when the calendar has no zone. */
extern const char datetime_zone_unknown[];

/* The order that a date such as 14/03/2027 proves. Dates with points prove nothing about those with slashes.
 */
enum date_order datetime_proven_order(const char *text);

/* The date and time that the text starts with, as the number YYYYMMDDhhmm, or 0. It ignores any offset. */
int64_t datetime_local(const char *text, enum date_order order);
enum { DATETIME_DAY = 10000 };

/* The same for a spreadsheet's count of days, or for Unix seconds. */
int64_t datetime_local_of_serial(const char *text);

/* The present as such a number, in the calendar's zone or else in UTC. */
int64_t datetime_local_now(const struct calendar *calendar);

/* A date with no time means the start of that day or, as an `end`, the whole of it. A time that the
 * clocks skip means the moment at which they do. */
const char *datetime_parse(const char *text, const struct calendar *calendar, bool end, int64_t *unix_ms);

/* Reads "START/END", and leaves a bound alone if it is empty. */
const char *datetime_parse_period(const char *text, const struct calendar *calendar, int64_t *starts_at,
                                  int64_t *ends_at);
