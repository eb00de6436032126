/* What a caller wants done to one list, and the rules that decide what comes of it. */
#pragma once

#include "price/lists.h"

enum list_field {
    LIST_CURRENCY,
    LIST_PRIVATE,
    LIST_FALLBACK,
    LIST_MAX_MOVE,
    LIST_PRIOR_PRICE_DAYS,
    LIST_CACHE_SECONDS,
    LIST_FIELDS,
};

/* Stored with idempotency keys: keep the first four. */
enum list_outcome {
    LIST_UNCHANGED,
    LIST_CREATED,
    LIST_UPDATED,
    LIST_DELETED,
    /* Each of the rest rejects the edit. */
    LIST_NEEDS_CURRENCY,
    LIST_IS_DEFAULT, /* which cannot be deleted */
    LIST_BAD_FALLBACK,
    LIST_BREAKS_FALLBACK, /* of another list */
    LIST_HAS_PRICES,      /* for this and the next, the caller has to look */
    LIST_NEEDS_UPGRADE,
};

struct list_edit {
    struct price_list wanted; /* the name, and the fields that are given */
    bool given[LIST_FIELDS];
    bool deletes;

    /* Results. */
    enum list_outcome outcome;
    enum fallback_fault fault;
    struct price_list after; /* without `fallback`; for a deletion, the list as it was */
    bool sets_currency;      /* it is new, or has another currency */
    bool must_be_empty;      /* the edit holds only if the list has no prices */
};

static inline bool list_edit_rejects(const struct list_edit *edit) {
    return edit->outcome >= LIST_NEEDS_CURRENCY;
}

static inline bool list_edit_changes(const struct list_edit *edit) {
    return edit->outcome != LIST_UNCHANGED && !list_edit_rejects(edit);
}

/* Sets the results. A changed `after` still has the old revisions. */
void list_edit_decide(struct list_edit *edit, const struct price_lists *lists);
