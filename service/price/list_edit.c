#include "price/list_edit.h"

static void take_given_fields(struct list_edit *edit) {
    const struct price_list *wanted = &edit->wanted;
    struct price_list *list = &edit->after;
    if (edit->given[LIST_CURRENCY])
        list->currency = wanted->currency;
    if (edit->given[LIST_PRIVATE])
        list->is_private = wanted->is_private;
    if (edit->given[LIST_FALLBACK])
        g_strlcpy(list->fallback_name, wanted->fallback_name, sizeof list->fallback_name);
    if (edit->given[LIST_MAX_MOVE])
        list->max_move = wanted->max_move;
    if (edit->given[LIST_PRIOR_PRICE_DAYS])
        list->prior_price_days = wanted->prior_price_days;
    if (edit->given[LIST_CACHE_SECONDS])
        list->cache_seconds = wanted->cache_seconds;
}

static bool same_fields(const struct price_list *a, const struct price_list *b) {
    return a->currency == b->currency && a->is_private == b->is_private &&
           strcmp(a->fallback_name, b->fallback_name) == 0 && a->max_move == b->max_move &&
           a->prior_price_days == b->prior_price_days && a->cache_seconds == b->cache_seconds;
}

/* Checks every fallback as it would be afterwards, the edited list's own first. */
static void check_fallbacks(struct list_edit *edit, const struct price_lists *lists) {
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct price_list));
    for (size_t i = 0; i < lists->count; i++)
        if (strcmp(lists->items[i].name, edit->after.name) != 0)
            g_array_append_val(items, lists->items[i]);
    if (!edit->deletes)
        g_array_append_val(items, edit->after);
    g_autoptr(price_lists_ref) after = price_lists_new(items);
    const struct price_list *own = price_lists_find(after, edit->after.name);
    edit->fault = own ? price_list_check_fallback(own) : FALLBACK_OK;
    bool is_own = edit->fault != FALLBACK_OK;
    for (size_t i = 0; i < after->count && edit->fault == FALLBACK_OK; i++)
        edit->fault = price_list_check_fallback(&after->items[i]);
    if (edit->fault != FALLBACK_OK)
        edit->outcome = is_own || edit->fault == FALLBACK_TOO_DEEP ? LIST_BAD_FALLBACK : LIST_BREAKS_FALLBACK;
}

static enum list_outcome kind_of_change(const struct list_edit *edit, const struct price_list *before) {
    bool is_default = price_list_is_default(&edit->after);
    if (edit->deletes && is_default)
        return LIST_IS_DEFAULT;
    if (edit->deletes)
        return before ? LIST_DELETED : LIST_UNCHANGED;
    if (!edit->after.currency && !is_default)
        return LIST_NEEDS_CURRENCY;
    if (!before)
        return LIST_CREATED;
    return same_fields(before, &edit->after) ? LIST_UNCHANGED : LIST_UPDATED;
}

void list_edit_decide(struct list_edit *edit, const struct price_lists *lists) {
    const struct price_list *before = price_lists_find(lists, edit->wanted.name);
    edit->after = before ? *before : edit->wanted;
    edit->after.fallback = NULL;
    take_given_fields(edit);
    edit->sets_currency = !before || before->currency != edit->after.currency;
    edit->must_be_empty = before && (edit->deletes || edit->sets_currency);
    edit->outcome = kind_of_change(edit, before);
    if (list_edit_changes(edit))
        check_fallbacks(edit, lists);
}
