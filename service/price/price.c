#include "price/price.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

struct quote price_quote(const struct price *price, int64_t now) {
    struct quote quote = {
        .amount = price->regular, .sale_ends_at = SALE_NO_END, .from = SALE_NO_START, .until = SALE_NO_END};
    struct sales sales;
    sales_parse(price->sales, &sales);
    for (const struct sale *sale = sales.items; sale < sales.items + sales.count; sale++) {
        if (now < sale->starts_at) {
            quote.until = sale->starts_at;
            break;
        }
        quote.boundaries++;
        if (now < sale->ends_at) {
            quote.in_sale = true;
            quote.from = sale->starts_at;
            quote.until = sale->ends_at;
            if (sale->price < price->regular) {
                quote.amount = sale->price;
                quote.sale_ends_at = sale->ends_at;
            }
            break;
        }
        quote.boundaries++;
        quote.from = sale->ends_at;
    }
    return quote;
}

bool price_equal(const struct price *a, const struct price *b) {
    return a->currency == b->currency && a->regular == b->regular && strcmp(a->sales, b->sales) == 0;
}

struct price price_copy(struct price price, GStringChunk *storage) {
    price.sales = *price.sales ? g_string_chunk_insert(storage, price.sales) : "";
    return price;
}

void price_etag(const struct price *price, const struct quote *quote, char etag[static ETAG_SIZE]) {
    g_snprintf(etag, ETAG_SIZE, "\"%" PRIu64 "-%u\"", price->version, quote->boundaries);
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
    g_string_append(out, price->sales);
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
    const char *sales = amount ? strchr(amount + 1, ' ') : NULL;
    if (!sales)
        return false;
    price->currency = currency_find(text, (size_t)(amount - text));
    price->sales = sales + 1;
    struct sales parsed;
    return price->currency &&
           money_parse(amount + 1, (size_t)(sales - amount - 1), &price->regular) == MONEY_OK &&
           money_fits(price->regular, price->currency) && sales_parse(price->sales, &parsed);
}
