/* How a price changes with time. A product's plan is its sales and its scheduled prices. A boundary is an
 * instant at which one of them starts or ends. What is charged, and the prior price, follow from the stored
 * state and the clock alone, so they are exact whether or not a boundary has been logged yet.
 *
 * As text a plan is "sales;schedule|lows", where an empty part is left out with its sign. Release 0.1.0 reads
 * only unnamed sales, and refuses anything else as damaged. */
#pragma once

#include "price/lows.h"
#include "price/price.h"
#include "price/sales.h"
#include "price/schedule.h"

#define NO_BOUNDARY INT64_MAX

struct price_plan {
    struct sales sales;
    struct schedule schedule;
    struct lows lows;
};

/* False, with an empty plan, for text that price_plan_store() did not write. */
bool price_plan_parse(const char *text, struct price_plan *plan);
const char *price_plan_store(const struct price_plan *plan, GStringChunk *texts);

/* Drops the sales that have ended by `at`, and the scheduled prices that have begun. */
void price_plan_drop_past(struct price_plan *plan, int64_t at);

/* What to charge, which holds from `from` until just before `until`. */
struct quote {
    money amount, regular;
    money prior;          /* NO_AMOUNT if there was none */
    bool has_prior;       /* the product keeps lows, so its prior price is shown */
    bool in_sale;         /* a sale is running, even if it is not the lower price */
    unsigned boundaries;  /* how many of the plan's have passed; part of the ETag */
    int64_t sale_ends_at; /* SALE_NO_END unless a sale with an end sets the amount */
    int64_t from, until;
};

struct quote price_quote(const struct price *price, int64_t now);

enum { ETAG_SIZE = 32 };

void price_etag(const struct price *price, const struct quote *quote, char etag[static ETAG_SIZE]);

/* The first boundary after `updated_at`, or NO_BOUNDARY. */
int64_t price_next_boundary(const struct price *price);

/* The state once the boundaries up to `at` are logged: a scheduled price that has begun is the regular one,
 * and ended sales are gone. `updated_at` is the last of those boundaries, and the version stays. */
struct price price_advance(struct price price, int64_t at, GStringChunk *texts);

/* Notes in `lows` what `before` charged from its `updated_at` on, and that `after` replaced it at its own. A
 * price that is back within an hour of its removal has simply gone on. */
void price_note_change(const struct price *before, const struct price *after, struct lows *lows);

struct lows price_lows(const struct price *price);

/* The price, or absence of one, with other lows. */
struct price price_with_lows(struct price price, const struct lows *lows, GStringChunk *texts);

/* `after`, which replaces `before` at its `updated_at`, with the lows carried on. */
struct price price_follow(const struct price *before, struct price after, GStringChunk *texts);

/* How many of its sales that have not ended are never below the regular price from `now` on. */
unsigned price_count_sales_never_charged(const struct price *price, int64_t now);
bool sale_is_never_charged(const struct sale *sale, money regular, const struct schedule *schedule,
                           int64_t now);
