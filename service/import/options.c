#include "import/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "import/cell.h"
#include "price/author.h"
#include "price/guard.h"

static bool is_either(const char *text, const char *word, const char *other) {
    return cell_is(cell_of(text), word) || cell_is(cell_of(text), other);
}

static bool parse_currency(struct import_options *options, const char *text) {
    options->currency = currency_find(text, strlen(text));
    options->currency_source = "--currency";
    return options->currency != NULL;
}

static bool parse_decimal_mark(struct import_options *options, const char *text) {
    options->decimal_mark = is_either(text, "point", ".") ? '.' : ',';
    return options->decimal_mark == '.' || is_either(text, "comma", ",");
}

static bool parse_date_order(struct import_options *options, const char *text) {
    options->calendar.order = is_either(text, "dmy", "day") ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return options->calendar.order == DATE_DAY_FIRST || is_either(text, "mdy", "month");
}

static bool parse_zero_sale(struct import_options *options, const char *text) {
    options->zero_sale = cell_is(cell_of(text), "none") ? ZERO_SALE_NONE : ZERO_SALE_FREE;
    return is_either(text, "none", "free");
}

static bool parse_batch(G_GNUC_UNUSED struct import_options *options, const char *text) {
    return batch_name_is_valid(text);
}

static bool parse_reason(G_GNUC_UNUSED struct import_options *options, const char *text) {
    return reason_is_valid(text);
}

static bool parse_max_move(struct import_options *options, const char *text) {
    return guard_parse_factor(text, &options->max_move);
}

static bool parse_sale_name(G_GNUC_UNUSED struct import_options *options, const char *text) {
    return text_is_name(text, SALE_NAME_MAX);
}

#define FIELD(kind, field) .type = G_OPTION_ARG_##kind, .offset = offsetof(struct import_options, field)
#define TEXT(field, shown_as) FIELD(FILENAME, field), .placeholder = (shown_as)

const struct import_option import_option_table[] = {
    {"dry-run", FIELD(NONE, dry_run), .help = "Write nothing; show what would change, largest moves first"},
    {"show", FIELD(INT, shown), "N", .help = "How many changes a dry run lists [50]"},
    {"currency", TEXT(currency_code, "CODE"), "The currency of every row", parse_currency,
     "an ISO 4217 code such as EUR"},
    {"id-column", TEXT(headings[ROLE_ID], "NAME"), "The column of product ids"},
    {"price-column", TEXT(headings[ROLE_PRICE], "NAME"), "The column of regular prices"},
    {"currency-column", TEXT(headings[ROLE_CURRENCY], "NAME"), "The column of currencies"},
    {"sale-price-column", TEXT(headings[ROLE_SALE_PRICE], "NAME"), "The column of sale prices"},
    {"sale-start-column", TEXT(headings[ROLE_SALE_START], "NAME"), "The column of sale starts"},
    {"sale-end-column", TEXT(headings[ROLE_SALE_END], "NAME"), "The column of sale ends"},
    {"sale-period-column", TEXT(headings[ROLE_SALE_PERIOD], "NAME"), "The column of sales' START/END"},
    {"sale-switch-column", TEXT(headings[ROLE_SALE_SWITCH], "NAME"), "The column that turns sales on or off"},
    {"compare-at-column", TEXT(headings[ROLE_FORMER_PRICE], "NAME"), "The column of struck-through prices"},
    {"ignore-column", FIELD(FILENAME_ARRAY, ignored_columns), "NAME",
     .help = "Neither read nor judge this column; may be repeated"},
    {"no-header", FIELD(NONE, no_header), .help = "The file has no headings; columns go by number, from 1"},
    {"zero-sale", TEXT(zero_sale_name, "none|free"), "Whether a sale price of 0 is no sale, or is meant",
     parse_zero_sale, "none or free"},
    {"ignore-sales", FIELD(NONE, ignore_sales), .help = "Read no sale columns; products keep their sales"},
    {"where", FIELD(FILENAME_ARRAY, conditions), "COLUMN=VALUE", "Take only these rows; may be repeated"},
    {"decimal-mark", TEXT(decimal_mark_name, "point|comma"), "Settles numbers such as 1,299",
     parse_decimal_mark, "point or comma"},
    {"timezone", TEXT(zone_name, "ZONE"), "The zone of dates without an offset"},
    {"date-order", TEXT(date_order_name, "dmy|mdy"), "Settles dates such as 01/02/2027", parse_date_order,
     "dmy or mdy"},
    {"encoding", TEXT(encoding, "NAME"), "The file's encoding, as iconv names it [UTF-8]"},
    {"batch", TEXT(batch, "NAME"), "Name the batch, or add to one", parse_batch,
     "up to 64 letters, digits, dots, dashes or underscores, not starting with undo-"},
    {"reason", TEXT(reason, "TEXT"), "Why; kept with each change in the history", parse_reason,
     "up to 200 bytes of UTF-8, without control characters"},
    {"max-move", TEXT(max_move_text, "N"), "Stop if a price would move more than N times, up or down [5]",
     parse_max_move, "a number above 1, such as 1.5 or 10"},
    {"force", FIELD(NONE, force), .help = "Go on although a guard would stop the import"},
    {"update-only", FIELD(NONE, update_only), .help = "Skip products that have no price yet"},
    {"delete-missing", FIELD(NONE, delete_missing),
     .help = "Delete the prices of products that the file lacks"},
    {"skip-bad-rows", FIELD(NONE, skip_bad_rows),
     .help = "Import the rest of a file that has faults or conflicts"},
    {"starts-at", TEXT(starts_at_text, "TIME"), "Schedule the file's prices for this time"},
    {"sale-name", TEXT(sale_name, "NAME"), "Add the file's sales under this name, and keep all others",
     parse_sale_name, "up to 64 letters, digits, dots, dashes or underscores"},
    {"starts-at-column", TEXT(headings[ROLE_PRICE_START], "NAME"),
     "The column of dates from which prices apply"},
    {"sale-name-column", TEXT(headings[ROLE_SALE_NAME], "NAME"), "The column of sales' names"},
    {0}};

const struct import_option *import_option_find(const char *name) {
    for (const struct import_option *option = import_option_table; option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

/* A time that has passed is refused, since a slip in the year would change every price at once. */
static bool parse_starts_at(struct import_options *options, struct import_report *report) {
    const char *fault =
        datetime_parse(options->starts_at_text, &options->calendar, false, &options->starts_at);
    if (!fault && options->starts_at <= clock_wall_ms())
        fault = "has passed; leave the flag out to change the prices now";
    if (!fault && options->delete_missing)
        fault = "cannot go with --delete-missing, which deletes at once";
    if (fault)
        report_error(report, "--starts-at \"%.60s\" %s", options->starts_at_text, fault);
    return !fault;
}

bool import_options_parse(struct import_options *options, struct import_report *report) {
    for (const struct import_option *option = import_option_table; option->name; option++) {
        const char *text = option->parse ? G_STRUCT_MEMBER(char *, options, option->offset) : NULL;
        if (text && !option->parse(options, text)) {
            report_error(report, "--%s takes %s", option->name, option->expected);
            return false;
        }
    }
    g_autofree char *fault = datetime_find_zone(options->zone_name, &options->calendar.zone);
    if (fault)
        report_error(report, "%s", fault);
    return !fault && (!options->starts_at_text || parse_starts_at(options, report));
}

void import_options_clear(struct import_options *options) {
    g_clear_pointer(&options->calendar.zone, g_time_zone_unref);
}

/* Every row of a named list must be in the list's currency. The currency of `default` applies only to new
 * products that name none. */
bool import_options_set_list(struct import_options *options, const struct price_list *list,
                             struct import_report *report) {
    options->list = *list;
    if (price_list_is_default(list))
        return true;
    if (options->currency && options->currency != list->currency) {
        report_error(report, "--currency says %s, but the list %s is in %s", options->currency->code,
                     list->name, list->currency->code);
        return false;
    }
    options->currency = list->currency;
    options->currency_source = "the list";
    return true;
}
