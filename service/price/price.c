#include "price/price.h"

#include "base/text.h"
#include "price/plan.h"

#include <string.h>

size_t price_plan_length(const struct price *price) {
    return (size_t)(strchrnul(price->plan, PLAN_LOWS_SIGN) - price->plan);
}

bool price_equal(const struct price *a, const struct price *b) {
    size_t length = price_plan_length(a);
    return a->currency == b->currency && a->regular == b->regular && length == price_plan_length(b) &&
           memcmp(a->plan, b->plan, length) == 0;
}

struct price price_copy(struct price price, GStringChunk *storage) {
    price.plan = *price.plan ? g_string_chunk_insert(storage, price.plan) : "";
    return price;
}

bool etag_listed(const char *header, const char *etag, bool weak) {
    if (strcmp(header, "*") == 0)
        return true;
    /* A slash before the tag is the end of W/, which only a weak comparison accepts. */
    for (const char *found = header; (found = strstr(found, etag)); found++)
        if (weak || found == header || found[-1] != '/')
            return true;
    return false;
}

void price_append(GString *out, const struct price *price) {
    text_append_number(out, price->version);
    g_string_append_c(out, ' ');
    text_append_number(out, (uint64_t)price->updated_at);
    g_string_append_c(out, ' ');
    g_string_append(out, price->currency ? price->currency->code : "-");
    if (!price->currency)
        return;
    g_string_append_c(out, ' ');
    money_append(out, price->regular, price->currency->decimals);
    g_string_append_c(out, ' ');
    g_string_append(out, price->plan);
}

bool price_parse(const char *text, struct price *price) {
    *price = PRICE_ABSENT;
    uint64_t updated_at;
    if (!text_take_number(&text, ' ', &price->version) || !text_take_number(&text, ' ', &updated_at))
        return false;
    price->updated_at = (int64_t)updated_at;
    if (strcmp(text, "-") == 0)
        return true;
    const char *amount = strchr(text, ' ');
    const char *plan = amount ? strchr(amount + 1, ' ') : NULL;
    if (!plan)
        return false;
    price->currency = currency_find(text, (size_t)(amount - text));
    price->plan = plan + 1;
    struct price_plan parsed;
    return price->currency &&
           money_parse(amount + 1, (size_t)(plan - amount - 1), &price->regular) == MONEY_OK &&
           money_fits(price->regular, price->currency) && price_plan_parse(price->plan, &parsed);
}
