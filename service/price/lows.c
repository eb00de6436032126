#include "price/lows.h"

#include "base/text.h"

#include <string.h>

enum { DAY_MS = 86400000, MOST_DAYS = 100000, CODE_LENGTH = 3 };

void lows_init(struct lows *lows, unsigned days) {
    lows->days = days;
    lows->currency = NULL;
    lows->amount = NO_AMOUNT;
    lows->since = 0;
    lows->count = 0;
}

static void remove_lows(struct lows *lows, size_t from, size_t count) {
    lows->count -= count;
    memmove(lows->items + from, lows->items + from + count, (lows->count - from) * sizeof *lows->items);
}

static size_t count_expired(const struct lows *lows) {
    size_t count = 0;
    while (count < lows->count && lows->items[count].until <= lows->since - (int64_t)lows->days * DAY_MS)
        count++;
    return count;
}

/* A low really ended after the one before it, so the time between its neighbours bounds how much too long it
 * would count. The first has no such bound, and is left alone. */
static void merge_closest(struct lows *lows) {
    struct low *items = lows->items;
    size_t best = 1;
    for (size_t i = 2; i + 1 < lows->count; i++)
        if (items[i + 1].until - items[i - 1].until < items[best + 1].until - items[best - 1].until)
            best = i;
    items[best].until = items[best + 1].until;
    remove_lows(lows, best + 1, 1);
}

void lows_note(struct lows *lows, int64_t at, const struct currency *currency, money amount) {
    if (currency && currency != lows->currency) {
        lows_init(lows, lows->days);
        lows->currency = currency;
    }
    amount = currency ? amount : NO_AMOUNT;
    if (amount == lows->amount)
        return;
    lows->since = MAX(lows->since, at);
    if (lows->amount != NO_AMOUNT) {
        while (lows->count > 0 && lows->items[lows->count - 1].amount >= lows->amount)
            lows->count--;
        lows->items[lows->count++] = (struct low){lows->amount, lows->since};
    }
    lows->amount = amount;
    remove_lows(lows, 0, count_expired(lows));
    if (lows->count > LOWS_MAX)
        merge_closest(lows);
}

money lows_prior_price(const struct lows *lows) {
    size_t first = count_expired(lows);
    return first < lows->count ? lows->items[first].amount : NO_AMOUNT;
}

static void append_low(GString *out, const struct lows *lows, struct low low) {
    money_append(out, low.amount, lows->currency->decimals);
    text_append_number(g_string_append_c(out, '/'), (uint64_t)low.until);
}

void lows_append(GString *out, const struct lows *lows) {
    text_append_number(out, lows->days);
    g_string_append_c(out, '/');
    if (!lows->currency)
        return;
    g_string_append(out, lows->currency->code);
    append_low(g_string_append_c(out, '/'), lows, (struct low){lows->amount, lows->since});
    for (size_t i = 0; i < lows->count; i++)
        append_low(g_string_append_c(out, ','), lows, lows->items[i]);
}

static bool take_low(const char **text, const struct lows *lows, money *amount, int64_t *time) {
    return money_take(text, amount) && money_fits(*amount, lows->currency) && text_skip(text, '/') &&
           text_take_time(text, time);
}

bool lows_take(const char **text, struct lows *lows) {
    uint64_t days;
    if (!text_take_number(text, '/', &days) || days == 0 || days > MOST_DAYS)
        return false;
    lows_init(lows, (unsigned)days);
    if (strnlen(*text, CODE_LENGTH) < CODE_LENGTH)
        return true;
    lows->currency = currency_find(*text, CODE_LENGTH);
    *text += CODE_LENGTH;
    bool valid = lows->currency && text_skip(text, '/') && take_low(text, lows, &lows->amount, &lows->since);
    while (valid && lows->count < LOWS_MAX && text_skip(text, ',')) {
        struct low *low = &lows->items[lows->count++];
        valid = take_low(text, lows, &low->amount, &low->until);
    }
    return valid;
}
