#include "price/edit.h"

#include "price/guard.h"

#include <string.h>

const char *const edit_keep_names[] = {"named_sales", "unnamed_sales", "scheduled", NULL};

static bool conditions_hold(const struct edit *edit, const struct price *current, int64_t now) {
    uint64_t version = current->currency ? current->version : 0;
    if (edit->has_if_version && edit->if_version != version)
        return false;
    if (!current->currency)
        return !edit->if_match;
    if (!edit->if_match && !edit->if_none_match)
        return true;
    char etag[ETAG_SIZE];
    struct quote quote = price_quote(current, now);
    price_etag(current, &quote, etag);
    return (!edit->if_match || etag_listed(edit->if_match, etag, false)) &&
           !(edit->if_none_match && etag_listed(edit->if_none_match, etag, true));
}

static bool amounts_fit(const struct price *price, const struct price_plan *plan) {
    bool fit = money_fits(price->regular, price->currency);
    for (size_t i = 0; i < plan->sales.count; i++)
        fit &= money_fits(plan->sales.items[i].price, price->currency);
    for (size_t i = 0; i < plan->schedule.count; i++)
        fit &= money_fits(plan->schedule.items[i].regular, price->currency);
    return fit;
}

static enum edit_outcome kind_of_change(const struct price *before, const struct price *after) {
    if (price_equal(before, after))
        return EDIT_UNCHANGED;
    if (!after->currency)
        return EDIT_DELETED;
    return before->currency ? EDIT_UPDATED : EDIT_CREATED;
}

static void parse_given(const struct edit *edit, struct price_plan *given) {
    const char *scheduled = edit->scheduled ? edit->scheduled : "";
    sales_parse(edit->sales ? edit->sales : "", &given->sales);
    schedule_take(&scheduled, &given->schedule);
}

bool edit_needs_new_format(const struct edit *edit) {
    struct price_plan given;
    parse_given(edit, &given);
    bool has_name = false;
    for (size_t i = 0; i < given.sales.count; i++)
        has_name |= *given.sales.items[i].name != '\0';
    return has_name || given.schedule.count > 0;
}

/* Takes out of `plan` what the edit replaces. */
static void drop_replaced(const struct edit *edit, const struct price_plan *given, struct price_plan *plan) {
    size_t kept = 0;
    for (size_t i = 0; i < plan->sales.count; i++) {
        const char *name = plan->sales.items[i].name;
        if (!edit->sales || (*name ? edit->keep & KEEP_NAMED_SALES && !sales_find(&given->sales, name)
                                   : edit->keep & KEEP_UNNAMED_SALES))
            plan->sales.items[kept++] = plan->sales.items[i];
    }
    plan->sales.count = kept;
    kept = 0;
    for (size_t i = 0; i < plan->schedule.count; i++)
        if (!edit->scheduled || (edit->keep & KEEP_SCHEDULED &&
                                 !schedule_find(&given->schedule, plan->schedule.items[i].starts_at)))
            plan->schedule.items[kept++] = plan->schedule.items[i];
    plan->schedule.count = kept;
}

/* EDIT_UPDATED, or why it cannot be done. */
static enum edit_outcome add_given(struct price_plan *given, struct price_plan *plan, int64_t now) {
    if (given->schedule.count > 0 && given->schedule.items[0].starts_at <= now)
        return EDIT_SCHEDULED_IN_PAST;
    price_plan_drop_past(given, now);
    if (plan->sales.count + given->sales.count > SALES_MAX)
        return EDIT_TOO_MANY_SALES;
    if (plan->schedule.count + given->schedule.count > SCHEDULED_MAX)
        return EDIT_TOO_MANY_SCHEDULED;
    for (size_t i = 0; i < given->sales.count; i++)
        plan->sales.items[plan->sales.count++] = given->sales.items[i];
    for (size_t i = 0; i < given->schedule.count; i++)
        plan->schedule.items[plan->schedule.count++] = given->schedule.items[i];
    return schedule_arrange(&plan->schedule) && sales_arrange(&plan->sales) ? EDIT_UPDATED
                                                                            : EDIT_SALES_OVERLAP;
}

static enum edit_outcome decide_set(struct edit *edit, int64_t now, GStringChunk *texts) {
    const struct price *current = &edit->before;
    struct price *next = &edit->after;
    if (edit->named_price && price_quote(current, now).in_sale)
        return EDIT_SALE_RUNNING;
    if (edit->currency)
        next->currency = edit->currency;
    else if (!current->currency)
        next->currency = edit->list_currency;
    bool other_currency = !current->currency || next->currency != current->currency;
    if (other_currency && !edit->has_regular)
        return EDIT_NEEDS_PRICE;
    if (!next->currency)
        return EDIT_NEEDS_CURRENCY;
    if (edit->has_regular)
        next->regular = edit->regular;

    struct price_plan plan;
    struct price_plan given;
    price_plan_parse(current->plan, &plan);
    parse_given(edit, &given);
    drop_replaced(edit, &given, &plan);
    if (other_currency && plan.sales.count + plan.schedule.count > 0)
        return EDIT_SALES_IN_OLD_CURRENCY;
    if (edit->sales || edit->scheduled) {
        enum edit_outcome outcome = add_given(&given, &plan, now);
        if (outcome != EDIT_UPDATED)
            return outcome;
        next->plan = price_plan_store(&plan, texts);
    }
    if (!amounts_fit(next, &plan))
        return EDIT_TOO_PRECISE;
    if (guard_judge(current, next, edit->max_move).fault != GUARD_PASSED)
        return EDIT_MOVE_TOO_LARGE;
    return kind_of_change(current, next);
}

/* Both of the logged prices are taken as they would stand now, so a boundary since is not another's change.
 */
static enum edit_outcome decide_restore(struct edit *edit, int64_t now, GStringChunk *texts) {
    struct price undone = price_advance(edit->undone, now, texts);
    struct price restored = price_advance(edit->restored, now, texts);
    if (price_equal(&edit->before, &restored))
        return EDIT_UNCHANGED;
    if (!edit->any_price && !price_equal(&edit->before, &undone))
        return EDIT_SKIPPED;
    edit->after = restored;
    return kind_of_change(&edit->before, &restored);
}

static enum edit_outcome decide_cancel(struct edit *edit, GStringChunk *texts) {
    struct price_plan plan;
    price_plan_parse(edit->before.plan, &plan);
    const struct sale *sale = sales_find(&plan.sales, edit->sale_name);
    if (!sale)
        return EDIT_UNCHANGED;
    plan.sales.count--;
    for (size_t i = (size_t)(sale - plan.sales.items); i < plan.sales.count; i++)
        plan.sales.items[i] = plan.sales.items[i + 1];
    edit->after.plan = price_plan_store(&plan, texts);
    return EDIT_UPDATED;
}

static enum edit_outcome decide_lows(struct edit *edit, int64_t now, GStringChunk *texts) {
    if (edit->before.version != edit->restored.version)
        return EDIT_SKIPPED;
    edit->after = price_advance(edit->restored, now, texts);
    return strcmp(edit->after.plan, edit->before.plan) == 0 ? EDIT_UNCHANGED : EDIT_UPDATED;
}

static enum edit_outcome decide(struct edit *edit, int64_t now, GStringChunk *texts) {
    switch (edit->kind) {
    case EDIT_SET:
        return decide_set(edit, now, texts);
    case EDIT_DELETE:
        edit->after = PRICE_ABSENT;
        return kind_of_change(&edit->before, &edit->after);
    case EDIT_RESTORE:
        return decide_restore(edit, now, texts);
    case EDIT_CANCEL_SALE:
        return decide_cancel(edit, texts);
    case EDIT_SET_LOWS:
        return decide_lows(edit, now, texts);
    default:
        return EDIT_UNCHANGED;
    }
}

void edit_decide(struct edit *edit, const struct price *current, int64_t now, GStringChunk *texts) {
    edit->before = edit->after = price_advance(*current, now, texts);
    edit->outcome = conditions_hold(edit, current, now) ? decide(edit, now, texts) : EDIT_CONDITION_FAILED;
    edit->after.version = edit->before.version;
    edit->after.updated_at = edit->before.updated_at;
}

/* A price that is stored in another currency may stay in it. A revert may put one back that the list held
 * beside its present currency. */
static bool brings_in_currency(const struct edit *edit, const struct price_list *list) {
    const struct currency *currency = edit->after.currency;
    if (!currency || currency == list->currency || currency == edit->before.currency ||
        price_list_is_default(list))
        return false;
    return edit->kind != EDIT_RESTORE || edit->undone.version < list->currency_since;
}

void edit_decide_in_list(struct edit *edit, const struct price *current, const struct price_list *list,
                         bool forced, int64_t now, GStringChunk *texts) {
    edit->list_currency = list ? list->currency : NULL;
    if (list && list->max_move && !forced && (!edit->max_move || list->max_move < edit->max_move))
        edit->max_move = list->max_move;
    edit_decide(edit, current, now, texts);
    if (edit->kind == EDIT_SET && !list)
        edit->outcome = EDIT_UNKNOWN_LIST;
    else if (edit->kind == EDIT_SET && brings_in_currency(edit, list))
        edit->outcome = EDIT_WRONG_CURRENCY;
    else if (edit->kind == EDIT_RESTORE && edit_changes(edit) && edit->after.currency &&
             (!list || brings_in_currency(edit, list)))
        edit->outcome = EDIT_SKIPPED;
    else if (edit->kind == EDIT_SET_LOWS &&
             (!list || list->prior_price_days != price_lows(&edit->restored).days))
        edit->outcome = EDIT_UNCHANGED; /* The window has changed again, and that request sees to it. */
}
