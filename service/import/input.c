/* Sorts the rows, and compares those that share an id. */
#include "import/input.h"

#include "base/clock.h"
#include "import/rows.h"
#include "price/key.h"

static int compare_ids(const struct input_row *left, const struct input_row *right) {
    return strcmp(left->id, right->id);
}

/* The start of an id as a number spares most comparisons a visit to the id's own memory. */
struct sort_key {
    uint64_t prefix;
    const struct input_row *row;
};

static int compare_keys(const void *left, const void *right) {
    const struct sort_key *a = left;
    const struct sort_key *b = right;
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix ? -1 : 1;
    return compare_ids(a->row, b->row);
}

/* Stable, so each id's lines stay in order. */
static void sort_rows(struct input *input) {
    const struct input_row *rows = (struct input_row *)(void *)input->rows->data;
    guint count = input->rows->len;
    size_t shared = count ? strlen(rows[0].id) : 0; /* bytes that all ids start with */
    bool sorted = true;
    for (guint i = 1; i < count; i++) {
        sorted = sorted && compare_ids(&rows[i - 1], &rows[i]) <= 0;
        while (strncmp(rows[0].id, rows[i].id, shared) != 0)
            shared--;
    }
    if (sorted)
        return;
    g_autoptr(GArray) keys = g_array_sized_new(FALSE, FALSE, sizeof(struct sort_key), count);
    for (guint i = 0; i < count; i++) {
        uint64_t prefix = 0;
        memcpy(&prefix, rows[i].id + shared, strnlen(rows[i].id + shared, sizeof prefix));
        g_array_append_vals(keys, &(struct sort_key){GUINT64_FROM_BE(prefix), &rows[i]}, 1);
    }
    g_array_sort(keys, compare_keys);
    g_autoptr(GArray) unsorted = input->rows;
    input->rows = g_array_sized_new(FALSE, FALSE, sizeof *rows, unsorted->len);
    for (guint i = 0; i < count; i++)
        g_array_append_vals(input->rows, g_array_index(keys, struct sort_key, i).row, 1);
}

/* A product while its rows are added. */
struct merging {
    const struct input *input;
    struct product *product;
    int64_t regular_since;
    int64_t open_sale_since; /* the start of the earliest row that has a sale with no start */
};

/* Sales that have ended do not count towards the limit. */
static bool make_room(struct sales *sales, int64_t now) {
    for (size_t i = 0; i < sales->count && sales->count == SALES_MAX; i++)
        if (sales->items[i].ends_at <= now)
            sales->items[i] = sales->items[--sales->count];
    return sales->count < SALES_MAX;
}

static const char *add_sale(struct sales *sales, const struct input_sale *given, int64_t now) {
    struct sale sale = {.price = given->price, .starts_at = given->starts_at, .ends_at = given->ends_at};
    g_strlcpy(sale.name, given->name ? given->name : "", sizeof sale.name);
    for (size_t i = 0; i < sales->count; i++)
        if (sale_equal(&sales->items[i], &sale))
            return NULL;
    if (given->name && sales_find(sales, given->name))
        return "a second sale of the same name";
    if (!make_room(sales, now))
        return sale.ends_at <= now ? NULL : "more than 16 sales";
    struct sales more = *sales;
    more.items[more.count++] = sale;
    if (!sales_arrange(&more))
        return "a sale that overlaps another";
    *sales = more;
    return NULL;
}

static const char *add_scheduled(struct schedule *schedule, const struct input_row *row) {
    const struct scheduled_price *same = schedule_find(schedule, row->starts_at);
    if (same)
        return same->regular == row->regular ? NULL : "a second, different price for the same time";
    if (schedule->count == SCHEDULED_MAX)
        return "more than 16 scheduled prices";
    schedule->items[schedule->count++] = (struct scheduled_price){row->regular, row->starts_at};
    return schedule_arrange(schedule) ? NULL : "two prices for the same time";
}

static int64_t start_of(const struct input *input, const struct input_row *row) {
    return input->unordered_starts && row->starts_at <= input->now ? SALE_NO_START : row->starts_at;
}

/* Of the prices that have begun, the latest applies. */
static const char *add_regular(struct merging *merging, const struct input_row *row) {
    struct product *product = merging->product;
    int64_t since = start_of(merging->input, row);
    if (since > merging->input->now)
        return add_scheduled(&product->schedule, row);
    if (product->has_regular && since == merging->regular_since && row->regular != product->regular)
        return "a second, different price";
    if (since >= merging->regular_since) {
        product->has_regular = true;
        product->regular = row->regular;
        merging->regular_since = since;
    }
    return NULL;
}

static const char *add_row(struct merging *merging, const struct input_row *row) {
    struct product *product = merging->product;
    const char *fault = row->has_regular ? add_regular(merging, row) : NULL;
    if (fault)
        return fault;
    if (!currency_hint_merge(&product->currency_hint, row->currency_hint))
        return "a second currency";
    if (row->has_version && product->has_version && row->version != product->version)
        return "a second version";
    if (row->has_version)
        product->version = row->version;
    product->has_version |= row->has_version;

    const struct input_sale *sale = input_sale(merging->input, row);
    if (sale && sale->starts_at == SALE_NO_START && row->starts_at != SALE_NO_START)
        merging->open_sale_since = MIN(merging->open_sale_since, start_of(merging->input, row));
    if (merging->open_sale_since < merging->regular_since) {
        merging->open_sale_since = INT64_MAX;
        return "a sale without dates from a row that a later one replaces";
    }
    return sale ? add_sale(&product->sales, sale, merging->input->now) : NULL;
}

/* Leaves the arrays as they are, since clearing them would take longer than all else. */
static void product_init(struct product *product, const struct input_row *first) {
    product->id = first->id;
    product->line = first->line;
    product->has_regular = product->has_version = false;
    product->regular = product->version = 0;
    product->currency_hint = (struct currency_hint){0};
    product->sales.count = product->schedule.count = 0;
}

/* False if a row of the product is bad or disagrees with another. */
static bool merge_rows(struct input *input, size_t *row, struct product *product) {
    const struct input_row *first = &g_array_index(input->rows, struct input_row, *row);
    product_init(product, first);
    struct merging merging = {input, product, SALE_NO_START, INT64_MAX};
    bool good = true;
    for (const struct input_row *next = first; *row < input->rows->len && compare_ids(first, next) == 0;
         next++, ++*row) {
        const char *fault = next->bad ? NULL : add_row(&merging, next);
        if (fault)
            input_fault(input, next->line,
                        "\"%s\" of line %u gets %s; remove a row, or see --id-column and --where", first->id,
                        first->line, fault);
        good = good && !fault && !next->bad;
    }
    return good;
}

void input_take_product(struct input *input, size_t *row, struct product *product) {
    merge_rows(input, row, product);
}

/* A product goes whole, since its other rows alone would drop a sale or keep the wrong one of two prices. */
static void drop_bad_products(struct input *input) {
    struct input_row *rows = (struct input_row *)(void *)input->rows->data;
    guint kept = 0;
    for (size_t row = 0; row < input->rows->len;) {
        size_t first = row;
        if (!rows[row].bad && (row + 1 == input->rows->len || compare_ids(&rows[row], &rows[row + 1]) != 0)) {
            rows[kept++] = rows[row++];
            continue;
        }
        struct product product;
        bool good = merge_rows(input, &row, &product);
        for (size_t i = first; i < row; i++) {
            bool is_skipped = !good && !rows[i].bad && (i == first || rows[i].line != rows[i - 1].line);
            input->bad += is_skipped;
            if (good)
                rows[kept++] = rows[i];
            else if (is_skipped && input->skips_bad_rows)
                input_fault(input, rows[i].line, "skipped with the other rows of \"%s\"", product.id);
        }
        if (!good && input->left_out)
            g_hash_table_add(input->left_out, (char *)product.id);
    }
    g_array_set_size(input->rows, kept);
}

/* With a secret, so that a file cannot hold ids that all collide. */
static guint hash_id(const void *id) {
    char storage[KEY_SIZE];
    return (guint)key_make(storage, "ids", id).hash;
}

bool input_read(struct input *input, const struct import_options *options, FILE *file, const char *name,
                struct import_report *report) {
    *input =
        (struct input){.report = report,
                       .rows = g_array_new(FALSE, FALSE, sizeof(struct input_row)),
                       .sales = g_array_new(FALSE, FALSE, sizeof(struct input_sale)),
                       .now = clock_wall_ms(),
                       .ids = g_string_chunk_new(1 << 20),
                       .skips_bad_rows = options->skip_bad_rows,
                       .left_out = options->delete_missing ? g_hash_table_new(hash_id, g_str_equal) : NULL};
    if (!rows_read(input, options, file, name))
        return false;
    sort_rows(input);
    drop_bad_products(input);
    return true;
}

void input_clear(struct input *input) {
    g_array_unref(input->rows);
    g_array_unref(input->sales);
    g_clear_pointer(&input->left_out, g_hash_table_unref);
    g_string_chunk_free(input->ids);
}
