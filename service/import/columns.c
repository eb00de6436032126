#include "import/columns.h"

/* Headings are compared in lower case, without spaces or punctuation. A `possible` one counts only where no
 * `usual` one is present. */
static const struct {
    const char *label, *flag;
    const char *usual, *possible;
} roles[ROLE_COUNT] = {
    [ROLE_ID] =
        {"id", "--id-column",
         " id productid sku productsku variantid variantsku itemid skuid itemsku sellersku productcode "
         "itemcode productnumber productno itemnumber itemno articlenumber articleno articleid "
         "ordernumber partnumber artikelnummer artikelnr artnr 商品id 商品编号 商品编码 货号 商品コード ",
         " ean gtin upc isbn barcode code reference référence ref referencia mpn product item article "},
    [ROLE_PRICE] = {"price", "--price-column",
                    " price regularprice variantprice unitprice listprice baseprice retailprice sellingprice "
                    "productprice itemprice newprice preis verkaufspreis prix precio prezzo prijs preço cena "
                    "pris 价格 售价 单价 価格 ",
                    " amount salesprice netprice grossprice pricenet pricegross pricetaxincluded "
                    "pricetaxexcluded "},
    [ROLE_CURRENCY] =
        {"currency", "--currency-column",
         " currency currencycode pricecurrency currencyiso währung waehrung devise moneda valuta "
         "币种 货币 通貨 ",
         " ccy curr cur "},
    [ROLE_SALE_PRICE] = {"sale price", "--sale-price-column",
                         " saleprice specialprice offerprice promoprice promotionprice promotionalprice "
                         "discountprice discountedprice angebotspreis aktionspreis sonderpreis prixpromo "
                         "促销价 特价 ",
                         ""},
    [ROLE_SALE_START] = {"sale start", "--sale-start-column",
                         " salestartsat salestart salestarts salestartdate salefrom datesalepricestarts "
                         "salepricestart salepricestartdate salepricedatesfrom specialfromdate "
                         "specialpricefromdate promostart ",
                         " startsat start starts startdate fromdate datefrom validfrom "},
    [ROLE_SALE_END] = {"sale end", "--sale-end-column",
                       " saleendsat saleend saleends saleenddate saleto saleuntil datesalepriceends "
                       "salepriceend salepriceenddate salepricedatesto specialtodate specialpricetodate "
                       "promoend ",
                       " endsat end ends enddate todate dateto validto validuntil "},
    [ROLE_SALE_PERIOD] = {"sale period", NULL, " salepriceeffectivedate saleperiod ", ""},
    [ROLE_FORMER_PRICE] = {"price before the sale", "--compare-at-column",
                           " compareatprice variantcompareatprice pseudoprice streichpreis 划线价 ", ""},
    [ROLE_LIST] = {"list", NULL, " pricelist ", ""},
};

/* How well a heading fits a role. The last two are for a heading that an option names: NAMED differs from the
 * option in case or punctuation. */
enum fit { FIT_NONE, FIT_POSSIBLE, FIT_USUAL, FIT_NAMED, FIT_EXACT };

enum { LONGEST_HEADING = 200 };

/* The words of a heading, in their own case. It stops at a NUL, so that UTF-16 does not pass for UTF-8. */
static GStrv split_words(struct cell heading) {
    g_autofree char *text =
        g_utf8_make_valid(heading.text, MIN((gssize)strlen(heading.text), LONGEST_HEADING));
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    for (const char *at = text;; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool in_word = g_unichar_isalnum(letter) || g_unichar_type(letter) == G_UNICODE_CURRENCY_SYMBOL;
        if (in_word) {
            g_string_append_unichar(word, letter);
        } else if (word->len > 0) {
            g_strv_builder_add(words, word->str);
            g_string_truncate(word, 0);
        }
        if (!letter)
            return g_strv_builder_end(words);
    }
}

/* Joins the words, other than `except`, into the form that `roles` lists: lower case, a space at each end. */
static char *join_words(GStrv words, const char *except) {
    g_autoptr(GString) joined = g_string_new(" ");
    for (; *words; words++)
        if (*words != except)
            g_string_append(joined, *words);
    g_string_append_c(joined, ' ');
    return g_utf8_strdown(joined->str, -1);
}

static enum fit fit_of_name(struct cell heading, const char *name) {
    if (strcmp(heading.text, name) == 0)
        return FIT_EXACT;
    g_auto(GStrv) words = split_words(heading);
    g_auto(GStrv) name_words = split_words(cell_of(name));
    g_autofree char *key = join_words(words, NULL);
    g_autofree char *name_key = join_words(name_words, NULL);
    return *words && strcmp(key, name_key) == 0 ? FIT_NAMED : FIT_NONE;
}

static enum fit fit_of_words(enum role role, GStrv words, const char *except) {
    g_autofree char *key = join_words(words, except);
    if (strstr(roles[role].usual, key))
        return FIT_USUAL;
    return strstr(roles[role].possible, key) ? FIT_POSSIBLE : FIT_NONE;
}

static bool holds_amounts(enum role role) {
    return role == ROLE_PRICE || role == ROLE_SALE_PRICE || role == ROLE_FORMER_PRICE;
}

/* Also finds the currency of a heading such as "Price (EUR)". */
static enum fit fit_of(const struct import_options *options, enum role role, struct cell heading,
                       struct currency_hint *currency_hint) {
    g_auto(GStrv) words = split_words(heading);
    enum fit fit = fit_of_words(role, words, NULL);
    *currency_hint = (struct currency_hint){0};
    for (char **word = words; *word && fit == FIT_NONE && holds_amounts(role); word++) {
        struct currency_hint named;
        if (!cell_parse_currency(cell_of(*word), &named))
            continue;
        fit = fit_of_words(role, words, *word);
        /* A lower-case word is a currency only at the end: "Top price" is not in TOP, Tonga's currency. */
        bool lower_case = strpbrk(*word, G_CSET_a_2_z) != NULL;
        if (lower_case && word[1])
            fit = FIT_NONE;
        else if (fit != FIT_NONE || !lower_case)
            *currency_hint = named;
    }
    return options->headings[role] ? fit_of_name(heading, options->headings[role]) : fit;
}

unsigned columns_score(const struct import_options *options, const struct sheet_row *row) {
    enum fit best[] = {[ROLE_ID] = FIT_NONE, [ROLE_PRICE] = FIT_NONE};
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++) {
        filled += row->cells[i].length > 0;
        for (enum role role = ROLE_ID; role <= ROLE_PRICE && row->cells[i].length > 0; role++) {
            struct currency_hint currency_hint;
            enum fit fit = fit_of(options, role, row->cells[i], &currency_hint);
            best[role] = MAX(best[role], fit);
        }
    }
    return filled < 2 ? 0 : 1U + (best[ROLE_ID] != FIT_NONE) + (best[ROLE_PRICE] != FIT_NONE);
}

size_t columns_find(const struct sheet_row *header, const char *name) {
    for (size_t i = 0; i < header->count; i++)
        if (fit_of_name(header->cells[i], name) != FIT_NONE)
            return i;
    return NO_COLUMN;
}

static bool is_taken(const struct columns *columns, size_t column) {
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (columns->of[role] == column)
            return true;
    return false;
}

static void append_heading(GString *out, const char *separator, struct cell heading) {
    g_string_append_printf(out, "%s\"%.*s\"", out->len ? separator : "", LONGEST_HEADING, heading.text);
}

/* Takes the free column that fits best. Among equals, one whose heading agrees with the currency wins, as in
 * "Price EUR" beside "Price USD". Any other tie is an error. */
static bool choose_role(const struct import_options *options, const struct sheet_row *header, enum role role,
                        struct columns *columns, struct import_report *report) {
    const struct currency *currency = columns->currency_hints[ROLE_PRICE].currency
                                          ? columns->currency_hints[ROLE_PRICE].currency
                                          : options->currency;
    g_autoptr(GString) candidates = g_string_new(NULL);
    unsigned best = 0;
    unsigned count = 0;
    for (size_t i = 0; i < header->count; i++) {
        struct currency_hint currency_hint;
        enum fit fit =
            is_taken(columns, i) ? FIT_NONE : fit_of(options, role, header->cells[i], &currency_hint);
        if (fit == FIT_NONE)
            continue;
        unsigned rank =
            2 * fit + currency_hint_merge(&(struct currency_hint){.currency = currency}, currency_hint);
        if (rank > best) {
            best = rank;
            count = 0;
            g_string_truncate(candidates, 0);
            columns->of[role] = i;
            columns->currency_hints[role] = currency_hint;
        }
        if (rank == best) {
            count++;
            append_heading(candidates, " or ", header->cells[i]);
        }
    }
    const char *name = options->headings[role];
    if (count > 1 && (name || !roles[role].flag))
        report_error(report, "the %s column could be %s; rename all but one", roles[role].label,
                     candidates->str);
    else if (count > 1)
        report_error(report, "the %s column could be %s; choose with %s NAME", roles[role].label,
                     candidates->str, roles[role].flag);
    else if (count == 0 && name)
        report_error(report, "%s: there is no column \"%s\"", roles[role].flag, name);
    else if (count == 0 && role <= ROLE_PRICE)
        report_error(report, "no heading is a usual name for the %s; name its column with %s NAME",
                     roles[role].label, roles[role].flag);
    else
        return true;
    return false;
}

static bool is_wanted(const struct import_options *options, const struct columns *columns, enum role role) {
    bool has_sale_price = columns->of[ROLE_SALE_PRICE] != NO_COLUMN;
    switch (role) {
    case ROLE_SALE_PRICE:
        return !options->ignore_sales && !options->headings[ROLE_FORMER_PRICE];
    case ROLE_FORMER_PRICE:
        return !options->ignore_sales && !has_sale_price;
    case ROLE_SALE_START:
    case ROLE_SALE_END:
    case ROLE_SALE_PERIOD:
        return has_sale_price;
    default:
        return true;
    }
}

static bool suggests_a_sale(struct cell heading) {
    g_auto(GStrv) words = split_words(heading);
    for (enum role role = ROLE_SALE_PRICE; role <= ROLE_FORMER_PRICE; role++)
        if (fit_of_words(role, words, NULL) != FIT_NONE)
            return true;
    for (char **word = words; *word; word++) {
        g_autofree char *key = join_words((char *[]){*word, NULL}, NULL);
        if (strstr(
                " sale sales special promo promotion discount discounted offer deal compare was old rabatt ",
                key))
            return true;
    }
    return false;
}

static void report_choice(struct import_report *report, const struct sheet_row *header,
                          const struct columns *columns) {
    g_autoptr(GString) chosen = g_string_new(NULL);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (columns->of[role] != NO_COLUMN) {
            append_heading(chosen, ", ", header->cells[columns->of[role]]);
            g_string_append_printf(chosen, " as the %s", roles[role].label);
        }
    }
    report_note(report, "Reading %s.", chosen->str);
    g_autoptr(GString) unused = g_string_new(NULL);
    for (size_t i = 0; i < header->count; i++)
        if (!is_taken(columns, i) && suggests_a_sale(header->cells[i]))
            append_heading(unused, ", ", header->cells[i]);
    if (unused->len > 0)
        report_note(report,
                    "Warning: not importing %s. To read sales from other columns, see --sale-price-column, "
                    "--sale-start-column and --sale-end-column.",
                    unused->str);
}

static void report_headings(struct import_report *report, const struct sheet_row *header) {
    enum { SHOWN = 80 };
    g_autoptr(GString) headings = g_string_new(NULL);
    for (size_t i = 0; i < MIN(header->count, SHOWN); i++) {
        if (!g_utf8_validate_len(header->cells[i].text, header->cells[i].length, NULL)) {
            report_note(report,
                        "Line %u is not UTF-8 text. Save a workbook as CSV first; for other text, give its "
                        "encoding, such as --encoding UTF-16, windows-1252 or GB18030.",
                        header->line);
            return;
        }
        append_heading(headings, ", ", header->cells[i]);
    }
    report_note(report, "The headings, on line %u, are %s.", header->line, headings->str);
}

bool columns_choose(const struct import_options *options, const struct sheet_row *header,
                    struct columns *columns, struct import_report *report) {
    *columns = (struct columns){0};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        columns->of[role] = NO_COLUMN;
    bool chosen = true;
    bool any_missing = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (is_wanted(options, columns, role) && !choose_role(options, header, role, columns, report)) {
            chosen = false;
            any_missing |= columns->of[role] == NO_COLUMN;
        }
    }
    if (chosen)
        report_choice(report, header, columns);
    if (any_missing)
        report_headings(report, header);
    return chosen;
}
