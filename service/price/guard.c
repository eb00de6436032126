#include "price/guard.h"

#include <string.h>

/* Holds the product of any two amounts. */
__extension__ typedef unsigned __int128 wide;

bool guard_parse_factor(const char *text, money *max_move) {
    return money_parse(text, strlen(text), max_move) == MONEY_OK && *max_move > MONEY_ONE;
}

int guard_compare(const struct guard_result *a, const struct guard_result *b) {
    if (a->fault != b->fault)
        return a->fault > b->fault ? -1 : 1;
    if (a->fault != GUARD_TOO_FAR)
        return (a->from < b->from) - (a->from > b->from);
    wide move_a = (wide)MAX(a->from, a->to) * MIN(b->from, b->to);
    wide move_b = (wide)MAX(b->from, b->to) * MIN(a->from, a->to);
    return (move_a < move_b) - (move_a > move_b);
}

static struct guard_result judge_amount(money from, money to, enum guard_amount kind, money max_move) {
    if (to == 0)
        return (struct guard_result){GUARD_ZERO, kind, from, to};
    if (from > 0 && (wide)MAX(from, to) * MONEY_ONE > (wide)MIN(from, to) * max_move)
        return (struct guard_result){GUARD_TOO_FAR, kind, from, to};
    return (struct guard_result){GUARD_PASSED};
}

/* A sale that is only cut short sets no price. One that is moved or extended does. */
static bool is_planned(const struct sale *sale, const struct sales *planned) {
    for (const struct sale *old = planned->items; old < planned->items + planned->count; old++)
        if (old->price == sale->price && old->starts_at <= sale->starts_at && sale->ends_at <= old->ends_at)
            return true;
    return false;
}

struct guard_result guard_judge(const struct price *before, const struct price *after, money max_move) {
    struct guard_result worst = {GUARD_PASSED};
    if (!max_move || !after->currency)
        return worst;
    if (before->currency && before->currency != after->currency)
        return (struct guard_result){GUARD_OTHER_CURRENCY, GUARD_REGULAR, before->regular, after->regular};
    money from = before->currency && before->regular > 0 ? before->regular : after->regular;
    if (!before->currency || before->regular != after->regular)
        worst = judge_amount(from, after->regular, GUARD_REGULAR, max_move);

    struct price_plan old;
    struct price_plan new;
    price_plan_parse(before->plan, &old);
    price_plan_parse(after->plan, &new);
    for (const struct sale *sale = new.sales.items; sale < new.sales.items + new.sales.count; sale++) {
        struct guard_result judged = judge_amount(from, sale->price, GUARD_SALE, max_move);
        if (guard_compare(&judged, &worst) < 0 && !is_planned(sale, &old.sales))
            worst = judged;
    }
    for (size_t i = 0; i < new.schedule.count; i++) {
        const struct scheduled_price *next = &new.schedule.items[i];
        const struct scheduled_price *planned = schedule_find(&old.schedule, next->starts_at);
        struct guard_result judged = judge_amount(from, next->regular, GUARD_SCHEDULED, max_move);
        if (guard_compare(&judged, &worst) < 0 && !(planned && planned->regular == next->regular))
            worst = judged;
    }
    return worst;
}
