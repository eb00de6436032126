#include "price/plan.h"

#include "base/text.h"

#include <inttypes.h>

enum { SHORT_REMOVAL_MS = 3600000 };

static void clear(struct price_plan *plan) {
    plan->sales.count = plan->schedule.count = 0;
    lows_init(&plan->lows, 0);
}

bool price_plan_parse(const char *text, struct price_plan *plan) {
    clear(plan);
    bool valid = sales_take(&text, &plan->sales) &&
                 (!text_skip(&text, ';') || schedule_take(&text, &plan->schedule)) &&
                 (!text_skip(&text, PLAN_LOWS_SIGN) || lows_take(&text, &plan->lows)) && !*text;
    if (!valid)
        clear(plan);
    return valid;
}

const char *price_plan_store(const struct price_plan *plan, GStringChunk *texts) {
    if (!plan->sales.count && !plan->schedule.count && !plan->lows.days)
        return "";
    g_autoptr(GString) text = g_string_sized_new(128);
    sales_append(text, &plan->sales);
    if (plan->schedule.count)
        schedule_append(g_string_append_c(text, ';'), &plan->schedule);
    if (plan->lows.days)
        lows_append(g_string_append_c(text, PLAN_LOWS_SIGN), &plan->lows);
    return g_string_chunk_insert_len(texts, text->str, (gssize)text->len);
}

void price_plan_drop_past(struct price_plan *plan, int64_t at) {
    size_t kept = 0;
    for (size_t i = 0; i < plan->sales.count; i++)
        if (plan->sales.items[i].ends_at > at)
            plan->sales.items[kept++] = plan->sales.items[i];
    plan->sales.count = kept;
    kept = 0;
    for (size_t i = 0; i < plan->schedule.count; i++)
        if (plan->schedule.items[i].starts_at > at)
            plan->schedule.items[kept++] = plan->schedule.items[i];
    plan->schedule.count = kept;
}

static void count_boundary(struct quote *quote, int64_t boundary, int64_t at) {
    if (boundary > at) {
        quote->until = MIN(quote->until, boundary);
        return;
    }
    quote->from = MAX(quote->from, boundary);
    quote->boundaries++;
}

static struct quote plain_quote(money regular) {
    return (struct quote){.amount = regular,
                          .regular = regular,
                          .prior = NO_AMOUNT,
                          .sale_ends_at = SALE_NO_END,
                          .from = SALE_NO_START,
                          .until = NO_BOUNDARY};
}

/* All but the prior price. The lowest sale wins, and of two equal ones the one that lasts longer. */
static struct quote evaluate(const struct price_plan *plan, money regular, int64_t at) {
    struct quote quote = plain_quote(schedule_regular_at(&plan->schedule, regular, at));
    for (size_t i = 0; i < plan->schedule.count; i++)
        count_boundary(&quote, plan->schedule.items[i].starts_at, at);
    for (const struct sale *sale = plan->sales.items; sale < plan->sales.items + plan->sales.count; sale++) {
        count_boundary(&quote, sale->starts_at, at);
        count_boundary(&quote, sale->ends_at, at);
        if (at < sale->starts_at || at >= sale->ends_at)
            continue;
        quote.in_sale = true;
        if (sale->price < quote.amount ||
            (sale->price == quote.amount && sale->ends_at > quote.sale_ends_at)) {
            quote.amount = sale->price;
            quote.sale_ends_at = sale->ends_at;
        }
    }
    return quote;
}

static void note_charges(const struct price *price, const struct price_plan *plan, int64_t until,
                         struct lows *lows) {
    int64_t at = price->updated_at;
    do {
        struct quote quote = evaluate(plan, price->regular, at);
        lows_note(lows, at, price->currency, quote.amount);
        at = quote.until;
    } while (at <= until && at != NO_BOUNDARY);
}

/* A removal is noted only when the price is back, since it may turn out to have been a reload of the table.
 */
void price_note_change(const struct price *before, const struct price *after, struct lows *lows) {
    struct price_plan plan;
    price_plan_parse(before->plan, &plan);
    if (before->currency)
        note_charges(before, &plan, after->updated_at, lows);
    if (!after->currency)
        return;
    price_plan_parse(after->plan, &plan);
    money amount = evaluate(&plan, after->regular, after->updated_at).amount;
    if (!before->currency &&
        (amount != lows->amount || after->updated_at - before->updated_at >= SHORT_REMOVAL_MS))
        lows_note(lows, before->updated_at, NULL, 0);
    lows_note(lows, after->updated_at, after->currency, amount);
}

struct quote price_quote(const struct price *price, int64_t now) {
    if (!*price->plan)
        return plain_quote(price->regular);
    struct price_plan plan;
    price_plan_parse(price->plan, &plan);
    struct quote quote = evaluate(&plan, price->regular, now);
    quote.has_prior = plan.lows.days > 0;
    if (quote.has_prior && quote.from > price->updated_at)
        note_charges(price, &plan, now, &plan.lows);
    quote.prior = lows_prior_price(&plan.lows);
    return quote;
}

void price_etag(const struct price *price, const struct quote *quote, char etag[static ETAG_SIZE]) {
    g_snprintf(etag, ETAG_SIZE, "\"%" PRIu64 "-%u\"", price->version, quote->boundaries);
}

int64_t price_next_boundary(const struct price *price) {
    return price_has_plan(price) ? price_quote(price, price->updated_at).until : NO_BOUNDARY;
}

struct price price_advance(struct price price, int64_t at, GStringChunk *texts) {
    if (!price_has_plan(&price))
        return price;
    struct price_plan plan;
    price_plan_parse(price.plan, &plan);
    struct quote quote = evaluate(&plan, price.regular, at);
    if (quote.boundaries == 0)
        return price;
    if (plan.lows.days)
        note_charges(&price, &plan, at, &plan.lows);
    price_plan_drop_past(&plan, at);
    price.regular = quote.regular;
    price.updated_at = MAX(price.updated_at, quote.from);
    price.plan = price_plan_store(&plan, texts);
    return price;
}

struct lows price_lows(const struct price *price) {
    struct price_plan plan;
    price_plan_parse(price->plan, &plan);
    return plan.lows;
}

struct price price_with_lows(struct price price, const struct lows *lows, GStringChunk *texts) {
    struct price_plan plan;
    price_plan_parse(price.plan, &plan);
    plan.lows = *lows;
    price.plan = price_plan_store(&plan, texts);
    return price;
}

struct price price_follow(const struct price *before, struct price after, GStringChunk *texts) {
    if (!before->plan[price_plan_length(before)] && !after.plan[price_plan_length(&after)])
        return after;
    struct lows lows = price_lows(before);
    price_note_change(before, &after, &lows);
    return price_with_lows(after, &lows, texts);
}

bool sale_is_never_charged(const struct sale *sale, money regular, const struct schedule *schedule,
                           int64_t now) {
    int64_t from = MAX(sale->starts_at, now);
    money highest = schedule_regular_at(schedule, regular, from);
    for (const struct scheduled_price *next = schedule->items; next < schedule->items + schedule->count;
         next++)
        if (next->starts_at > from && next->starts_at < sale->ends_at)
            highest = MAX(highest, next->regular);
    return sale->ends_at > now && sale->price >= highest;
}

unsigned price_count_sales_never_charged(const struct price *price, int64_t now) {
    struct price_plan plan;
    price_plan_parse(price->plan, &plan);
    unsigned count = 0;
    for (size_t i = 0; i < plan.sales.count; i++)
        count += sale_is_never_charged(&plan.sales.items[i], price->regular, &plan.schedule, now);
    return count;
}
