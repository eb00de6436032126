#include "import/settle.h"

#include "import/choices.h"

const char *bounds_parse(const struct bounds *bounds, const struct calendar *calendar,
                         struct input_sale *sale, const char **text) {
    const char *fault = NULL;
    if (bounds->start)
        fault = datetime_parse(*text = bounds->start, calendar, false, &sale->starts_at);
    if (!fault && bounds->end)
        fault = datetime_parse(*text = bounds->end, calendar, true, &sale->ends_at);
    if (!fault && bounds->period)
        fault = datetime_parse_period(*text = bounds->period, calendar, &sale->starts_at, &sale->ends_at);
    return fault;
}

bool bounds_check(struct input *input, unsigned line, const struct input_sale *sale, const char *text,
                  const char *fault) {
    choices_offer_advice(input->report, fault, NULL);
    if (fault)
        input_fault(input, line, "the sale date \"%.*s\" %s", LONGEST_QUOTE, text, fault);
    else if (sale->starts_at >= sale->ends_at)
        input_fault(input, line, "the sale must end after it starts");
    return !fault && sale->starts_at < sale->ends_at;
}

const char *start_parse(const struct reading *reading, const char *text, int64_t *starts_at) {
    enum { BEHIND_UTC_AT_MOST_MS = 12 * 3600 * 1000, FIRST_REAL_DATE = 19710101 };
    int64_t local = datetime_local(text, DATE_ORDER_UNKNOWN);
    if (local && local / DATETIME_DAY < FIRST_REAL_DATE) /* how databases write "always" */
        return NULL;
    const char *fault = datetime_parse(text, &reading->calendar, false, starts_at);
    if (fault != datetime_zone_unknown)
        return fault;
    /* A start that has passed in every zone needs none. */
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    bool has_passed =
        !datetime_parse(text, &(struct calendar){utc, reading->calendar.order, false}, false, starts_at) &&
        *starts_at + BEHIND_UTC_AT_MOST_MS <= reading->input->now;
    return has_passed ? NULL : fault;
}

bool start_check(struct input *input, const struct input_row *row, const char *text, const char *fault) {
    choices_offer_advice(input->report, fault, NULL);
    if (fault)
        input_fault(input, row->line, "the start \"%.*s\" %s", LONGEST_QUOTE, text, fault);
    return !fault;
}

/* Nor does a start need an order of day and month if it has passed in both. */
static bool has_passed_in_either_order(const struct reading *reading, const char *text) {
    int64_t later = MAX(datetime_local(text, DATE_DAY_FIRST), datetime_local(text, DATE_MONTH_FIRST));
    return later && later / DATETIME_DAY < reading->now / DATETIME_DAY - 1;
}

static bool settle_start(struct reading *reading, struct input_row *row) {
    struct input *input = reading->input;
    size_t place = (size_t)(row - &g_array_index(input->rows, struct input_row, 0));
    const char *text = g_hash_table_size(reading->undated_starts)
                           ? g_hash_table_lookup(reading->undated_starts, GSIZE_TO_POINTER(place))
                           : NULL;
    const char *fault = text ? start_parse(reading, text, &row->starts_at) : NULL;
    if (fault != datetime_order_unknown || !has_passed_in_either_order(reading, text))
        return start_check(input, row, text, fault);
    input->unordered_starts = true;
    return true;
}

/* The option decides, then the file's other amounts, then the currency. 0 if none of them does. */
static char decimal_mark(const struct reading *reading, const struct input_row *row, money value,
                         char ambiguous) {
    if (reading->options->decimal_mark)
        return reading->options->decimal_mark;
    if (reading->saw_point != reading->saw_comma)
        return reading->saw_point ? '.' : ',';
    if (reading->saw_point || !ambiguous)
        return 0;
    return amount_likely_mark(value, ambiguous,
                              row->currency_hint.currency ? row->currency_hint.currency
                                                          : reading->options->list.currency);
}

static bool settle_amount(struct reading *reading, const struct input_row *row, money *value,
                          char ambiguous) {
    const struct currency *currency = row->currency_hint.currency;
    char mark = decimal_mark(reading, row, *value, ambiguous);
    if (ambiguous && (mark == ambiguous || !mark))
        *value /= 1000;
    bool undecided = ambiguous && !mark;
    if (!undecided && (!currency || money_fits(*value, currency)))
        return true;

    g_autoptr(GString) text = g_string_new(NULL);
    money_append(text, *value, ambiguous ? 3 : MONEY_DECIMALS);
    choices_offer_advice(reading->input->report, undecided ? "--decimal-mark" : NULL, NULL);
    if (undecided)
        input_fault(reading->input, row->line,
                    "the file does not settle whether the '%c' in \"%s\" marks thousands or decimals; give "
                    "--decimal-mark point or --decimal-mark comma",
                    ambiguous, g_strdelimit(text->str, ".", ambiguous));
    else
        input_fault(reading->input, row->line,
                    "%s has more decimals than the %u of %s; prices are never rounded", text->str,
                    currency->decimals, currency->code);
    return false;
}

static bool settle_bounds(struct reading *reading, const struct input_row *row, struct input_sale *sale) {
    const struct bounds *bounds = g_hash_table_lookup(reading->undated, GUINT_TO_POINTER(row->sale));
    if (!bounds)
        return true;
    const char *text = NULL;
    const char *fault = bounds_parse(bounds, &reading->calendar, sale, &text);
    return bounds_check(reading->input, row->line, sale, text, fault);
}

static bool settle_padding(struct reading *reading, unsigned line) {
    const char *damage = shape_padding_fault(&reading->shape);
    if (damage)
        input_fault(reading->input, line, "%s", damage);
    reading->input->lost_ids |= damage != NULL;
    return !damage;
}

/* With a column of struck-through prices, the higher amount becomes the regular price and the one charged
 * becomes a sale. */
static bool settle_row(struct reading *reading, struct input_row *row) {
    struct input_sale *sale = input_sale(reading->input, row);
    if ((row->padded && !settle_padding(reading, row->line)) ||
        !settle_amount(reading, row, &row->regular, row->regular_ambiguous) || !settle_start(reading, row) ||
        (sale && (!settle_amount(reading, row, &sale->price, row->sale_ambiguous) ||
                  !settle_bounds(reading, row, sale))))
        return false;
    if (sale && columns_have(&reading->columns, ROLE_FORMER_PRICE)) {
        money charged = row->regular;
        row->sale = sale->price > charged ? row->sale : 0;
        row->regular = MAX(sale->price, charged);
        sale->price = charged;
    }
    if (!sale || !row->sale || sale->starts_at != SALE_NO_START || row->starts_at <= reading->input->now)
        return true;
    input_fault(
        reading->input, row->line,
        "the price starts later, but its sale would start now; give the sale a start, or --ignore-sales");
    return false;
}

/* A file's unnamed sales take the place of the present ones at once, which --starts-at says not to do. */
static bool check_later_sales(const struct reading *reading, const struct input_row *with_sale) {
    if (!with_sale || !reading->options->starts_at_text || reading->options->sale_name)
        return true;
    report_add(reading->input->report, FINDING_ERROR, with_sale->line,
               "the file has sales, which would change the present ones now. With --starts-at, give "
               "--sale-name NAME to add them from then on, or --ignore-sales");
    return false;
}

bool settle_file(struct reading *reading, const char *name) {
    struct input *input = reading->input;
    if (!reading->unread) {
        report_error(input->report, "%s is empty", name);
        return false;
    }
    if (input->rows->len == 0 && input->without_id > 0) {
        report_error(input->report,
                     "no row with a price has an id in \"%s\"; name another column with --id-column",
                     reading->columns.headings[reading->columns.of[ROLE_ID]].text);
        return false;
    }
    if (reading->saw_order[DATE_DAY_FIRST] != reading->saw_order[DATE_MONTH_FIRST])
        reading->calendar.order = reading->saw_order[DATE_DAY_FIRST] ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    for (size_t i = 0; i < reading->padded_skips->len; i++)
        input->bad += !settle_padding(reading, g_array_index(reading->padded_skips, uint32_t, i));
    const struct input_row *first = NULL;
    const struct input_row *with_sale = NULL;
    for (size_t i = 0; i < input->rows->len; i++) {
        struct input_row *row = &g_array_index(input->rows, struct input_row, i);
        if (row->bad)
            continue;
        first = first ? first : row;
        row->bad = !settle_row(reading, row);
        input->bad += row->bad;
        with_sale = with_sale || !row->sale ? with_sale : row;
    }
    if (first && !reading->has_plain_id)
        report_fault(input->report, first->line,
                     "every id, like \"%s\", was saved as a decimal number; export the column as text or, if "
                     "the ids are right, put ' before this one",
                     first->id);
    return unread_judge(reading->unread, input->report) && check_later_sales(reading, with_sale);
}
