#include "price/money.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t powers_of_ten[MONEY_DECIMALS + 1] = {1, 10, 100, 1000, 10000};

static size_t count_digits(const char *text, const char *end) {
    const char *at = text;
    while (at < end && g_ascii_isdigit(*at))
        at++;
    return (size_t)(at - text);
}

static enum money_result parse_scaled(const char *text, const char *end, long exponent, money *amount) {
    bool negative = text < end && *text == '-';
    text += negative;
    size_t whole = count_digits(text, end);
    const char *point = text + whole;
    if (whole == 0)
        return MONEY_MALFORMED;
    if (point < end && (*point != '.' || point + 1 == end || point + 1 + count_digits(point + 1, end) != end))
        return MONEY_MALFORMED;

    money sum = 0;
    long place = (long)whole + exponent;
    for (const char *at = text; at < end; at++) {
        if (at == point)
            continue;
        place--;
        if (*at == '0')
            continue;
        if (negative)
            return MONEY_NEGATIVE;
        if (place >= MONEY_WHOLE_DIGITS)
            return MONEY_TOO_LARGE;
        if (place < -MONEY_DECIMALS)
            return MONEY_TOO_PRECISE;
        money digit = (money)(*at - '0');
        for (long shift = place + MONEY_DECIMALS; shift > 0; shift--)
            digit *= 10;
        sum += digit;
    }
    *amount = sum;
    return MONEY_OK;
}

enum money_result money_parse(const char *text, size_t length, money *amount) {
    return parse_scaled(text, text + length, 0, amount);
}

enum money_result money_parse_number(const char *text, money *amount) {
    const char *end = text + strcspn(text, "eE");
    long exponent = *end ? strtol(end + 1, NULL, 10) : 0;
    return parse_scaled(text, end, CLAMP(exponent, G_MININT32, G_MAXINT32), amount);
}

bool money_take(const char **text, money *amount) {
    const char *start = *text;
    while (g_ascii_isdigit(**text) || **text == '.')
        ++*text;
    return parse_scaled(start, *text, 0, amount) == MONEY_OK;
}

bool money_fits(money amount, const struct currency *currency) {
    return amount % powers_of_ten[MONEY_DECIMALS - currency->decimals] == 0;
}

void money_append(GString *out, money amount, unsigned decimals) {
    const uint64_t unit = powers_of_ten[MONEY_DECIMALS];
    text_append_number(out, amount / unit);
    if (decimals == 0)
        return;
    g_string_append_c(out, '.');
    text_append_padded(out, amount % unit / powers_of_ten[MONEY_DECIMALS - decimals], decimals);
}

void money_append_json(GString *out, money amount, unsigned decimals) {
    g_string_append_c(out, '"');
    money_append(out, amount, decimals);
    g_string_append_c(out, '"');
}
