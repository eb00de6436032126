#include "base/text.h"

#include <string.h>

void text_append_padded(GString *out, uint64_t number, unsigned width) {
    char digits[20];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0 || first > digits + sizeof digits - width);
    text_append(out, first, (size_t)(digits + sizeof digits - first));
}

void text_append_number(GString *out, uint64_t number) {
    text_append_padded(out, number, 1);
}

static void put_two_digits(char *at, unsigned number) {
    at[0] = (char)('0' + number / 10 % 10);
    at[1] = (char)('0' + number % 10);
}

/* gmtime_r() takes a lock that all threads share, and GDate does not. */
void text_append_time(GString *out, int64_t unix_ms) {
    enum { DAY_MS = 86400000, JULIAN_1970 = 719163 };
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(JULIAN_1970 + MAX(unix_ms, 0) / DAY_MS));
    unsigned year = g_date_get_year(&date);
    unsigned ms = (unsigned)(MAX(unix_ms, 0) % DAY_MS);
    char text[] = "0000-00-00T00:00:00.000Z";
    put_two_digits(text, year / 100);
    put_two_digits(text + 2, year);
    put_two_digits(text + 5, g_date_get_month(&date));
    put_two_digits(text + 8, g_date_get_day(&date));
    put_two_digits(text + 11, ms / 3600000);
    put_two_digits(text + 14, ms / 60000 % 60);
    put_two_digits(text + 17, ms / 1000 % 60);
    put_two_digits(text + 20, ms % 1000 / 10);
    put_two_digits(text + 21, ms);
    text_append(out, text, sizeof text - 1);
}

void text_append_json(GString *out, const char *text) {
    g_string_append_c(out, '"');
    for (;; text++) {
        const char *start = text;
        while ((unsigned char)*text >= ' ' && *text != '"' && *text != '\\')
            text++;
        text_append(out, start, (size_t)(text - start));
        if (!*text)
            break;
        if ((unsigned char)*text < ' ')
            g_string_append_printf(out, "\\u%04x", (unsigned)*text);
        else
            g_string_append_c(g_string_append_c(out, '\\'), *text);
    }
    g_string_append_c(out, '"');
}

bool text_take_number(const char **text, char separator, uint64_t *number) {
    const char *at = *text;
    uint64_t sum = 0;
    for (; g_ascii_isdigit(*at); at++) {
        if (sum > INT64_MAX / 10)
            return false;
        sum = sum * 10 + (uint64_t)(*at - '0');
    }
    if (at == *text || *at != separator || sum > INT64_MAX)
        return false;
    *number = sum;
    *text = at + (separator != '\0');
    return true;
}

bool text_take_time(const char **text, int64_t *unix_ms) {
    enum { MOST_DIGITS = 15 }; /* enough for the year 9999 */
    const char *start = *text;
    for (*unix_ms = 0; g_ascii_isdigit(**text) && *text - start < MOST_DIGITS; ++*text)
        *unix_ms = *unix_ms * 10 + (**text - '0');
    return *text > start && !g_ascii_isdigit(**text);
}

bool text_parse_time(const char *text, int64_t *unix_ms) {
    const int64_t year_10000 = 253402300800000;
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (!time)
        return false;
    *unix_ms = g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
    return *unix_ms >= 0 && *unix_ms < year_10000;
}

bool text_is_name(const char *text, size_t max) {
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
    return length > 0 && length <= max && text[length] == '\0';
}

uint64_t text_fingerprint(const char *text) {
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    digest[15] = '\0';
    return g_ascii_strtoull(digest, NULL, 16) + 1;
}
