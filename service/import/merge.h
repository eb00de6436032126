/* Walks a plan and a list side by side, both in the order of their ids. The plan is cut into ranges whose
 * pages can be read at the same time, so the callbacks come in no set order. */
#pragma once

#include "import/plan.h"
#include "import/transport.h"

struct merge {
    struct plan *plan;
    size_t rows; /* how many of the plan's first rows to take */
    const char *list;
    bool whole_list; /* otherwise long stretches that the plan has no product in are not read */
    /* `current` has no currency if the list lacks the product, which begins at `row`. */
    void (*on_product)(void *context, size_t row, const struct product *product, const struct price *current,
                       enum row_status status);
    /* A price that was read and is not in the plan. May be NULL. */
    void (*on_other)(void *context, const char *id, const struct price *price, enum row_status status);
    void *context;

    bool complete; /* afterwards: all of the list was read */
};

G_GNUC_WARN_UNUSED_RESULT bool merge_run(struct merge *merge, const struct import_transport *transport);

/* Moves `after` on to a text that comes just before `id`, unless it is past that already. */
void merge_skip_to(GString *after, const char *id);
