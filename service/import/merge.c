#include "import/merge.h"

enum {
    MOST_RANGE_ROWS = 19000,
    FEWEST_RANGE_ROWS = 100,
    FEWEST_RANGES =
        6, /* a short file of scattered ids needs many pages, which should not wait for each other */
    SHORTEST_PAGE = 16,
    LINES_FOR_A_REQUEST = 200, /* reading this many lines costs about as much as one more request */
};

/* Some rows of the input, and the list from the range before it up to its last row. */
struct range {
    struct merge *merge;
    size_t row, end;
    bool is_last, done;
    GString *after; /* the latest id that was read */

    /* Of the page being read. */
    char *page_after;
    unsigned limit, lines, products;
};

static const char *id_at(const struct input *input, size_t row) {
    return g_array_index(input->rows, struct input_row, row).id;
}

/* The first row from `row` on that begins a product. */
static size_t product_start(const struct input *input, size_t row) {
    while (row > 0 && row < input->rows->len && strcmp(id_at(input, row), id_at(input, row - 1)) == 0)
        row++;
    return MIN(row, input->rows->len);
}

static void take_product(struct range *range, const struct price *current, enum row_status status) {
    size_t row = range->row;
    struct product product;
    input_take_product(range->merge->input, &range->row, &product);
    range->products++;
    range->merge->on_product(range->merge->context, row, &product, current, status);
}

static void take_price(void *context, const char *id, const struct price *price, enum row_status status) {
    struct range *range = context;
    struct merge *merge = range->merge;
    range->lines++;
    g_string_assign(range->after, id);
    int order = -1;
    while (range->row < range->end && (order = strcmp(id_at(merge->input, range->row), id)) < 0)
        take_product(range, &PRICE_ABSENT, ROW_SETTLED);
    if (order == 0)
        take_product(range, price, status);
    else if (merge->on_other && (order > 0 || range->is_last))
        merge->on_other(merge->context, id, price, status);
}

/* The result must be UTF-8 without control characters, like an id. */
void merge_skip_to(GString *after, const char *id) {
    const char *last = g_utf8_prev_char(id + strlen(id));
    gunichar lower = g_utf8_get_char(last) - 1;
    g_autoptr(GString) text = g_string_new_len(id, last - id);
    if (g_unichar_validate(lower) && !g_unichar_iscntrl(lower))
        g_string_append_unichar(g_string_append_unichar(text, lower), 0x10FFFD);
    if (strcmp(text->str, after->str) > 0)
        g_string_assign(after, text->str);
}

/* Enough lines for the rest of the range, if the list has `spread` prices for each row. */
static unsigned lines_for(const struct range *range, size_t spread) {
    size_t lines = (range->end - range->row) * spread;
    return (unsigned)MIN(lines + lines / 32 + SHORTEST_PAGE, IMPORT_PAGE_MOST);
}

/* Pages grow while they hold enough of the input's products to be worth reading. Otherwise the next page is a
 * short one that starts at the next product. */
static void end_page(struct range *range) {
    struct merge *merge = range->merge;
    bool list_ended = range->lines < range->limit;
    while (list_ended && range->row < range->end)
        take_product(range, &PRICE_ABSENT, ROW_SETTLED);
    if (list_ended || (range->row == range->end && !(range->is_last && merge->whole_list))) {
        range->done = true;
        merge->complete &= list_ended || !range->is_last;
    } else if (merge->whole_list) {
        range->limit = IMPORT_PAGE_MOST;
    } else if (range->products > 1) {
        range->limit = MIN(lines_for(range, range->lines / range->products + 1),
                           (range->products - 1) * LINES_FOR_A_REQUEST);
    } else {
        merge_skip_to(range->after, id_at(merge->input, range->row));
        merge->complete = false;
        range->limit = LINES_FOR_A_REQUEST / 2;
    }
}

static void range_clear(void *data) {
    struct range *range = data;
    g_string_free(range->after, TRUE);
    g_free(range->page_after);
}

static GArray *cut_into_ranges(struct merge *merge) {
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    g_array_set_clear_func(ranges, range_clear);
    size_t end = product_start(merge->input, merge->rows);
    size_t range_rows = CLAMP(end / FEWEST_RANGES + 1, FEWEST_RANGE_ROWS, MOST_RANGE_ROWS);
    size_t row = 0;
    do {
        struct range range = {.merge = merge,
                              .row = row,
                              .end = product_start(merge->input, MIN(row + range_rows, end)),
                              .after = g_string_new(row ? id_at(merge->input, row - 1) : "")};
        range.is_last = range.end == end;
        range.limit = lines_for(&range, 1);
        g_array_append_val(ranges, range);
        row = range.end;
    } while (row < end);
    return ranges;
}

static struct import_page begin_page(struct range *range) {
    range->lines = range->products = 0;
    g_free(range->page_after);
    range->page_after = g_strdup(range->after->str);
    return (struct import_page){range->merge->list, range->page_after, range->limit, take_price, range};
}

bool merge_run(struct merge *merge, const struct import_transport *transport) {
    g_autoptr(GArray) ranges = cut_into_ranges(merge);
    g_autofree struct import_page *pages = g_new(struct import_page, ranges->len);
    merge->complete = true;
    for (;;) {
        size_t count = 0;
        for (size_t i = 0; i < ranges->len; i++)
            if (!g_array_index(ranges, struct range, i).done)
                pages[count++] = begin_page(&g_array_index(ranges, struct range, i));
        if (count == 0)
            return true;
        if (!transport->read(transport->context, pages, count))
            return false;
        for (size_t i = 0; i < count; i++)
            end_page(pages[i].context);
    }
}
