#include "import/settle.h"

const char *bounds_parse(const struct bounds *bounds, const struct calendar *calendar, struct sale *sale,
                         const char **text) {
    const char *fault = NULL;
    if (bounds->start)
        fault = datetime_parse(*text = bounds->start, calendar, false, &sale->starts_at);
    if (!fault && bounds->end)
        fault = datetime_parse(*text = bounds->end, calendar, true, &sale->ends_at);
    if (!fault && bounds->period)
        fault = datetime_parse_period(*text = bounds->period, calendar, sale);
    return fault;
}

bool bounds_check(struct plan *plan, unsigned line, const struct sale *sale, const char *text,
                  const char *fault) {
    if (fault)
        plan_fault(plan, line, "the sale date \"%.*s\" %s", LONGEST_QUOTE, text, fault);
    else if (sale->starts_at >= sale->ends_at)
        plan_fault(plan, line, "the sale must end after it starts");
    return !fault && sale->starts_at < sale->ends_at;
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

static bool settle_bounds(struct reading *reading, const struct plan_row *row, struct sale *sale) {
    const struct bounds *bounds = g_hash_table_lookup(reading->undated, GUINT_TO_POINTER(row->sale));
    if (!bounds)
        return true;
    const char *text = NULL;
    const char *fault = bounds_parse(bounds, &reading->calendar, sale, &text);
    return bounds_check(reading->plan, row->line, sale, text, fault);
}

static bool settle_padding(struct reading *reading, unsigned line) {
    const char *damage = shape_padding_fault(&reading->shape);
    if (damage)
        plan_fault(reading->plan, line, "%s", damage);
    reading->plan->lost_ids |= damage != NULL;
    return !damage;
}

/* With a column of struck-through prices, the higher amount becomes the regular price and the one charged
 * becomes a sale. */
static void settle_row(struct reading *reading, struct plan_row *row) {
    struct sale *sale = plan_sale(reading->plan, row);
    if ((row->padded && !settle_padding(reading, row->line)) ||
        !settle_amount(reading, row, &row->regular, row->regular_ambiguous) ||
        (sale && (!settle_amount(reading, row, &sale->price, row->sale_ambiguous) ||
                  !settle_bounds(reading, row, sale)))) {
        row->bad = true;
        reading->plan->bad++;
    } else if (sale && columns_have(&reading->columns, ROLE_FORMER_PRICE)) {
        money charged = row->regular;
        row->sale = sale->price > charged ? row->sale : 0;
        row->regular = MAX(sale->price, charged);
        sale->price = charged;
    }
}

bool settle_file(struct reading *reading, const char *name) {
    struct plan *plan = reading->plan;
    if (!reading->unread) {
        report_error(plan->report, "%s is empty", name);
        return false;
    }
    if (plan->rows->len == 0 && plan->without_id > 0) {
        report_error(plan->report,
                     "no row with a price has an id in \"%s\"; name another column with --id-column",
                     reading->columns.headings[reading->columns.of[ROLE_ID]].text);
        return false;
    }
    if (reading->saw_order[DATE_DAY_FIRST] != reading->saw_order[DATE_MONTH_FIRST])
        reading->calendar.order = reading->saw_order[DATE_DAY_FIRST] ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    for (size_t i = 0; i < reading->padded_skips->len; i++)
        plan->bad += !settle_padding(reading, g_array_index(reading->padded_skips, uint32_t, i));
    const struct plan_row *first = NULL;
    for (size_t i = 0; i < plan->rows->len; i++) {
        struct plan_row *row = &g_array_index(plan->rows, struct plan_row, i);
        if (row->bad)
            continue;
        first = first ? first : row;
        settle_row(reading, row);
    }
    if (first && !reading->has_plain_id)
        report_fault(plan->report, first->line,
                     "every id, like \"%s\", was saved as a decimal number; export the column as text or, if "
                     "the ids are right, put ' before this one",
                     first->id);
    return unread_judge(reading->unread, plan->report);
}
