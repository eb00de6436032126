/* A product's stored state. price/plan.h says what it means at a given moment. */
#pragma once

#include "price/money.h"

/* A view: `plan` belongs to whatever holds the price. */
struct price {
    const struct currency *currency; /* NULL: the product has no price, and its plan has lows at most */
    money regular;
    const char *plan; /* never NULL */
    uint64_t version;
    int64_t updated_at;
};

#define PRICE_ABSENT ((struct price){.plan = ""})

/* In a plan's text, the lows come after this. */
#define PLAN_LOWS_SIGN '|'

/* Whether it has any sale or scheduled price. */
static inline bool price_has_plan(const struct price *price) {
    return *price->plan && *price->plan != PLAN_LOWS_SIGN;
}

/* The length of the plan's text without the lows. */
size_t price_plan_length(const struct price *price);

/* Ignores the version, the time and the lows. */
bool price_equal(const struct price *a, const struct price *b);

struct price price_copy(struct price price, GStringChunk *storage);

/* Whether an If-Match or (`weak`) If-None-Match value names `etag`. */
bool etag_listed(const char *header, const char *etag, bool weak);

/* The record "version time currency regular plan", or "version time -", for Redis and stored outcomes. */
void price_append(GString *out, const struct price *price);

/* `price` borrows from `text`. */
G_GNUC_WARN_UNUSED_RESULT bool price_parse(const char *text, struct price *price);
