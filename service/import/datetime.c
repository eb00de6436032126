#include "import/datetime.h"

#include "import/vocabulary.h"

#include <string.h>

enum { DAY_SECONDS = 86400 };

static const char not_a_time[] =
    "is not a date such as 2027-11-26, 2027-11-26 09:00 or 2027-11-26T09:00+01:00";

const char datetime_zone_unknown[] = "has no time zone; give the shop's, such as --timezone Europe/Berlin";

const char datetime_order_unknown[] =
    "may have the day or the month first; say which with --date-order dmy or mdy";

struct date {
    int year, month, day;
    enum date_order proves;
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

static bool take_month_name(const char **text, int *month) {
    size_t length = 0;
    while (g_ascii_isalpha((*text)[length]) || (*text)[length] & 0x80)
        length++;
    for (size_t i = 0; length >= 3 && i < month_languages * 12; i++) {
        if (g_ascii_strncasecmp(*text, month_names[i / 12][i % 12], length) == 0) {
            *month = (int)(i % 12) + 1;
            *text += length;
            return true;
        }
    }
    return false;
}

/* Two digits are a year from 1970 to 2069. */
static bool take_year(const char **text, int *year) {
    int digits = take_number(text, 4, year);
    if (digits == 2)
        *year += *year < 70 ? 2000 : 1900;
    return digits == 4 || (digits == 2 && **text != ':');
}

static bool skip_gap(const char **text) {
    *text += strspn(*text, " .,-/");
    return true;
}

/* 4 Mar 2027, 4. März 2027, 04-Mar-27 or March 4, 2027. */
static bool take_spelled_date(const char **text, struct date *date) {
    bool taken = take_number(text, 2, &date->day) ? skip_gap(text) && take_month_name(text, &date->month)
                                                  : take_month_name(text, &date->month) && skip_gap(text) &&
                                                        take_number(text, 2, &date->day);
    return taken && !g_ascii_isdigit(**text) && skip_gap(text) && take_year(text, &date->year);
}

/* What follows the year in 2027-11-26, 2027年11月26日 or 20271126. */
static bool take_month_and_day(const char **text, struct date *date) {
    if (take_word(text, "年"))
        return take_number(text, 2, &date->month) && take_word(text, "月") &&
               take_number(text, 2, &date->day) && take_word(text, "日");
    const char separator[] = {**text, '\0'};
    if (take_char(text, "-./"))
        return take_number(text, 2, &date->month) && take_char(text, separator) &&
               take_number(text, 2, &date->day);
    return date->year / 100 == 20 && take_number(text, 2, &date->month) == 2 &&
           take_number(text, 2, &date->day) == 2;
}

static const char *take_date(const char **text, enum date_order order, struct date *date) {
    *date = (struct date){0};
    const char *start = *text;
    if (take_spelled_date(text, date))
        return NULL;
    *text = start;
    int first;
    int second;
    int digits = take_number(text, 4, &first);
    date->year = first;
    if (digits == 4)
        return take_month_and_day(text, date) ? NULL : not_a_time;
    const char separator[] = {**text, '\0'};
    if (!digits || !take_char(text, "-./") || !take_number(text, 2, &second) || !take_char(text, separator))
        return not_a_time;
    /* 27-11-26 may as well have the year first. */
    if ((*separator == '-' && strspn(*text, G_CSET_DIGITS) < 4) || !take_year(text, &date->year))
        return not_a_time;
    if (*separator != '.' && (first > 12) != (second > 12))
        date->proves = first > 12 ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    if (order == DATE_ORDER_UNKNOWN && *separator != '.' && first <= 12 && second <= 12 && first != second)
        return datetime_order_unknown;
    bool month_first = order == DATE_ORDER_UNKNOWN ? second > 12 : order == DATE_MONTH_FIRST;
    date->month = month_first ? first : second;
    date->day = month_first ? second : first;
    return NULL;
}

static bool is_in_calendar(struct date date) {
    return g_date_valid_dmy((GDateDay)date.day, (GDateMonth)date.month, (GDateYear)date.year);
}

/* Counts on the calendar, since a day on which the clocks change may have no midnight to count from. */
static struct date next_day(struct date date) {
    date.day++;
    if (is_in_calendar(date))
        return date;
    return (struct date){.year = date.year + date.month / 12, .month = date.month % 12 + 1, .day = 1};
}

static bool take_time(const char **text, struct time_of_day *time) {
    take_char(text, ",");
    if (!take_char(text, "Tt ") || !take_number(text, 2, &time->hour) || !take_char(text, ":") ||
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

/* GLib would also take a path, and would read UTC+8 as POSIX does: eight hours behind. */
static bool is_zone_name(const char *name) {
    return g_regex_match_simple("^([-+][0-9:]+|(?!(UTC|GMT)[-+])[A-Z][-+\\w]*(/[A-Z][-+\\w]*)*)$", name,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

char *datetime_find_zone(const char *name, GTimeZone **zone) {
    *zone = name && is_zone_name(name) ? g_time_zone_new_identifier(name) : NULL;
    if (*zone || !name)
        return NULL;
    return g_strdup_printf("--timezone: \"%s\" is not a zone like Europe/Berlin, UTC or +08:00", name);
}

enum date_order datetime_proven_order(const char *text) {
    struct date date;
    return take_date(&text, DATE_ORDER_UNKNOWN, &date) ? DATE_ORDER_UNKNOWN : date.proves;
}

int64_t datetime_local(const char *text, enum date_order order) {
    struct date date;
    struct time_of_day time = {0};
    /* Digits alone may as well be an article number, unless they make a date of these years. */
    bool digits_alone = text[strspn(text, G_CSET_DIGITS)] == '\0';
    if (take_date(&text, order, &date) || !is_in_calendar(date) || g_ascii_isdigit(*text) ||
        (digits_alone && date.year > 2040))
        return 0;
    if (!take_time(&text, &time))
        time = (struct time_of_day){0};
    return (date.year * 10000L + date.month * 100L + date.day) * DATETIME_DAY + time.hour * 100L +
           time.minute;
}

static int64_t local_number(GDateTime *time) {
    g_autofree char *digits = g_date_time_format(time, "%Y%m%d%H%M");
    return g_ascii_strtoll(digits, NULL, 10);
}

int64_t datetime_local_of_serial(const char *text) {
    enum { DAYS_TO_1970 = 25569 };
    int64_t number = g_ascii_strtoll(text, NULL, 10);
    if (number > 36000 && number < 73000) /* about 2000 to 2100 */
        number = (number - DAYS_TO_1970) * DAY_SECONDS;
    if (number < 900000000 || number > 4100000000)
        return 0;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(number);
    return local_number(time);
}

int64_t datetime_local_now(const struct calendar *calendar) {
    g_autoptr(GDateTime) now =
        calendar->zone ? g_date_time_new_now(calendar->zone) : g_date_time_new_now_utc();
    return local_number(now);
}

static int64_t offset_at(GTimeZone *zone, int64_t seconds) {
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds));
}

/* The other instant at which the zone's clocks show the same time, because they are set back; or `seconds`.
 */
static int64_t repetition_of(GTimeZone *zone, int64_t seconds) {
    int64_t local = seconds + offset_at(zone, seconds);
    for (int64_t days = -1; days <= 1; days += 2) {
        int64_t other = local - offset_at(zone, seconds + days * DAY_SECONDS);
        if (other != seconds && other + offset_at(zone, other) == local)
            return other;
    }
    return seconds;
}

/* A day begins at its first 00:00 and ends at its last 23:59. Any other time that comes twice is in doubt. */
static bool choose_repetition(GTimeZone *zone, struct time_of_day time, int64_t *seconds) {
    int64_t other = repetition_of(zone, *seconds);
    if (time.hour + time.minute + time.second == 0)
        *seconds = MIN(*seconds, other);
    else if (time.hour == 23 && time.minute == 59)
        *seconds = MAX(*seconds, other);
    else
        return other == *seconds;
    return true;
}

const char *datetime_parse(const char *text, const struct calendar *calendar, bool end, int64_t *unix_ms) {
    struct date date;
    struct time_of_day time = {0};
    const char *fault = take_date(&text, calendar->order, &date);
    if (fault)
        return fault;
    bool whole_day = !*text;
    if (!whole_day && !take_time(&text, &time))
        return not_a_time;
    g_autoptr(GTimeZone) offset = *text ? read_offset(text) : NULL;
    if (*text && !offset)
        return not_a_time;
    if (!is_in_calendar(date))
        return "is not in the calendar";
    if (end && date.year == 9999) { /* how databases write "no end" */
        *unix_ms = SALE_NO_END;
        return NULL;
    }
    if (!offset && !calendar->zone)
        return datetime_zone_unknown;

    whole_day |= calendar->end_includes_day && !offset && time.hour + time.minute + time.second == 0;
    if (whole_day && end)
        date = next_day(date);
    g_autoptr(GDateTime) given = g_date_time_new(offset ? offset : calendar->zone, date.year, date.month,
                                                 date.day, time.hour, time.minute, time.second);
    if (!given)
        return "is not in the calendar";
    g_autoptr(GDateTime) utc = g_date_time_to_utc(given);
    if (!utc || g_date_time_to_unix(utc) < 0)
        return "is before 1970 or too far ahead; leave an open bound empty";
    int64_t seconds = g_date_time_to_unix(utc);
    if (!offset && !choose_repetition(calendar->zone, time, &seconds))
        return "comes twice, because the clocks go back; add its offset, as in 2027-10-31T02:30+02:00";
    *unix_ms = seconds * 1000 + time.millisecond;
    return NULL;
}

const char *datetime_parse_period(const char *text, const struct calendar *calendar, int64_t *starts_at,
                                  int64_t *ends_at) {
    const char *slash = strchrnul(text, '/');
    g_autofree char *start = g_strstrip(g_strndup(text, (size_t)(slash - text)));
    g_autofree char *end = g_strstrip(g_strdup(slash + (*slash == '/')));
    const char *fault = *start ? datetime_parse(start, calendar, false, starts_at) : NULL;
    return fault || !*end ? fault : datetime_parse(end, calendar, true, ends_at);
}
