#include "import/rows.h"

#include "base/text.h"
#include "import/choices.h"
#include "import/settle.h"

#include <inttypes.h>

enum { SKIPS_NAMED = 10 };

struct condition {
    size_t column;
    const char *value;
};

/* What one row of the file holds. */
struct line {
    struct input_row row, scheduled; /* the second counts if `has_scheduled` */
    bool has_scheduled;
    const char *undated, *undated_scheduled; /* their starts, while day and month are not settled */
};

static struct cell cell_at(const struct reading *reading, const struct sheet_row *row, enum role role) {
    return sheet_cell(row, reading->columns.of[role]);
}

/* Reports `fault`, quoting the cell. True if it is NULL. */
static bool check_cell(struct reading *reading, const struct sheet_row *row, enum role role, const char *what,
                       const char *fault) {
    if (!fault)
        return true;
    const struct columns *columns = &reading->columns;
    choices_offer_advice(reading->input->report, fault,
                         columns_have(columns, role) ? columns->headings[columns->of[role]].text : NULL);
    input_fault(reading->input, row->line, "the %s \"%.*s\" %s", what, LONGEST_QUOTE,
                cell_at(reading, row, role).text, fault);
    return false;
}

static bool add_currency_hint(struct reading *reading, struct input_row *parsed, struct currency_hint more,
                              const char *source) {
    if (currency_hint_merge(&parsed->currency_hint, more))
        return true;
    input_fault(reading->input, parsed->line, "the row is in %s, but %s says %s",
                currency_hint_name(parsed->currency_hint), source, currency_hint_name(more));
    return false;
}

static bool read_id(struct reading *reading, const struct sheet_row *row, struct input_row *parsed) {
    struct cell id;
    const char *fault = cell_parse_id(cell_at(reading, row, ROLE_ID), &id);
    reading->has_plain_id |= !cell_id_is_float(cell_at(reading, row, ROLE_ID));
    if (row->has_stray_quote && *id.text == '"')
        fault = "starts with a stray quote";
    else if (fault && !g_utf8_validate_len(id.text, id.length, NULL))
        fault = "is not UTF-8; name the file's encoding, such as --encoding windows-1252";
    if (!fault)
        parsed->id = g_string_chunk_insert_len(reading->input->ids, id.text, (gssize)id.length);
    return check_cell(reading, row, ROLE_ID, "id", fault);
}

static bool read_amount(struct reading *reading, const struct sheet_row *row, enum role role,
                        struct input_row *parsed, money *value, char *ambiguous) {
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

static bool read_currency(struct reading *reading, const struct sheet_row *row, struct input_row *parsed) {
    struct currency_hint named = {0};
    struct cell cell = cell_at(reading, row, ROLE_CURRENCY);
    if (cell.length > 0 && !cell_parse_currency(cell, &named) && !cell_is_blank(cell))
        return check_cell(reading, row, ROLE_CURRENCY, "currency", "is not an ISO 4217 code such as EUR");
    if (reading->own_ids && named.currency && !reading->options->currency_code)
        return add_currency_hint(reading, parsed, named, "its currency column");
    return add_currency_hint(reading, parsed, named, "its currency column") &&
           add_currency_hint(reading, parsed, (struct currency_hint){.currency = reading->options->currency},
                             reading->options->currency_source);
}

/* NULL for an open bound. Free with g_free(). */
static char *bound_text(struct reading *reading, const struct sheet_row *row, enum role role) {
    struct cell cell = cell_trim(cell_at(reading, row, role));
    if (cell_is_blank(cell) || g_str_has_prefix(cell.text, "0000-00-00"))
        return NULL;
    reading->saw_order[datetime_proven_order(cell.text)] = true;
    return g_strndup(cell.text, cell.length);
}

static const char *keep_text(struct input *input, const char *text) {
    return text ? g_string_chunk_insert(input->ids, text) : NULL;
}

static bool read_bounds(struct reading *reading, const struct sheet_row *row, struct input_sale *sale) {
    struct input *input = reading->input;
    g_autofree char *start = bound_text(reading, row, ROLE_SALE_START);
    g_autofree char *end = bound_text(reading, row, ROLE_SALE_END);
    g_autofree char *period = bound_text(reading, row, ROLE_SALE_PERIOD);
    const char *text = NULL;
    const char *fault = bounds_parse(&(struct bounds){start, end, period}, &reading->calendar, sale, &text);
    if (fault != datetime_order_unknown)
        return bounds_check(input, row->line, sale, text, fault);
    struct bounds kept = {keep_text(input, start), keep_text(input, end), keep_text(input, period)};
    g_hash_table_insert(reading->undated, GUINT_TO_POINTER(input->sales->len + 1),
                        g_memdup2(&kept, sizeof kept));
    return true;
}

static bool read_switch(struct reading *reading, const struct sheet_row *row, bool *on) {
    struct cell cell = cell_at(reading, row, ROLE_SALE_SWITCH);
    *on = !columns_have(&reading->columns, ROLE_SALE_SWITCH);
    if (*on || cell_parse_switch(cell, on) ||
        (cell_is_blank(cell) && reading->options->headings[ROLE_SALE_SWITCH]))
        return true;
    return check_cell(reading, row, ROLE_SALE_SWITCH, "sale's switch",
                      "is neither yes nor no; with --sale-switch-column NAME an empty cell is no, and with "
                      "--ignore-column NAME every sale applies");
}

/* An export writes an apostrophe before a name such as NULL or -A1. */
static bool read_sale_name(struct reading *reading, const struct sheet_row *row, struct input_sale *sale) {
    struct cell cell = cell_trim(cell_at(reading, row, ROLE_SALE_NAME));
    if (cell_is_blank(cell))
        return true;
    if (*cell.text == '\'')
        cell = (struct cell){cell.text + 1, cell.length - 1};
    g_autofree char *name = g_strndup(cell.text, cell.length);
    if (strlen(name) != cell.length || !text_is_name(name, SALE_NAME_MAX))
        return check_cell(reading, row, ROLE_SALE_NAME, "sale's name",
                          "must be up to 64 letters, digits, dots, dashes or underscores");
    if (g_strcmp0(name, reading->sale_name) != 0)
        reading->sale_name = keep_text(reading->input, name);
    sale->name = reading->sale_name;
    return true;
}

static bool read_sale(struct reading *reading, const struct sheet_row *row, enum role role,
                      struct input_row *parsed) {
    struct input_sale sale = {.starts_at = reading->options->starts_at,
                              .ends_at = SALE_NO_END,
                              .name = reading->options->sale_name};
    if (!read_amount(reading, row, role, parsed, &sale.price, &parsed->sale_ambiguous))
        return false;
    bool on = sale.price > 0 || (role == ROLE_SALE_PRICE && reading->options->zero_sale != ZERO_SALE_NONE);
    if (on && !read_switch(reading, row, &on))
        return false;
    if (!on)
        return true;
    if (sale.price == 0 && !reading->own_sales && reading->options->zero_sale == ZERO_SALE_UNKNOWN)
        return check_cell(reading, row, role, "sale price",
                          "would give the product away; give --zero-sale none if it means no sale, or "
                          "--zero-sale free");
    if (!read_sale_name(reading, row, &sale) || !read_bounds(reading, row, &sale))
        return false;
    g_array_append_val(reading->input->sales, sale);
    parsed->sale = reading->input->sales->len;
    return true;
}

/* A heading such as "Valid from" is taken for the sale's. On a row with no sale it can only be the price's.
 */
static bool check_starts_now(struct reading *reading, const struct sheet_row *row) {
    const char *text = cell_trim(cell_at(reading, row, ROLE_SALE_START)).text;
    enum date_order order = reading->calendar.order;
    if (reading->columns.fits[ROLE_SALE_START] != FIT_POSSIBLE ||
        MAX(datetime_local(text, order ? order : DATE_DAY_FIRST),
            datetime_local(text, order ? order : DATE_MONTH_FIRST)) <= reading->now)
        return true;
    return check_cell(
        reading, row, ROLE_SALE_START, "start",
        "is in the future on a row with no sale; name the column with --starts-at-column if regular "
        "prices start then, or with --sale-start-column if it is only about sales");
}

/* Sets `*undated` if the day and the month are not yet settled. */
static bool read_start(struct reading *reading, const struct sheet_row *row, enum role role,
                       struct input_row *parsed, const char **undated) {
    if (!parsed->has_regular || !columns_have(&reading->columns, role))
        return true;
    g_autofree char *text = bound_text(reading, row, role);
    const char *fault = text ? start_parse(reading, text, &parsed->starts_at) : NULL;
    if (fault != datetime_order_unknown)
        return start_check(reading->input, parsed, text, fault);
    *undated = keep_text(reading->input, text);
    return true;
}

static bool read_scheduled(struct reading *reading, const struct sheet_row *row, struct line *line) {
    struct input_row *later = &line->scheduled;
    *later = (struct input_row){.id = line->row.id,
                                .line = row->line,
                                .starts_at = SALE_NO_START,
                                .currency_hint = line->row.currency_hint,
                                .has_regular = true};
    if (cell_is_blank(cell_at(reading, row, ROLE_SCHEDULED_START)))
        return check_cell(reading, row, ROLE_SCHEDULED_PRICE, "scheduled price",
                          "needs its start, in a column scheduled_starts_at");
    return read_amount(reading, row, ROLE_SCHEDULED_PRICE, later, &later->regular,
                       &later->regular_ambiguous) &&
           read_start(reading, row, ROLE_SCHEDULED_START, later, &line->undated_scheduled);
}

static bool is_selected(const struct reading *reading, const struct sheet_row *row) {
    for (size_t i = 0; i < reading->conditions->len; i++) {
        struct condition condition = g_array_index(reading->conditions, struct condition, i);
        if (!cell_is(sheet_cell(row, condition.column), condition.value))
            return false;
    }
    return true;
}

static bool read_version(struct reading *reading, const struct sheet_row *row, struct input_row *parsed) {
    const char *text = sheet_cell(row, reading->version_column).text;
    parsed->has_version = *text != '\0';
    if (!*text || g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &parsed->version, NULL))
        return true;
    input_fault(reading->input, row->line, "the version \"%.*s\" is not a whole number", LONGEST_QUOTE, text);
    return false;
}

/* A bad row stays in the input until the sort has brought it to the other rows of its product. */
static void leave_out(struct reading *reading, struct cell id_cell, unsigned line, bool bad) {
    struct input *input = reading->input;
    struct cell id;
    if (!bad && !input->left_out)
        return;
    if (cell_parse_id(id_cell, &id)) {
        input->lost_ids |= bad;
        return;
    }
    char *text = g_string_chunk_insert_len(input->ids, id.text, (gssize)id.length);
    if (bad)
        g_array_append_vals(input->rows, &(struct input_row){.id = text, .line = line, .bad = true}, 1);
    if (input->left_out)
        g_hash_table_add(input->left_out, text);
}

/* The id may have moved with the cells that were added or lost, so both places count. */
static void leave_out_damaged(struct reading *reading, const struct sheet_row *row) {
    size_t column = reading->columns.of[ROLE_ID];
    leave_out(reading, sheet_cell(row, column), row->line, true);
    if (column > 0)
        leave_out(reading, sheet_cell(row, column + row->count - reading->columns.count), row->line, true);
    reading->input->lost_ids |= column > 0 || row->count == 1 || row->unterminated;
}

static void skip_row(struct input *input, const struct sheet_row *row, uint64_t *count, const char *lacking) {
    if (++*count <= SKIPS_NAMED)
        report_add(input->report, FINDING_NOTE, row->line, "skipped for having no %s", lacking);
    else if (*count == SKIPS_NAMED + 1)
        report_note(input->report, "Further rows with no %s are only counted.", lacking);
}

/* False if the row is bad. */
static bool read_prices(struct reading *reading, const struct sheet_row *row, enum role sale_role,
                        struct line *line) {
    struct input_row *parsed = &line->row;
    struct cell list = cell_at(reading, row, ROLE_LIST);
    if (list.length > 0 && !cell_is(list, reading->options->list.name))
        return check_cell(reading, row, ROLE_LIST, "list",
                          "is not the one being imported; see --list and --where");
    return read_id(reading, row, parsed) &&
           (!parsed->has_regular ||
            read_amount(reading, row, ROLE_PRICE, parsed, &parsed->regular, &parsed->regular_ambiguous)) &&
           (cell_is_blank(cell_at(reading, row, sale_role)) || read_sale(reading, row, sale_role, parsed)) &&
           (parsed->sale || check_starts_now(reading, row)) && read_currency(reading, row, parsed) &&
           read_version(reading, row, parsed) &&
           read_start(reading, row, ROLE_PRICE_START, parsed, &line->undated) &&
           (!line->has_scheduled || read_scheduled(reading, row, line));
}

static void add_to_plan(struct reading *reading, const struct input_row *parsed, const char *undated) {
    if (undated)
        g_hash_table_insert(reading->undated_starts, GUINT_TO_POINTER(reading->input->rows->len),
                            (char *)undated);
    g_array_append_vals(reading->input->rows, parsed, 1);
}

static void add_row(struct reading *reading, const struct sheet_row *row, const struct line *line) {
    const struct input_row *parsed = &line->row;
    add_to_plan(reading, parsed, line->undated);
    if (line->has_scheduled)
        add_to_plan(reading, &line->scheduled, line->undated_scheduled);
    const struct input_sale *sale = input_sale(reading->input, parsed);
    bool may_start_later =
        line->undated && MAX(datetime_local(line->undated, DATE_DAY_FIRST),
                             datetime_local(line->undated, DATE_MONTH_FIRST)) > reading->now;
    bool is_former = columns_have(&reading->columns, ROLE_FORMER_PRICE);
    unread_add_row(
        reading->unread, row,
        &(struct row_prices){.regular = parsed->regular,
                             .sale = sale ? sale->price : 0,
                             .has_sale = sale && (!is_former || sale->price > parsed->regular),
                             .starts_later = parsed->has_regular &&
                                             (may_start_later || parsed->starts_at > reading->input->now),
                             .currency = parsed->currency_hint.currency});
}

static uint64_t count_skipped(const struct input *input) {
    return input->filtered + input->without_price + input->without_id;
}

static void read_row(struct reading *reading, const struct sheet_row *row) {
    struct input *input = reading->input;
    enum role sale_role =
        columns_have(&reading->columns, ROLE_SALE_PRICE) ? ROLE_SALE_PRICE : ROLE_FORMER_PRICE;
    struct line line = {.row = {.line = row->line,
                                .starts_at = reading->options->starts_at,
                                .has_regular = !cell_is_blank(cell_at(reading, row, ROLE_PRICE)),
                                .padded = row->count > reading->columns.count},
                        .has_scheduled = !cell_is_blank(cell_at(reading, row, ROLE_SCHEDULED_PRICE))};
    struct cell id = cell_at(reading, row, ROLE_ID);
    const char *damage = shape_add_row(&reading->shape, row);
    uint64_t skipped = count_skipped(input);
    if (damage) {
        input_fault(input, row->line, "%s", damage);
        input->bad++;
        leave_out_damaged(reading, row);
    } else if (!is_selected(reading, row)) {
        input->filtered++;
        leave_out(reading, id, row->line, false);
    } else if (!line.row.has_regular && !line.has_scheduled &&
               cell_is_blank(cell_at(reading, row, ROLE_SALE_PRICE))) {
        skip_row(input, row, &input->without_price, "price");
        leave_out(reading, id, row->line, false);
    } else if (cell_trim(id).length == 0) {
        skip_row(input, row, &input->without_id, "id");
        input->lost_ids = true;
    } else if (read_prices(reading, row, sale_role, &line)) {
        add_row(reading, row, &line);
    } else {
        input->bad++;
        leave_out(reading, id, row->line, true);
    }
    if (line.row.padded && count_skipped(input) > skipped)
        g_array_append_val(reading->padded_skips, line.row.line);
}

static bool has_heading(const struct columns *columns, enum role role, const char *heading) {
    return columns_have(columns, role) &&
           cell_is(cell_of(columns->headings[columns->of[role]].text), heading);
}

/* Decides what the file says about sales and scheduled prices. False after reporting an option that it has
 * no use for. */
static bool read_plan_columns(struct reading *reading) {
    const struct import_options *options = reading->options;
    const struct columns *columns = &reading->columns;
    struct input *input = reading->input;
    input->sets_sales = columns_have(columns, ROLE_SALE_PRICE) || columns_have(columns, ROLE_FORMER_PRICE);
    input->has_all_sales = reading->own_ids && columns_have(columns, ROLE_SALE_NAME) && !options->sale_name;
    input->has_all_scheduled = columns_have(columns, ROLE_SCHEDULED_PRICE) && !options->starts_at_text;
    if (!input->sets_sales && (options->sale_name || options->headings[ROLE_SALE_NAME]))
        report_error(input->report,
                     "there are no sales to name; give their column with --sale-price-column NAME");
    else if (options->starts_at_text && columns_have(columns, ROLE_PRICE_START))
        report_error(input->report,
                     "both --starts-at and the column \"%s\" say when prices start; leave out the flag, or "
                     "the column with --ignore-column",
                     columns->headings[columns->of[ROLE_PRICE_START]].text);
    else
        return true;
    return false;
}

static bool read_header(struct reading *reading, const struct sheet_row *header) {
    struct columns *columns = &reading->columns;
    if (!columns_choose(reading->options, header, columns, reading->input->report))
        return false;
    reading->unread = unread_new(columns, reading->options);
    shape_init(&reading->shape, columns, header, !reading->options->no_header);
    reading->calendar.end_includes_day = columns->shop->end_includes_day;
    reading->own_sales = has_heading(columns, ROLE_SALE_START, "sale_starts_at");
    reading->own_ids =
        has_heading(columns, ROLE_ID, "product_id") && has_heading(columns, ROLE_PRICE, "regular_price");
    size_t version = reading->own_ids ? columns_find(columns, "version") : NO_COLUMN;
    reading->version_column = version == NO_COLUMN || columns->ignored[version] ? NO_COLUMN : version;
    unread_exempt(reading->unread, version);
    if (reading->version_column != NO_COLUMN)
        report_note(reading->input->report, "Reading \"%s\" as the version that each price must still have.",
                    columns->headings[version].text);

    for (char **text = reading->options->conditions; text && *text; text++) {
        const char *equals = strchrnul(*text, '=');
        g_autofree char *name = g_strndup(*text, (size_t)(equals - *text));
        struct condition condition = {columns_find(columns, name), equals + 1};
        if (!*equals || condition.column == NO_COLUMN) {
            report_error(reading->input->report,
                         "--where \"%s\" must be COLUMN=VALUE, with a column of the file", *text);
            return false;
        }
        g_array_append_val(reading->conditions, condition);
        unread_exempt(reading->unread, condition.column);
    }
    return read_plan_columns(reading);
}

static unsigned score_row(void *context, const struct sheet_row *row) {
    const struct reading *reading = context;
    return columns_score(reading->options, row);
}

/* `example` is the first row below the headings, or NULL. */
static void report_columns(struct reading *reading, const struct sheet_row *example) {
    struct import_report *report = reading->input->report;
    const struct columns *columns = &reading->columns;
    for (size_t i = 0; report->add_column && i < columns->count; i++) {
        g_autofree char *text = example ? g_strndup(sheet_cell(example, i).text, LONGEST_QUOTE) : NULL;
        report->add_column(report, columns->headings[i].text, text,
                           i == reading->version_column ? "other" : columns_option(columns, i));
    }
    reading->columns_reported = true;
}

static bool take_row(void *context, const struct sheet_row *row) {
    struct reading *reading = context;
    bool is_first = !reading->unread && !reading->bad_header;
    bool is_header = is_first && !reading->options->no_header;
    if (is_first)
        reading->bad_header = !read_header(reading, row);
    if (!is_header && !reading->columns_reported)
        report_columns(reading, row);
    if (reading->bad_header)
        return is_header; /* one more row, for the examples */
    if (shape_hides_rows(&reading->shape, row)) {
        report_add(
            reading->input->report, FINDING_ERROR, row->line,
            "a cell opens a quote that may take in the rows after it; remove the quote, or put the cell "
            "in quotes and write it twice");
        return false;
    }
    if (is_header)
        return true;
    if (++reading->row_count > reading->options->most_rows) {
        report_error(reading->input->report,
                     "the file has more than %" PRIu64 " rows; split it, or use `priced import`",
                     reading->options->most_rows);
        return false;
    }
    read_row(reading, row);
    return true;
}

bool rows_read(struct input *input, const struct import_options *options, FILE *file, const char *name) {
    g_autoptr(GArray) conditions = g_array_new(FALSE, FALSE, sizeof(struct condition));
    g_autoptr(GArray) padded_skips = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) undated = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) undated_starts = g_hash_table_new(NULL, NULL);
    struct reading reading = {.input = input,
                              .options = options,
                              .conditions = conditions,
                              .padded_skips = padded_skips,
                              .undated = undated,
                              .undated_starts = undated_starts,
                              .version_column = NO_COLUMN,
                              .calendar = options->calendar,
                              .now = datetime_local_now(&options->calendar)};
    bool usable = sheet_read(&(struct sheet_reader){file, name, options->encoding, input->report,
                                                    options->no_header, score_row, take_row, &reading}) &&
                  !reading.bad_header && settle_file(&reading, name);
    if (!reading.columns_reported)
        report_columns(&reading, NULL);
    g_clear_pointer(&reading.unread, unread_free);
    columns_clear(&reading.columns);
    return usable;
}
