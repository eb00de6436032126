/* What a caller wants done to one price, and the rules that decide what comes of it. */
#pragma once

#include "price/lists.h"
#include "price/plan.h"

enum edit_kind {
    EDIT_SET,
    EDIT_DELETE,
    EDIT_RESTORE,   /* puts `restored` in the place of `undone`; at another price, it alone is skipped */
    EDIT_RECONCILE, /* changes nothing itself: every edit first logs what time and plain SQL did to its row */
    EDIT_CANCEL_SALE, /* removes the sale `sale_name` */
    EDIT_SET_LOWS, /* takes the lows of `restored`; at another version than that one's, it alone is skipped */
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
    EDIT_SALES_OVERLAP, /* a new sale and one that is kept */
    EDIT_TOO_MANY_SALES,
    EDIT_TOO_MANY_SCHEDULED,
    EDIT_SCHEDULED_IN_PAST,
    EDIT_WRONG_CURRENCY,
    EDIT_UNKNOWN_LIST,
};

/* What an edit's `sales` and `scheduled` leave in place, unless they give the same name or instant. */
enum edit_keep { KEEP_NAMED_SALES = 1, KEEP_UNNAMED_SALES = 2, KEEP_SCHEDULED = 4 };

/* Their names in the API, by bit, and then NULL. */
extern const char *const edit_keep_names[];

struct edit {
    struct key key;
    enum edit_kind kind;

    bool has_regular;
    bool named_price; /* sent as `price`; refused during a sale, as it may be the sale price written back */
    money regular;
    const char *sales, *scheduled; /* as sales_append() and schedule_append() write them; NULL keeps them */
    unsigned keep;                 /* enum edit_keep */
    const char *sale_name; /* of the sale to cancel; in an EDIT_SET, of one that was sent alone, as `sale` */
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

/* Whether the edit brings anything that release 0.1.0 cannot read. */
bool edit_needs_new_format(const struct edit *edit);

/* Sets the results from `current` as it stands at `now`. A changed `after` still has the old version and
 * time. `texts` takes the plans of the results. */
void edit_decide(struct edit *edit, const struct price *current, int64_t now, GStringChunk *texts);

/* The same by the rules of the product's list, which is NULL if there is none. It sets `list_currency`, and
 * tightens `max_move` unless the edit is `forced`. */
void edit_decide_in_list(struct edit *edit, const struct price *current, const struct price_list *list,
                         bool forced, int64_t now, GStringChunk *texts);
