/* A product's stored state, and what it means at a given moment. */
#pragma once

#include "price/sales.h"

/* A view: `sales` belongs to whatever holds the price. */
struct price {
    const struct currency *currency; /* NULL: the product has no price */
    money regular;
    const char *sales; /* never NULL */
    uint64_t version;
    int64_t updated_at;
};

#define PRICE_ABSENT ((struct price){.sales = ""})

/* What to charge, which holds from `from` until just before `until`. */
struct quote {
    money amount;
    bool in_sale;         /* a sale is running, even if it is not the lower price */
    int64_t sale_ends_at; /* SALE_NO_END unless a sale with an end sets the amount */
    unsigned boundaries;  /* how many sale starts and ends have passed; part of the ETag */
    int64_t from, until;
};

struct quote price_quote(const struct price *price, int64_t now);

/* Ignores the version and the time. */
bool price_equal(const struct price *a, const struct price *b);

struct price price_copy(struct price price, GStringChunk *storage);

enum { ETAG_SIZE = 32 };

void price_etag(const struct price *price, const struct quote *quote, char etag[static ETAG_SIZE]);

/* Whether an If-Match or (`weak`) If-None-Match value names `etag`. */
bool etag_listed(const char *header, const char *etag, bool weak);

/* The record "version time currency regular sales", or "version time -", for Redis and stored outcomes. */
void price_append(GString *out, const struct price *price);

/* `price` borrows from `text`. */
G_GNUC_WARN_UNUSED_RESULT bool price_parse(const char *text, struct price *price);
