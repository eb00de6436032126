/* Sorts the rows, and compares those that share an id. */
#include "import/plan.h"

#include "import/rows.h"
#include "price/key.h"

static int compare_ids(const struct plan_row *left, const struct plan_row *right) {
    return strcmp(left->id, right->id);
}

/* The start of an id as a number spares most comparisons a visit to the id's own memory. */
struct sort_key {
    uint64_t prefix;
    const struct plan_row *row;
};

static int compare_keys(const void *left, const void *right) {
    const struct sort_key *a = left;
    const struct sort_key *b = right;
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix ? -1 : 1;
    return compare_ids(a->row, b->row);
}

/* Stable, so each id's lines stay in order. */
static void sort_rows(struct plan *plan) {
    const struct plan_row *rows = (struct plan_row *)(void *)plan->rows->data;
    guint count = plan->rows->len;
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
    g_autoptr(GArray) unsorted = plan->rows;
    plan->rows = g_array_sized_new(FALSE, FALSE, sizeof *rows, unsorted->len);
    for (guint i = 0; i < count; i++)
        g_array_append_vals(plan->rows, g_array_index(keys, struct sort_key, i).row, 1);
}

static const char *add_sale(struct sales *sales, const struct sale *sale) {
    for (size_t i = 0; i < sales->count; i++)
        if (sale_equal(&sales->items[i], sale))
            return NULL;
    if (sales->count == SALES_MAX)
        return "more than 16 sales";
    struct sales more = *sales;
    more.items[more.count++] = *sale;
    if (!sales_arrange(&more))
        return "a sale that overlaps another";
    *sales = more;
    return NULL;
}

static const char *add_row(const struct plan *plan, struct product *product, const struct plan_row *row) {
    if (row->has_regular && product->has_regular && row->regular != product->regular)
        return "a second, different price";
    if (!currency_hint_merge(&product->currency_hint, row->currency_hint))
        return "a second currency";
    if (row->has_version && product->has_version && row->version != product->version)
        return "a second version";
    if (row->has_version)
        product->version = row->version;
    product->has_version |= row->has_version;
    if (row->has_regular)
        product->regular = row->regular;
    product->has_regular |= row->has_regular;
    return row->sale ? add_sale(&product->sales, plan_sale(plan, row)) : NULL;
}

/* False if a row of the product is bad or disagrees with another. */
static bool merge_rows(struct plan *plan, size_t *row, struct product *product) {
    const struct plan_row *first = &g_array_index(plan->rows, struct plan_row, *row);
    *product = (struct product){.id = first->id, .line = first->line};
    bool good = true;
    for (const struct plan_row *next = first; *row < plan->rows->len && compare_ids(first, next) == 0;
         next++, ++*row) {
        const char *fault = next->bad ? NULL : add_row(plan, product, next);
        if (fault)
            plan_fault(plan, next->line,
                       "\"%s\" of line %u gets %s; remove a row, or see --id-column and --where", first->id,
                       first->line, fault);
        good = good && !fault && !next->bad;
    }
    return good;
}

void plan_take_product(struct plan *plan, size_t *row, struct product *product) {
    merge_rows(plan, row, product);
}

/* A product goes whole, since its other rows alone would drop a sale or keep the wrong one of two prices. */
static void drop_bad_products(struct plan *plan) {
    struct plan_row *rows = (struct plan_row *)(void *)plan->rows->data;
    guint kept = 0;
    for (size_t row = 0; row < plan->rows->len;) {
        size_t first = row;
        if (!rows[row].bad && (row + 1 == plan->rows->len || compare_ids(&rows[row], &rows[row + 1]) != 0)) {
            rows[kept++] = rows[row++];
            continue;
        }
        struct product product;
        bool good = merge_rows(plan, &row, &product);
        for (size_t i = first; i < row; i++) {
            plan->bad += !good && !rows[i].bad;
            if (good)
                rows[kept++] = rows[i];
            else if (!rows[i].bad && plan->skips_bad_rows)
                plan_fault(plan, rows[i].line, "skipped with the other rows of \"%s\"", product.id);
        }
        if (!good && plan->left_out)
            g_hash_table_add(plan->left_out, (char *)product.id);
    }
    g_array_set_size(plan->rows, kept);
}

/* With a secret, so that a file cannot hold ids that all collide. */
static guint hash_id(const void *id) {
    char storage[KEY_SIZE];
    return (guint)key_make(storage, "ids", id).hash;
}

bool plan_read(struct plan *plan, const struct import_options *options, FILE *file, const char *name,
               struct import_report *report) {
    *plan =
        (struct plan){.report = report,
                      .rows = g_array_new(FALSE, FALSE, sizeof(struct plan_row)),
                      .sales = g_array_new(FALSE, FALSE, sizeof(struct sale)),
                      .ids = g_string_chunk_new(1 << 20),
                      .skips_bad_rows = options->skip_bad_rows,
                      .left_out = options->delete_missing ? g_hash_table_new(hash_id, g_str_equal) : NULL};
    if (!rows_read(plan, options, file, name))
        return false;
    sort_rows(plan);
    drop_bad_products(plan);
    return true;
}

void plan_clear(struct plan *plan) {
    g_array_unref(plan->rows);
    g_array_unref(plan->sales);
    g_clear_pointer(&plan->left_out, g_hash_table_unref);
    g_string_chunk_free(plan->ids);
}
