/* What a caller wants done to one price, and the rules that decide what comes of it. */
#pragma once

#include "price/key.h"
#include "price/price.h"

enum edit_kind {
    EDIT_SET,
    EDIT_DELETE,
    EDIT_RESTORE,   /* puts `restored` in the place of `undone`; at another price, it alone is skipped */
    EDIT_RECONCILE, /* changes nothing itself: every edit first logs what plain SQL did to its row */
};

/* Stored with idempotency keys: add at the end only. */
enum edit_outcome {
    EDIT_UNCHANGED,
    EDIT_CREATED,
    EDIT_UPDATED,
    EDIT_DELETED,
    EDIT_SKIPPED,
    /* Each of the rest rejects the whole write. */
    EDIT_CONDITION_FAILED,
    EDIT_SALE_RUNNING,
    EDIT_NEEDS_CURRENCY,
    EDIT_NEEDS_PRICE,
    EDIT_TOO_PRECISE,
    EDIT_SALES_IN_OLD_CURRENCY,
    EDIT_MOVE_TOO_LARGE,
};

struct edit {
    struct key key;
    enum edit_kind kind;

    bool has_regular;
    bool named_price; /* sent as `price`; refused during a sale, as it may be the sale price written back */
    money regular;
    const char *sales;                    /* NULL keeps them */
    const struct currency *currency;      /* NULL keeps it */
    const struct currency *list_currency; /* for a new price; may be NULL */
    money max_move;                       /* see price/guard.h; 0 for none */
    struct price restored, undone;
    bool any_price; /* restores even if the price is not `undone` */

    const char *if_match, *if_none_match; /* header values, or NULL */
    bool has_if_version;
    uint64_t if_version; /* 0 means "has no price" */

    /* Results. `after` is what was attempted when the outcome is EDIT_TOO_PRECISE or EDIT_MOVE_TOO_LARGE. */
    enum edit_outcome outcome;
    struct price before, after;
};

static inline bool edit_rejects(const struct edit *edit) {
    return edit->outcome >= EDIT_CONDITION_FAILED;
}

static inline bool edit_changes(const struct edit *edit) {
    return edit->outcome == EDIT_CREATED || edit->outcome == EDIT_UPDATED || edit->outcome == EDIT_DELETED;
}

/* Sets the results from `current`. A changed `after` still has the old version and time. */
void edit_decide(struct edit *edit, const struct price *current, int64_t now);
