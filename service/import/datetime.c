#include "import/datetime.h"

#include <string.h>

static const char not_a_time[] =
    "is not a date such as 2027-11-26, 2027-11-26 09:00 or 2027-11-26T09:00+01:00";

struct date {
    int year, month, day;
};

struct time_of_day {
    int hour, minute, second, millisecond;
};

static bool take_char(const char **text, const char *any_of) {
    bool found = **text && strchr(any_of, **text);
    *text += found;
    return found;
}

static bool take_word(const char **text, const char *word) {
    const char *start = *text + strspn(*text, " ");
    bool found = g_ascii_strncasecmp(start, word, strlen(word)) == 0;
    if (found)
        *text = start + strlen(word);
    return found;
}

/* Returns how many digits it took. */
static int take_number(const char **text, int most, int *number) {
    int count = 0;
    for (*number = 0; count < most && g_ascii_isdigit(**text); count++)
        *number = *number * 10 + *(*text)++ - '0';
    return count;
}

static const char *take_date(const char **text, enum date_order order, struct date *date) {
    int first;
    int second;
    int third;
    bool year_first = take_number(text, 4, &first) == 4;
    const char separator[] = {**text, '\0'};
    if (!take_char(text, "-./") || !take_number(text, 2, &second) || !take_char(text, separator) ||
        take_number(text, year_first ? 2 : 4, &third) < (year_first ? 1 : 4))
        return not_a_time;
    if (year_first) {
        *date = (struct date){first, second, third};
        return NULL;
    }
    if (order == DATE_ORDER_UNKNOWN && *separator != '.' && first <= 12 && second <= 12 && first != second)
        return "may have the day or the month first; say which with --date-order dmy or mdy";
    bool month_first = order == DATE_ORDER_UNKNOWN ? second > 12 : order == DATE_MONTH_FIRST;
    *date = month_first ? (struct date){third, first, second} : (struct date){third, second, first};
    return NULL;
}

static bool take_time(const char **text, struct time_of_day *time) {
    if (!take_number(text, 2, &time->hour) || !take_char(text, ":") ||
        take_number(text, 2, &time->minute) != 2)
        return false;
    if (take_char(text, ":") && take_number(text, 2, &time->second) != 2)
        return false;
    if (take_char(text, "."))
        for (int scale = 100; g_ascii_isdigit(**text); scale /= 10)
            time->millisecond += (*(*text)++ - '0') * scale;
    bool afternoon = take_word(text, "PM");
    if (!afternoon && !take_word(text, "AM"))
        return true;
    bool valid = time->hour >= 1 && time->hour <= 12;
    time->hour = time->hour % 12 + (afternoon ? 12 : 0);
    return valid;
}

/* NULL unless the text is an offset and nothing else. */
static GTimeZone *read_offset(const char *text) {
    if (take_word(&text, "Z") || take_word(&text, "UTC") || take_word(&text, "GMT"))
        return *text ? NULL : g_time_zone_new_utc();
    text += strspn(text, " ");
    int sign = *text == '-' ? -1 : 1;
    int hours;
    int minutes;
    if (!take_char(&text, "+-") || take_number(&text, 2, &hours) != 2)
        return NULL;
    take_char(&text, ":");
    if (take_number(&text, 2, &minutes) == 1 || *text || hours > 23 || minutes > 59)
        return NULL;
    return g_time_zone_new_offset(sign * (hours * 3600 + minutes * 60));
}

char *datetime_find_zone(const char *name, GTimeZone **zone) {
    *zone = name ? g_time_zone_new_identifier(name) : NULL;
    if (*zone || !name)
        return NULL;
    return g_strdup_printf("--timezone: \"%s\" is not a zone like Europe/Berlin, UTC or +08:00", name);
}

const char *datetime_parse(const char *text, const struct calendar *calendar, bool end, int64_t *unix_ms) {
    struct date date;
    struct time_of_day time = {0};
    const char *fault = take_date(&text, calendar->order, &date);
    if (fault)
        return fault;
    bool whole_day = !*text;
    if (!whole_day && (!take_char(&text, "Tt ") || !take_time(&text, &time)))
        return not_a_time;
    g_autoptr(GTimeZone) offset = *text ? read_offset(text) : NULL;
    if (*text && !offset)
        return not_a_time;
    if (!offset && !calendar->zone)
        return "has no time zone; give the shop's, such as --timezone Europe/Berlin";

    g_autoptr(GDateTime) given = g_date_time_new(offset ? offset : calendar->zone, date.year, date.month,
                                                 date.day, time.hour, time.minute, time.second);
    if (!given)
        return "is not in the calendar";
    g_autoptr(GDateTime) bound = g_date_time_add_days(given, whole_day && end);
    g_autoptr(GDateTime) utc = bound ? g_date_time_to_utc(bound) : NULL;
    if (!utc || g_date_time_to_unix(utc) < 0)
        return "is before 1970 or too far ahead; leave an open bound empty";
    *unix_ms = g_date_time_to_unix(utc) * 1000 + time.millisecond;
    return NULL;
}

const char *datetime_parse_period(const char *text, const struct calendar *calendar, struct sale *sale) {
    const char *slash = strchrnul(text, '/');
    g_autofree char *start = g_strstrip(g_strndup(text, (size_t)(slash - text)));
    g_autofree char *end = g_strstrip(g_strdup(slash + (*slash == '/')));
    sale->starts_at = SALE_NO_START;
    sale->ends_at = SALE_NO_END;
    const char *fault = *start ? datetime_parse(start, calendar, false, &sale->starts_at) : NULL;
    return fault || !*end ? fault : datetime_parse(end, calendar, true, &sale->ends_at);
}
