#include "import/columns.h"

#include "import/choices.h"

static const struct {
    const char *label, *flag;
} roles[ROLE_COUNT] = {
    [ROLE_ID] = {"id", "--id-column"},
    [ROLE_PRICE] = {"price", "--price-column"},
    [ROLE_CURRENCY] = {"currency", "--currency-column"},
    [ROLE_SALE_PRICE] = {"sale price", "--sale-price-column"},
    [ROLE_FORMER_PRICE] = {"price before the sale", "--compare-at-column"},
    [ROLE_SALE_START] = {"sale start", "--sale-start-column"},
    [ROLE_SALE_END] = {"sale end", "--sale-end-column"},
    [ROLE_SALE_PERIOD] = {"sale period", "--sale-period-column"},
    [ROLE_SALE_SWITCH] = {"sale's on/off switch", "--sale-switch-column"},
    [ROLE_SALE_NAME] = {"sale's name", "--sale-name-column"},
    [ROLE_PRICE_START] = {"price's start", "--starts-at-column"},
    [ROLE_SCHEDULED_PRICE] = {"scheduled price", NULL},
    [ROLE_SCHEDULED_START] = {"scheduled price's start", NULL},
    [ROLE_LIST] = {"list", NULL},
};

enum { HEADINGS_SHOWN = 80 };

static const char *key_for(const struct heading *heading, enum role role) {
    return role_holds_amounts(role) ? heading->key_without_currency : heading->key;
}

enum fit columns_fit(const struct heading *heading, enum role role) {
    const char *key = key_for(heading, role);
    if (strstr(role_headings[role].usual, key))
        return FIT_USUAL;
    if (strstr(role_headings[role].possible, key))
        return FIT_POSSIBLE;
    return strstr(role_headings[role].last_resort, key) ? FIT_LAST_RESORT : FIT_NONE;
}

static enum fit fit_of_name(const struct heading *heading, const char *text) {
    struct heading name;
    heading_init(&name, cell_of(text));
    enum fit fit = heading_is(heading, &name) ? FIT_NAMED : FIT_NONE;
    heading_clear(&name);
    return strcmp(heading->text, text) == 0 ? FIT_EXACT : fit;
}

static enum fit fit_of(const struct import_options *options, const struct shop *shop,
                       const struct heading *heading, enum role role) {
    if (options->headings[role])
        return fit_of_name(heading, options->headings[role]);
    const char *preferred = role == ROLE_ID ? shop->id : NULL;
    if (role == ROLE_PRICE)
        preferred = shop->price;
    if (preferred && strstr(preferred, key_for(heading, role)))
        return FIT_SHOP;
    return role == ROLE_PRICE && heading_mentions(heading, shop->unrelated) && !shop->price
               ? FIT_NONE
               : columns_fit(heading, role);
}

/* Without a header, only the delimiter is in question: the right one puts an amount in the price's column. */
static unsigned score_first_row(const struct import_options *options, const struct sheet_row *row) {
    const char *number = options->headings[options->headings[ROLE_PRICE] ? ROLE_PRICE : ROLE_SALE_PRICE];
    struct amount amount;
    size_t column = number ? g_ascii_strtoull(number, NULL, 10) - 1 : NO_COLUMN;
    return row->count < 2 ? 0 : 1U + !cell_parse_amount(sheet_cell(row, column), &amount);
}

unsigned columns_score(const struct import_options *options, const struct sheet_row *row) {
    if (options->no_header)
        return score_first_row(options, row);
    const struct shop unknown = {0};
    bool has_id = false;
    bool has_price = false;
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++) {
        if (row->cells[i].length == 0)
            continue;
        filled++;
        struct heading heading;
        heading_init(&heading, row->cells[i]);
        has_id = has_id || fit_of(options, &unknown, &heading, ROLE_ID);
        has_price = has_price || fit_of(options, &unknown, &heading, ROLE_PRICE) ||
                    fit_of(options, &unknown, &heading, ROLE_SALE_PRICE);
        heading_clear(&heading);
    }
    return filled < 2 ? 0 : 1U + has_id + has_price;
}

size_t columns_find(const struct columns *columns, const char *name) {
    for (size_t i = 0; i < columns->count; i++)
        if (fit_of_name(&columns->headings[i], name) != FIT_NONE)
            return i;
    return NO_COLUMN;
}

bool columns_is_taken(const struct columns *columns, size_t column) {
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (columns->of[role] == column)
            return true;
    return columns->ignored[column];
}

const char *columns_option(const struct columns *columns, size_t column) {
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (columns->of[role] == column)
            return roles[role].flag ? roles[role].flag + strlen("--") : "other";
    return columns->ignored[column] ? "ignore-column" : NULL;
}

static void append_heading(GString *out, const char *separator, const struct heading *heading) {
    g_string_append_printf(out, "%s\"%s\"", out->len ? separator : "", heading->text);
}

static struct currency_hint currency_of(const struct heading *heading, enum role role) {
    bool counts = role_holds_amounts(role) && (heading->currency_is_sure || columns_fit(heading, role));
    return counts ? heading->currency_hint : (struct currency_hint){0};
}

static bool is_named_for_another(const struct import_options *options, const struct heading *heading,
                                 enum role role) {
    for (enum role other = 0; other < ROLE_COUNT && !options->headings[role]; other++)
        if (options->headings[other] && fit_of_name(heading, options->headings[other]))
            return true;
    return false;
}

/* Takes the free column that fits best, and at least as well as `least`. Among equals, one whose heading
 * agrees with the currency wins, as in "Price EUR" beside "Price USD". Any other tie is an error. */
static bool choose_role(const struct import_options *options, enum role role, enum fit least,
                        struct columns *columns, struct import_report *report) {
    const struct currency *currency = columns->currency_hints[ROLE_PRICE].currency
                                          ? columns->currency_hints[ROLE_PRICE].currency
                                          : options->currency;
    g_autoptr(GString) candidates = g_string_new(NULL);
    size_t tied[HEADINGS_SHOWN];
    unsigned best = 0;
    unsigned count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        const struct heading *heading = &columns->headings[i];
        enum fit fit =
            columns_is_taken(columns, i) ? FIT_NONE : fit_of(options, columns->shop, heading, role);
        if (fit < least || is_named_for_another(options, heading, role))
            continue;
        struct currency_hint currency_hint = currency_of(heading, role);
        unsigned rank =
            2 * fit + currency_hint_merge(&(struct currency_hint){.currency = currency}, currency_hint);
        if (rank > best) {
            best = rank;
            count = 0;
            columns->of[role] = i;
            columns->fits[role] = fit;
            columns->currency_hints[role] = currency_hint;
        }
        if (rank == best && count++ < HEADINGS_SHOWN)
            tied[count - 1] = i;
    }
    const char *name = options->headings[role];
    for (unsigned i = 0; count > 1 && i < MIN(count, HEADINGS_SHOWN); i++) {
        append_heading(candidates, " or ", &columns->headings[tied[i]]);
        if (!name && roles[role].flag)
            choices_offer(report, roles[role].flag, columns->headings[tied[i]].text);
    }
    if (count > 1 && (name || !roles[role].flag))
        report_error(report, "the %s column could be %s; rename all but one", roles[role].label,
                     candidates->str);
    else if (count > 1)
        report_error(report, "the %s column could be %s; choose with %s NAME", roles[role].label,
                     candidates->str, roles[role].flag);
    else if (count == 0 && name)
        report_error(report, "%s: there is no column \"%s\"", roles[role].flag, name);
    else
        return true;
    return false;
}

/* Whether the file has a column for the role, even one that is not read. */
static bool has_column_for(const struct columns *columns, enum role role) {
    for (size_t i = 0; i < columns->count; i++)
        if (columns_fit(&columns->headings[i], role) == FIT_USUAL)
            return true;
    return columns->fits[role] >= FIT_NAMED;
}

/* Beside sales that have no start of their own, a heading such as "Valid from" may be theirs. */
static enum fit least_fit_of_price_start(const struct columns *columns) {
    bool has_sales = has_column_for(columns, ROLE_SALE_PRICE) || has_column_for(columns, ROLE_FORMER_PRICE);
    bool has_start = has_column_for(columns, ROLE_SALE_START) || has_column_for(columns, ROLE_SALE_PERIOD);
    return has_sales && !has_start ? FIT_USUAL : FIT_POSSIBLE;
}

/* How well a heading must fit for the role to be read. FIT_NONE if the role is not read at all. */
static enum fit least_fit(const struct import_options *options, const struct columns *columns,
                          enum role role) {
    bool has_sale_price = columns_have(columns, ROLE_SALE_PRICE);
    switch (role) {
    case ROLE_SALE_PRICE:
        return options->ignore_sales || options->headings[ROLE_FORMER_PRICE] ? FIT_NONE : FIT_POSSIBLE;
    case ROLE_FORMER_PRICE:
        return options->ignore_sales || has_sale_price ? FIT_NONE : FIT_POSSIBLE;
    case ROLE_SALE_START:
    case ROLE_SALE_END:
    case ROLE_SALE_PERIOD:
        if (columns_have(columns, ROLE_FORMER_PRICE))
            return FIT_USUAL;
        return has_sale_price ? FIT_POSSIBLE : FIT_NONE;
    case ROLE_SALE_SWITCH:
        return has_sale_price ? FIT_POSSIBLE : FIT_NONE;
    case ROLE_SALE_NAME:
        return has_sale_price || columns_have(columns, ROLE_FORMER_PRICE) ? FIT_USUAL : FIT_NONE;
    case ROLE_PRICE_START:
        return columns_have(columns, ROLE_PRICE) ? least_fit_of_price_start(columns) : FIT_NONE;
    case ROLE_SCHEDULED_START:
        return columns_have(columns, ROLE_SCHEDULED_PRICE) ? FIT_USUAL : FIT_NONE;
    default:
        return FIT_LAST_RESORT;
    }
}

static bool require_role(const struct import_options *options, const struct columns *columns, enum role role,
                         struct import_report *report) {
    if (columns_have(columns, role) || options->headings[role])
        return columns_have(columns, role);
    for (size_t i = 0; i < MIN(columns->count, HEADINGS_SHOWN); i++)
        if (!columns_is_taken(columns, i))
            choices_offer(report, roles[role].flag, columns->headings[i].text);
    choices_offer_advice(report, options->no_header ? NULL : "--no-header", NULL);
    if (options->no_header)
        report_error(report, "give the number of the %s's column, from 1, with %s N", roles[role].label,
                     roles[role].flag);
    else
        report_error(report, "no heading is a usual name for the %s; name its column with %s NAME",
                     roles[role].label, roles[role].flag);
    return false;
}

static void report_choice(struct import_report *report, const struct columns *columns) {
    g_autoptr(GString) chosen = g_string_new(NULL);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (columns_have(columns, role)) {
            append_heading(chosen, ", ", &columns->headings[columns->of[role]]);
            g_string_append_printf(chosen, " as the %s", roles[role].label);
        }
    }
    report_note(report, "Reading %s.", chosen->str);
    if (columns->shop->end_includes_day && columns_have(columns, ROLE_SALE_END))
        report_note(report, "As in %s, a sale that ends at 00:00 includes that day.", columns->shop->name);
}

static void report_headings(struct import_report *report, const struct sheet_row *header,
                            const struct columns *columns) {
    g_autoptr(GString) headings = g_string_new(NULL);
    for (size_t i = 0; i < MIN(header->count, HEADINGS_SHOWN); i++) {
        if (!g_utf8_validate_len(header->cells[i].text, header->cells[i].length, NULL)) {
            choices_offer(report, "--encoding", NULL);
            report_note(report,
                        "Line %u is not UTF-8 text. Save a workbook as CSV first; for other text, give its "
                        "encoding, such as --encoding UTF-16, windows-1252 or GB18030.",
                        header->line);
            return;
        }
        append_heading(headings, ", ", &columns->headings[i]);
    }
    report_note(report, "The headings, on line %u, are %s. For a file that has none, see --no-header.",
                header->line, headings->str);
}

static const struct shop *find_shop(const struct columns *columns) {
    const struct shop *shop = shops;
    for (; shop->name; shop++)
        for (size_t i = 0; i < columns->count; i++)
            if (strstr(shop->signature, columns->headings[i].key))
                return shop;
    return shop;
}

static void read_headings(const struct import_options *options, const struct sheet_row *header,
                          struct columns *columns) {
    *columns = (struct columns){.count = header->count,
                                .headings = g_new(struct heading, header->count),
                                .ignored = g_new0(bool, header->count)};
    for (size_t i = 0; i < header->count; i++) {
        g_autofree char *number = g_strdup_printf("%zu", i + 1);
        bool has_heading = !options->no_header && header->cells[i].length > 0;
        heading_init(&columns->headings[i], has_heading ? header->cells[i] : cell_of(number));
    }
    for (enum role role = 0; role < ROLE_COUNT; role++)
        columns->of[role] = NO_COLUMN;
    columns->shop = find_shop(columns);
}

static bool ignore_column(struct columns *columns, const char *text, struct import_report *report) {
    struct heading name;
    heading_init(&name, cell_of(text));
    bool found = false;
    for (size_t i = 0; i < columns->count; i++)
        if (heading_is(&columns->headings[i], &name))
            found = columns->ignored[i] = true;
    heading_clear(&name);
    if (!found)
        report_error(report, "--ignore-column: there is no column \"%s\"", text);
    return found;
}

bool columns_choose(const struct import_options *options, const struct sheet_row *header,
                    struct columns *columns, struct import_report *report) {
    read_headings(options, header, columns);
    bool chosen = true;
    bool any_missing = false;
    for (char **name = options->ignored_columns; name && *name; name++)
        any_missing |= !ignore_column(columns, *name, report);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        enum fit least = least_fit(options, columns, role);
        if (least != FIT_NONE && !choose_role(options, role, least, columns, report)) {
            chosen = false;
            any_missing |= !columns_have(columns, role);
        }
    }
    any_missing |= !require_role(options, columns, ROLE_ID, report);
    if (!columns_have(columns, ROLE_SALE_PRICE) || options->headings[ROLE_PRICE_START])
        any_missing |= !require_role(options, columns, ROLE_PRICE, report);
    if (any_missing && !options->no_header)
        report_headings(report, header, columns);
    if (chosen && !any_missing)
        report_choice(report, columns);
    return chosen && !any_missing;
}

void columns_clear(struct columns *columns) {
    for (size_t i = 0; i < columns->count; i++)
        heading_clear(&columns->headings[i]);
    g_free(columns->headings);
    g_free(columns->ignored);
}
