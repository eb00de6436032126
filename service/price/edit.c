#include "price/edit.h"

#include "price/guard.h"

static bool conditions_hold(const struct edit *edit, const struct price *current, int64_t now) {
    if (edit->kind == EDIT_RESTORE)
        return edit->any_price || price_equal(current, &edit->undone);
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

static bool amounts_fit(const struct price *price) {
    struct sales sales;
    sales_parse(price->sales, &sales);
    for (size_t i = 0; i < sales.count; i++)
        if (!money_fits(sales.items[i].price, price->currency))
            return false;
    return money_fits(price->regular, price->currency);
}

static enum edit_outcome kind_of_change(const struct price *before, const struct price *after) {
    if (price_equal(before, after))
        return EDIT_UNCHANGED;
    if (!after->currency)
        return EDIT_DELETED;
    return before->currency ? EDIT_UPDATED : EDIT_CREATED;
}

static enum edit_outcome decide_set(struct edit *edit, const struct price *current, int64_t now) {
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
    if (other_currency && !edit->sales && *current->sales)
        return EDIT_SALES_IN_OLD_CURRENCY;
    if (edit->has_regular)
        next->regular = edit->regular;
    if (edit->sales)
        next->sales = edit->sales;
    if (!amounts_fit(next))
        return EDIT_TOO_PRECISE;
    if (guard_judge(current, next, edit->max_move).fault != GUARD_PASSED)
        return EDIT_MOVE_TOO_LARGE;
    return kind_of_change(current, next);
}

void edit_decide(struct edit *edit, const struct price *current, int64_t now) {
    edit->before = edit->after = *current;
    if (!conditions_hold(edit, current, now)) {
        edit->outcome = edit->kind == EDIT_RESTORE ? EDIT_SKIPPED : EDIT_CONDITION_FAILED;
    } else if (edit->kind == EDIT_SET) {
        edit->outcome = decide_set(edit, current, now);
    } else if (edit->kind == EDIT_RECONCILE) {
        edit->outcome = EDIT_UNCHANGED;
    } else {
        edit->after = edit->kind == EDIT_RESTORE ? edit->restored : PRICE_ABSENT;
        edit->after.version = current->version;
        edit->after.updated_at = current->updated_at;
        edit->outcome = kind_of_change(current, &edit->after);
    }
}
