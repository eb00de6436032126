/* Three steps: read each row; settle numbers such as 1,299 by what the whole file showed; sort, and compare
 * the rows that share an id. */
#include "import/plan.h"

enum { LONGEST_QUOTE = 60 };

struct condition {
    size_t column;
    const char *value;
};

struct reading {
    struct plan *plan;
    const struct import_options *options;
    struct columns columns;
    GArray *conditions;
    bool has_header;
    bool own_export; /* written by `priced export`, where a sale price of 0 is meant */
    size_t version_column;
    bool own_ids;      /* the headings of ids and prices are those of an export */
    size_t headings;   /* how many cells of a row may be filled */
    size_t usual_size; /* of the header or the first row, whichever has more cells */
    bool has_rows;
    bool has_plain_id;         /* one that is not like 1001.0 */
    bool saw_point, saw_comma; /* as decimal marks */
};

#define plan_fault(plan, line, ...) \
    report_add((plan)->report, (plan)->skips_bad_rows ? FINDING_NOTE : FINDING_FAULT, line, __VA_ARGS__)

static struct cell cell_at(const struct reading *reading, const struct sheet_row *row, enum role role) {
    return sheet_cell(row, reading->columns.of[role]);
}

/* Reports `fault`, quoting the cell. True if it is NULL. */
static bool check_cell(struct reading *reading, const struct sheet_row *row, enum role role, const char *what,
                       const char *fault) {
    if (fault)
        plan_fault(reading->plan, row->line, "the %s \"%.*s\" %s", what, LONGEST_QUOTE,
                   cell_at(reading, row, role).text, fault);
    return !fault;
}

static bool add_currency_hint(struct reading *reading, struct plan_row *parsed, struct currency_hint more,
                              const char *source) {
    if (currency_hint_merge(&parsed->currency_hint, more))
        return true;
    plan_fault(reading->plan, parsed->line, "the row is in %s, but %s says %s",
               currency_hint_name(parsed->currency_hint), source, currency_hint_name(more));
    return false;
}

static bool read_id(struct reading *reading, const struct sheet_row *row, struct plan_row *parsed) {
    struct cell id;
    const char *fault = cell_parse_id(cell_at(reading, row, ROLE_ID), &id);
    reading->has_plain_id |= !cell_id_is_float(cell_at(reading, row, ROLE_ID));
    if (id.length == 0)
        fault = "is empty; fill it in, or name another column with --id-column";
    else if (fault && !g_utf8_validate_len(id.text, id.length, NULL))
        fault = "is not UTF-8; name the file's encoding, such as --encoding windows-1252";
    if (!fault)
        parsed->id = g_string_chunk_insert_len(reading->plan->ids, id.text, (gssize)id.length);
    return check_cell(reading, row, ROLE_ID, "id", fault);
}

static bool read_amount(struct reading *reading, const struct sheet_row *row, enum role role,
                        struct plan_row *parsed, money *value, char *ambiguous) {
    const char *what = role == ROLE_SALE_PRICE ? "sale price" : "price";
    struct amount amount;
    const char *fault = cell_parse_amount(cell_at(reading, row, role), &amount);
    char named = reading->options->decimal_mark;
    if (!fault && named && amount.mark && amount.mark != named)
        fault = "does not agree with --decimal-mark";
    if (!check_cell(reading, row, role, what, fault))
        return false;
    reading->saw_point |= amount.mark == '.';
    reading->saw_comma |= amount.mark == ',';
    *value = amount.value;
    *ambiguous = amount.ambiguous;
    return add_currency_hint(reading, parsed, amount.currency_hint, "another of its prices") &&
           add_currency_hint(reading, parsed, reading->columns.currency_hints[role], "the heading");
}

static bool read_currency(struct reading *reading, const struct sheet_row *row, struct plan_row *parsed) {
    struct currency_hint named = {0};
    struct cell cell = cell_at(reading, row, ROLE_CURRENCY);
    if (!cell_parse_currency(cell, &named) && !cell_is_blank(cell))
        return check_cell(reading, row, ROLE_CURRENCY, "currency", "is not an ISO 4217 code such as EUR");
    if (reading->own_ids && named.currency && !reading->options->currency_code)
        return add_currency_hint(reading, parsed, named, "its currency column");
    return add_currency_hint(reading, parsed, named, "its currency column") &&
           add_currency_hint(reading, parsed, (struct currency_hint){.currency = reading->options->currency},
                             reading->options->currency_source);
}

static bool read_bounds(struct reading *reading, const struct sheet_row *row, struct sale *sale) {
    const struct calendar *calendar = &reading->options->calendar;
    for (enum role role = ROLE_SALE_START; role <= ROLE_SALE_PERIOD; role++) {
        struct cell cell = cell_trim(cell_at(reading, row, role));
        if (cell_is_blank(cell))
            continue;
        g_autofree char *text = g_strndup(cell.text, cell.length);
        bool end = role == ROLE_SALE_END;
        const char *fault =
            role == ROLE_SALE_PERIOD
                ? datetime_parse_period(text, calendar, sale)
                : datetime_parse(text, calendar, end, end ? &sale->ends_at : &sale->starts_at);
        if (!check_cell(reading, row, role, "sale date", fault))
            return false;
    }
    if (sale->starts_at >= sale->ends_at)
        plan_fault(reading->plan, row->line, "the sale must end after it starts");
    return sale->starts_at < sale->ends_at;
}

static bool read_sale(struct reading *reading, const struct sheet_row *row, enum role role,
                      struct plan_row *parsed) {
    struct sale sale = {.starts_at = SALE_NO_START, .ends_at = SALE_NO_END};
    if (!read_amount(reading, row, role, parsed, &sale.price, &parsed->sale_ambiguous) ||
        !read_bounds(reading, row, &sale))
        return false;
    /* Some shops write 0 for "no sale". */
    if (role == ROLE_SALE_PRICE && sale.price == 0 && !reading->own_export)
        return check_cell(reading, row, role, "sale price",
                          "would give the product away; empty the cell, or import with --ignore-sales");
    g_array_append_val(reading->plan->sales, sale);
    parsed->sale = reading->plan->sales->len;
    return true;
}

/* In a file of commas, an unquoted 59,99 becomes two cells and would be read as 59. It shows as a filled cell
 * past the headings, or as a row that is longer than usual and has digits right after the price. */
static bool has_extra_cells(const struct reading *reading, const struct sheet_row *row) {
    for (size_t i = reading->headings; i < row->count; i++)
        if (cell_trim(row->cells[i]).length > 0)
            return true;
    return row->count > reading->usual_size && row->delimiter == ',' &&
           g_ascii_isdigit(*sheet_cell(row, reading->columns.of[ROLE_PRICE] + 1).text);
}

static bool is_selected(const struct reading *reading, const struct sheet_row *row) {
    for (size_t i = 0; i < reading->conditions->len; i++) {
        struct condition condition = g_array_index(reading->conditions, struct condition, i);
        if (!cell_is(sheet_cell(row, condition.column), condition.value))
            return false;
    }
    return true;
}

static bool read_version(struct reading *reading, const struct sheet_row *row, struct plan_row *parsed) {
    const char *text = sheet_cell(row, reading->version_column).text;
    parsed->has_version = *text != '\0';
    if (!*text || g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &parsed->version, NULL))
        return true;
    plan_fault(reading->plan, row->line, "the version \"%.*s\" is not a whole number", LONGEST_QUOTE, text);
    return false;
}

/* A bad row stays in the plan until the sort has brought it to the other rows of its product. */
static void leave_out(struct reading *reading, const struct sheet_row *row, bool bad) {
    struct plan *plan = reading->plan;
    struct cell id;
    plan->bad += bad;
    if (!bad && !plan->left_out)
        return;
    if (cell_parse_id(cell_at(reading, row, ROLE_ID), &id)) {
        plan->lost_ids |= bad;
        return;
    }
    char *text = g_string_chunk_insert_len(plan->ids, id.text, (gssize)id.length);
    if (bad)
        g_array_append_vals(plan->rows, &(struct plan_row){.id = text, .line = row->line, .bad = true}, 1);
    if (plan->left_out)
        g_hash_table_add(plan->left_out, text);
}

static void read_row(struct reading *reading, const struct sheet_row *row) {
    struct plan *plan = reading->plan;
    if (!reading->has_rows)
        reading->usual_size = MAX(reading->usual_size, row->count);
    reading->has_rows = true;
    enum role sale_role =
        reading->columns.of[ROLE_SALE_PRICE] != NO_COLUMN ? ROLE_SALE_PRICE : ROLE_FORMER_PRICE;
    struct plan_row parsed = {.line = row->line,
                              .has_regular = !cell_is_blank(cell_at(reading, row, ROLE_PRICE))};
    bool has_sale = !cell_is_blank(cell_at(reading, row, sale_role)) &&
                    (parsed.has_regular || sale_role == ROLE_SALE_PRICE);
    struct cell list = cell_at(reading, row, ROLE_LIST);

    if (has_extra_cells(reading, row)) {
        plan_fault(plan, row->line,
                   "the row has more cells than the header; put a cell with a '%c' in quotes",
                   row->delimiter);
        leave_out(reading, row, true);
        plan->lost_ids |= reading->columns.of[ROLE_ID] > 0;
    } else if (!is_selected(reading, row)) {
        plan->filtered++;
        leave_out(reading, row, false);
    } else if (!parsed.has_regular && !has_sale) {
        plan->without_price++;
        leave_out(reading, row, false);
    } else if (cell_trim(cell_at(reading, row, ROLE_ID)).length == 0) {
        plan->without_id++;
        plan->lost_ids = true;
        report_add(plan->report, FINDING_NOTE, row->line, "skipped for having no id");
    } else if (list.length > 0 && !cell_is(list, reading->options->list)) {
        check_cell(reading, row, ROLE_LIST, "list", "is not the one being imported; see --list and --where");
        leave_out(reading, row, true);
    } else if (read_id(reading, row, &parsed) &&
               (!parsed.has_regular ||
                read_amount(reading, row, ROLE_PRICE, &parsed, &parsed.regular, &parsed.regular_ambiguous)) &&
               (!has_sale || read_sale(reading, row, sale_role, &parsed)) &&
               read_currency(reading, row, &parsed) && read_version(reading, row, &parsed)) {
        g_array_append_val(plan->rows, parsed);
    } else {
        leave_out(reading, row, true);
    }
}

static bool read_header(struct reading *reading, const struct sheet_row *header) {
    const size_t *column = reading->columns.of;
    if (!columns_choose(reading->options, header, &reading->columns, reading->plan->report))
        return false;
    reading->has_header = true;
    reading->plan->sets_sales =
        column[ROLE_SALE_PRICE] != NO_COLUMN || column[ROLE_FORMER_PRICE] != NO_COLUMN;
    reading->own_export = cell_is(cell_at(reading, header, ROLE_SALE_START), "sale_starts_at");
    reading->own_ids = cell_is(cell_at(reading, header, ROLE_ID), "product_id") &&
                       cell_is(cell_at(reading, header, ROLE_PRICE), "regular_price");
    reading->version_column = reading->own_ids ? columns_find(header, "version") : NO_COLUMN;
    reading->usual_size = header->count;
    /* A column with no heading counts, unless it comes right after the price and may be its cents. */
    bool blank_after_price = sheet_cell(header, column[ROLE_PRICE] + 1).length == 0;
    reading->headings = header->count;
    while (blank_after_price && header->cells[reading->headings - 1].length == 0 && reading->headings > 1)
        reading->headings--;

    for (char **text = reading->options->conditions; text && *text; text++) {
        const char *equals = strchrnul(*text, '=');
        g_autofree char *name = g_strndup(*text, (size_t)(equals - *text));
        struct condition condition = {columns_find(header, name), equals + 1};
        if (!*equals || condition.column == NO_COLUMN) {
            report_error(reading->plan->report,
                         "--where \"%s\" must be COLUMN=VALUE, with a column of the file", *text);
            return false;
        }
        g_array_append_val(reading->conditions, condition);
    }
    return true;
}

static unsigned score_row(void *context, const struct sheet_row *row) {
    const struct reading *reading = context;
    return columns_score(reading->options, row);
}

static bool take_row(void *context, const struct sheet_row *row) {
    struct reading *reading = context;
    if (!reading->has_header)
        return read_header(reading, row);
    read_row(reading, row);
    return true;
}

/* The option decides, then the file's other amounts, then the currency. 0 if none of them does. */
static char decimal_mark(const struct reading *reading, const struct plan_row *row, money value,
                         char ambiguous) {
    if (reading->options->decimal_mark)
        return reading->options->decimal_mark;
    if (reading->saw_point != reading->saw_comma)
        return reading->saw_point ? '.' : ',';
    if (reading->saw_point || !ambiguous)
        return 0;
    return amount_likely_mark(value, ambiguous,
                              row->currency_hint.currency ? row->currency_hint.currency
                                                          : reading->options->list_currency);
}

static bool settle_amount(struct reading *reading, const struct plan_row *row, money *value, char ambiguous) {
    const struct currency *currency = row->currency_hint.currency;
    char mark = decimal_mark(reading, row, *value, ambiguous);
    if (ambiguous && (mark == ambiguous || !mark))
        *value /= 1000;
    bool undecided = ambiguous && !mark;
    if (!undecided && (!currency || money_fits(*value, currency)))
        return true;

    g_autoptr(GString) text = g_string_new(NULL);
    money_append(text, *value, ambiguous ? 3 : MONEY_DECIMALS);
    if (undecided)
        plan_fault(reading->plan, row->line,
                   "the file does not settle whether the '%c' in \"%s\" marks thousands or decimals; give "
                   "--decimal-mark point or --decimal-mark comma",
                   ambiguous, g_strdelimit(text->str, ".", ambiguous));
    else
        plan_fault(reading->plan, row->line,
                   "%s has more decimals than the %u of %s; prices are never rounded", text->str,
                   currency->decimals, currency->code);
    return false;
}

static struct sale *sale_of(const struct plan *plan, const struct plan_row *row) {
    return row->sale ? &g_array_index(plan->sales, struct sale, row->sale - 1) : NULL;
}

/* Settles each row's amounts, and marks the rows where that fails. With a column of struck-through prices,
 * the higher amount becomes the regular price and the one charged becomes a sale. */
static void settle_rows(struct reading *reading) {
    GArray *rows = reading->plan->rows;
    guint kept = 0;
    for (size_t i = 0; i < rows->len; i++) {
        struct plan_row row = g_array_index(rows, struct plan_row, i);
        struct sale *sale = sale_of(reading->plan, &row);
        if (!settle_amount(reading, &row, &row.regular, row.regular_ambiguous) ||
            (sale && !settle_amount(reading, &row, &sale->price, row.sale_ambiguous))) {
            row.bad = true;
            reading->plan->bad++;
        }
        if (sale && reading->columns.of[ROLE_FORMER_PRICE] != NO_COLUMN) {
            money charged = row.regular;
            row.sale = sale->price > charged ? row.sale : 0;
            row.regular = MAX(sale->price, charged);
            sale->price = charged;
        }
        g_array_index(rows, struct plan_row, kept++) = row;
    }
    g_array_set_size(rows, kept);
}

static int compare_ids(const void *left, const void *right) {
    return strcmp(((const struct plan_row *)left)->id, ((const struct plan_row *)right)->id);
}

static const char *add_sale(struct sales *sales, const struct sale *sale) {
    for (size_t i = 0; i < sales->count; i++)
        if (memcmp(&sales->items[i], sale, sizeof *sale) == 0)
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
    return row->sale ? add_sale(&product->sales, sale_of(plan, row)) : NULL;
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

bool plan_read(struct plan *plan, const struct import_options *options, FILE *file, const char *name,
               struct import_report *report) {
    *plan =
        (struct plan){.report = report,
                      .rows = g_array_new(FALSE, FALSE, sizeof(struct plan_row)),
                      .sales = g_array_new(FALSE, FALSE, sizeof(struct sale)),
                      .ids = g_string_chunk_new(1 << 20),
                      .skips_bad_rows = options->skip_bad_rows,
                      .left_out = options->delete_missing ? g_hash_table_new(g_str_hash, g_str_equal) : NULL};
    g_autoptr(GArray) conditions = g_array_new(FALSE, FALSE, sizeof(struct condition));
    struct reading reading = {.plan = plan, .options = options, .conditions = conditions};
    if (!sheet_read(
            &(struct sheet_reader){file, name, options->encoding, report, score_row, take_row, &reading}))
        return false;
    if (!reading.has_header) {
        report_error(report, "%s is empty", name);
        return false;
    }
    if (plan->rows->len > 0 && !reading.has_plain_id) {
        const struct plan_row *first = &g_array_index(plan->rows, struct plan_row, 0);
        report_fault(report, first->line,
                     "every id, like \"%s\", was saved as a decimal number; export the column as text or, if "
                     "the ids are right, put ' before this one",
                     first->id);
    }
    settle_rows(&reading);
    g_array_sort(plan->rows, compare_ids); /* stable, so each id's lines stay in order */
    drop_bad_products(plan);
    return true;
}

void plan_clear(struct plan *plan) {
    g_array_unref(plan->rows);
    g_array_unref(plan->sales);
    g_clear_pointer(&plan->left_out, g_hash_table_unref);
    g_string_chunk_free(plan->ids);
}
