/* Walks an input and a list side by side, both in the order of their ids. The input is cut into ranges whose
 * pages can be read at the same time, so the callbacks come in no set order. */
#pragma once

#include "import/input.h"
#include "import/transport.h"

struct merge {
    struct input *input;
    size_t rows; /* how many of the input's first rows to take */
    const char *list;
    bool whole_list; /* otherwise long stretches that the input has no product in are not read */
    /* `current` has no currency if the list lacks the product, which begins at `row`. */
    void (*on_product)(void *context, size_t row, const struct product *product, const struct price *current,
                       enum row_status status);
    /* A price that was read and is not in the input. May be NULL. */
    void (*on_other)(void *context, const char *id, const struct price *price, enum row_status status);
    void *context;

    bool complete; /* afterwards: all of the list was read */
};

G_GNUC_WARN_UNUSED_RESULT bool merge_run(struct merge *merge, const struct import_transport *transport);

/* Moves `after` on to a text that comes just before `id`, unless it is past that already. */
void merge_skip_to(GString *after, const char *id);
