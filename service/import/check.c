#include "import/check.h"

#include "base/clock.h"
#include "import/merge.h"
#include "import/product_edit.h"
#include "import/similar_ids.h"

#include <inttypes.h>

enum { MOST_OTHERS_KEPT = 100000, SAMPLE_ROWS = 200, FEWEST_MATCHES = 10, DELETES_NAMED = 10 };

struct check {
    struct import *import;
    int64_t now;
    GStringChunk *texts; /* of the latest decision */
    uint64_t listed;     /* prices of the list that were read */
    GArray *new_rows;    /* of guint: the products that the list lacks */
    GPtrArray *others;   /* ids that the file lacks; NULL once there are too many to keep */
    uint64_t sampled,
        matches; /* products of the first SAMPLE_ROWS rows, and those that a list has as they are */
};

/* A product that is already as the file says is no conflict, whatever its version. So an interrupted import
 * can be run again. */
static struct edit decide(struct check *check, const struct product *product, const struct price *current,
                          bool edited) {
    const struct import_options *options = check->import->options;
    g_string_chunk_clear(check->texts);
    struct edit edit = product_edit(check->import, product, current->plan, check->now, check->texts);
    if (edit_rejects(&edit))
        return edit;
    edit_decide_in_list(&edit, current, &options->list, options->force, check->now, check->texts);
    if (edited && edit.has_if_version) {
        edit.outcome = EDIT_CONDITION_FAILED; /* the edit in SQL is about to get a version of its own */
    } else if (edit.outcome == EDIT_CONDITION_FAILED) {
        edit.has_if_version = false;
        edit_decide_in_list(&edit, current, &options->list, options->force, check->now, check->texts);
        if (edit.outcome != EDIT_UNCHANGED)
            edit.outcome = EDIT_CONDITION_FAILED;
    }
    return edit;
}

/* A sign such as $ fits several currencies, and has to fit the one that the product would get. */
static bool sign_fits(struct import *import, const struct product *product, const struct edit *edit) {
    struct currency_hint hint = product->currency_hint;
    if (!hint.symbol || currency_hint_merge(&hint, (struct currency_hint){.currency = edit->after.currency}))
        return true;
    g_autofree char *why = g_strdup_printf("the row is in %s, but the price would be in %s; give --currency",
                                           currency_hint_name(hint), edit->after.currency->code);
    product_edit_reject(import, product, EDIT_NEEDS_CURRENCY, why);
    return false;
}

/* Prices for later are mostly the present ones too. */
static bool is_match(const struct product *product, const struct edit *edit) {
    return edit->outcome == EDIT_UNCHANGED ||
           (!product->has_regular && product->schedule.count > 0 && edit->before.currency &&
            !edit_rejects(edit) && edit->before.regular == product->schedule.items[0].regular);
}

/* Has the product whose rows begin at `row` written only if it is still at `version`. */
static void require_version(struct input *input, size_t row, uint64_t version) {
    struct input_row *rows = &g_array_index(input->rows, struct input_row, 0);
    for (size_t i = row; i < input->rows->len && strcmp(rows[i].id, rows[row].id) == 0; i++) {
        rows[i].version = version;
        rows[i].has_version = true;
    }
}

static void mark_for_writing(struct import *import, size_t row, const struct product *product,
                             const struct price *current) {
    struct sales sales;
    import->differs[row] = true;
    /* The write will repeat the unnamed sales that it keeps. The version stops it from bringing back one that
     * is removed meanwhile. */
    bool repeats_sales = product_adds_unnamed_sales(import, product) && sales_parse(current->plan, &sales) &&
                         sales_find(&sales, "");
    if (repeats_sales)
        g_hash_table_insert(import->listed_plans, GSIZE_TO_POINTER(row),
                            g_strndup(current->plan, price_plan_length(current)));
    if (repeats_sales || product->has_version)
        require_version(&import->input, row, current->currency ? current->version : 0);
}

static void check_product(void *context, size_t row, const struct product *product,
                          const struct price *current, enum row_status status) {
    struct check *check = context;
    bool edited = status == ROW_EDITED;
    struct import *import = check->import;
    struct edit edit = decide(check, product, current, edited);
    check->sampled += row < SAMPLE_ROWS;
    check->matches += row < SAMPLE_ROWS && is_match(product, &edit);
    check->listed += current->currency != NULL;
    if (!current->currency)
        g_array_append_val(check->new_rows, (guint){(guint)row});

    if (!current->currency && import->options->update_only) {
        import->not_in_list++;
    } else if (edit_rejects(&edit) && edit.outcome != EDIT_MOVE_TOO_LARGE) {
        product_edit_reject(import, product, edit.outcome, NULL);
    } else if (!sign_fits(import, product, &edit)) {
        return;
    } else if (edit.outcome == EDIT_UNCHANGED && !edited) {
        import->tally.unchanged++;
        /* Its write may have died before it could delete the old price from Redis. This one makes up for
         * that. */
        import->rewritten += status == ROW_RECENT;
        if (status == ROW_RECENT)
            mark_for_writing(import, row, product, current);
        outlook_add(&import->outlook, product, &edit, check->now, import->input.report);
    } else {
        if (edit.outcome == EDIT_MOVE_TOO_LARGE)
            guards_add_edit(&import->guards, &edit, product->id, product->line);
        mark_for_writing(import, row, product, current);
        import->needs_new_format = import->needs_new_format || edit_needs_new_format(&edit);
        import->tally.created += !current->currency;
        import->tally.updated += current->currency != NULL;
        outlook_add(&import->outlook, product, &edit, check->now, import->input.report);
        if (import->preview)
            preview_add(import->preview, (struct move){.id = product->id,
                                                       .line = product->line,
                                                       .before = edit.before,
                                                       .after = edit.after});
    }
}

static void check_other(void *context, const char *id, const struct price *price, enum row_status status) {
    struct check *check = context;
    struct import *import = check->import;
    const struct input *input = &import->input;
    check->listed++;
    if (check->others && check->others->len == MOST_OTHERS_KEPT)
        g_clear_pointer(&check->others, g_ptr_array_unref);
    if (check->others)
        g_ptr_array_add(check->others, g_strdup(id));

    if (!import->options->delete_missing || (input->left_out && g_hash_table_contains(input->left_out, id)))
        return;
    if (input->lost_ids || status == ROW_EDITED) {
        import->kept++;
        return;
    }
    struct missing missing = {g_string_chunk_insert(import->missing_ids, id), price->version};
    g_array_append_val(import->deletes, missing);
    if (import->preview)
        preview_add(import->preview, (struct move){.id = id, .before = *price, .after = PRICE_ABSENT});
}

static int compare_missing(const void *left, const void *right) {
    return strcmp(((const struct missing *)left)->id, ((const struct missing *)right)->id);
}

static void conclude_deletes(struct check *check) {
    struct import *import = check->import;
    g_array_sort(import->deletes, compare_missing);
    import->tally.deleted = import->deletes->len;
    guards_judge_deletes(&import->guards, import->deletes->len, check->listed);
    for (size_t i = 0; i < MIN(import->guards.deletes, DELETES_NAMED); i++)
        report_note(import->input.report, "\"%s\" would be deleted",
                    g_array_index(import->deletes, struct missing, i).id);
    if (import->input.lost_ids && import->kept)
        report_note(import->input.report,
                    "Deleting nothing: a row was left out whose id is not known, and it may be that of any "
                    "product that the file lacks (%" PRIu64 ").",
                    import->kept);
}

static void count_match(void *context, G_GNUC_UNUSED size_t row, const struct product *product,
                        const struct price *current, G_GNUC_UNUSED enum row_status status) {
    struct check *check = context;
    struct edit edit = decide(check, product, current, false);
    check->matches += is_match(product, &edit);
}

/* With a forgotten --list, a file that names no currency passes every other guard if the two currencies are
 * of a similar size. But most of a shop's prices stay the same from one file to the next. So a file is
 * suspect if most of a sample differs from this list, and is what another list has. */
static bool look_for_likely_list(struct check *check, const struct import_transport *transport) {
    struct import *import = check->import;
    uint64_t needed = MAX(check->sampled / 2 + 1, FEWEST_MATCHES);
    if (import->guards.force || check->matches >= needed || check->sampled < needed)
        return true;
    for (const char *const *list = import->other_lists; list && *list; list++) {
        struct merge merge = {&import->input, SAMPLE_ROWS, *list, .on_product = count_match,
                              .context = check};
        check->matches = 0;
        if (!merge_run(&merge, transport))
            return false;
        if (check->matches >= needed) {
            import->guards.likely_list = *list;
            needed = check->matches + 1;
        }
    }
    return true;
}

bool check_run(struct import *import, const struct import_transport *transport) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GArray) new_rows = g_array_new(FALSE, FALSE, sizeof(guint));
    struct check check = {.import = import,
                          .now = clock_wall_ms(),
                          .texts = texts,
                          .new_rows = new_rows,
                          .others = g_ptr_array_new_with_free_func(g_free)};
    struct merge merge = {.input = &import->input,
                          .rows = import->input.rows->len,
                          .list = import->options->list.name,
                          .whole_list = import->options->delete_missing,
                          .on_product = check_product,
                          .on_other = check_other,
                          .context = &check};
    bool answered = merge_run(&merge, transport) &&
                    similar_ids_report(import, new_rows, merge.complete ? check.others : NULL, transport) &&
                    look_for_likely_list(&check, transport);
    g_clear_pointer(&check.others, g_ptr_array_unref);
    if (answered) {
        conclude_deletes(&check);
        outlook_report(&import->outlook, import->input.report);
    }
    return answered;
}
