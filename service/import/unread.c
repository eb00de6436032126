#include "import/unread.h"

#include "import/choices.h"

enum {
    LONGEST_VALUE = 64,
    TEXTS_ENOUGH = 200, /* a column that begins with so many texts, and nothing else, holds text */
    MOST_REPORTED = 20,
    NO_END_FROM = 20990101, /* a date from here on stands for "no end" */
};

struct example {
    unsigned line;
    char text[LONGEST_VALUE + 1];
};

/* The cells of one sort in a column, and the first of them. */
struct tally {
    uint32_t count;
    struct example first;
};

struct profile {
    size_t column;
    bool about[TOPIC_COUNT];
    bool is_known; /* the heading says what the column holds */
    bool exempt;
    uint32_t filled, texts;

    struct tally numbers; /* other than 0 */
    struct tally rivals;  /* amounts that differ from the row's own */
    uint32_t lower;       /* rivals below the price */
    uint32_t like_sales;  /* those that are at least 30% of it */
    uint32_t with_cents;  /* rivals with two decimals or a currency */
    uint32_t percentages, ones, powers_of_ten;
    struct tally multiples; /* cells with a number above 1: "100", "per 100" */

    uint32_t on, on_in_sale;
    struct tally off, off_in_sale;

    struct tally dates;
    uint32_t dates_in_sale;
    struct tally future[2], past[2]; /* with the day first, and with the month first */
    struct tally ends_of_later;      /* real dates on rows whose price starts later */
    bool impossible[2];

    uint32_t currencies;
    struct tally other_currencies;
};

struct unread {
    const struct columns *columns;
    const struct import_options *options;
    GArray *profiles; /* in the order of the columns */
    uint32_t rows, sale_rows;
    int64_t now; /* as datetime_local() gives it */
};

static const struct heading *heading_of(const struct unread *unread, enum role role) {
    return columns_have(unread->columns, role) ? &unread->columns->headings[unread->columns->of[role]] : NULL;
}

/* In a language that the vocabulary lacks, the heading of the price teaches the word for a price. */
static char *learn_price_words(const struct heading *price) {
    if (!price || heading_mentions(price, topic_words[TOPIC_PRICE]))
        return NULL;
    GString *list = g_string_new(" ");
    g_auto(GStrv) words = g_strsplit(price->words, " ", -1);
    for (char **word = words; *word; word++)
        if (strlen(*word) > 2 && !currency_find(*word, strlen(*word)))
            g_string_append_printf(list, "%s%s ", strlen(*word) > 3 ? "*" : "", *word);
    return g_string_free(list, FALSE);
}

/* A second price that the user, or the currency, has decided against. */
static bool was_passed_over(const struct unread *unread, const struct profile *profile) {
    const struct columns *columns = unread->columns;
    const struct heading *heading = &columns->headings[profile->column];
    struct currency_hint read = columns->currency_hints[ROLE_PRICE];
    if (!read.currency)
        read.currency = unread->options->currency;
    if (profile->about[TOPIC_PRICE] && !currency_hint_merge(&read, heading->currency_hint))
        return true;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (columns->fits[role] >= FIT_NAMED && columns_fit(heading, role))
            return true;
    return columns_fit(heading, ROLE_FORMER_PRICE) && !columns_have(columns, ROLE_FORMER_PRICE);
}

struct unread *unread_new(const struct columns *columns, const struct import_options *options) {
    struct unread *unread = g_new(struct unread, 1);
    *unread = (struct unread){columns, options, g_array_new(FALSE, FALSE, sizeof(struct profile)),
                              .now = datetime_local_now(&options->calendar)};
    g_autofree char *price_words = learn_price_words(heading_of(unread, ROLE_PRICE));
    for (size_t i = 0; i < columns->count; i++) {
        const struct heading *heading = &columns->headings[i];
        struct profile profile = {.column = i};
        bool *about = profile.about;
        for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
            about[topic] = heading_mentions(heading, topic_words[topic]);
        about[TOPIC_PRICE] |= heading_mentions(heading, price_words);
        about[TOPIC_UNRELATED] |= heading_mentions(heading, columns->shop->unrelated);
        about[TOPIC_ORDINARY] |= about[TOPIC_STATUS] && !about[TOPIC_START] && !about[TOPIC_END];
        bool of_sales = about[TOPIC_SALE] || about[TOPIC_DISCOUNT];
        profile.is_known = of_sales || about[TOPIC_PRICE] || about[TOPIC_PRICE_UNIT];

        bool ordinary = (about[TOPIC_ORDINARY] || about[TOPIC_TAX]) && !of_sales && !about[TOPIC_PRICE];
        profile.exempt = about[TOPIC_UNRELATED] || ordinary || (of_sales && options->ignore_sales) ||
                         was_passed_over(unread, &profile);
        if (!columns_is_taken(columns, i))
            g_array_append_val(unread->profiles, profile);
    }
    return unread;
}

void unread_free(struct unread *unread) {
    g_array_unref(unread->profiles);
    g_free(unread);
}

static struct profile *profile_at(const struct unread *unread, size_t index) {
    return &g_array_index(unread->profiles, struct profile, index);
}

void unread_exempt(struct unread *unread, size_t column) {
    for (size_t i = 0; i < unread->profiles->len; i++)
        profile_at(unread, i)->exempt |= profile_at(unread, i)->column == column;
}

static void count(struct tally *tally, const struct example *value) {
    if (tally->count++ == 0)
        tally->first = *value;
}

static bool add_switch(struct profile *profile, const struct example *value,
                       const struct row_prices *prices) {
    bool on;
    if (!cell_parse_switch(cell_of(value->text), &on))
        return false;
    profile->on += on;
    profile->on_in_sale += on && prices->has_sale;
    if (!on)
        count(&profile->off, value);
    if (!on && prices->has_sale)
        count(&profile->off_in_sale, value);
    return true;
}

static bool add_date(const struct unread *unread, struct profile *profile, const struct example *value,
                     const struct row_prices *prices) {
    int64_t times[] = {datetime_local(value->text, DATE_DAY_FIRST),
                       datetime_local(value->text, DATE_MONTH_FIRST)};
    if (!times[0] && !times[1] && (profile->about[TOPIC_START] || profile->about[TOPIC_END]))
        times[0] = times[1] = datetime_local_of_serial(value->text);
    if (!times[0] && !times[1])
        return false;
    count(&profile->dates, value);
    profile->dates_in_sale += prices->has_sale;
    if (prices->starts_later && MAX(times[0], times[1]) / DATETIME_DAY < NO_END_FROM)
        count(&profile->ends_of_later, value);
    /* The file's zone may not be known, so a time of today is in the future only where it is a start. */
    int64_t unit = profile->about[TOPIC_START] ? 1 : DATETIME_DAY;
    for (size_t i = 0; i < 2; i++) {
        profile->impossible[i] |= !times[i];
        if (times[i] / unit > unread->now / unit)
            count(&profile->future[i], value);
        else if (times[i] && times[i] / DATETIME_DAY < unread->now / DATETIME_DAY)
            count(&profile->past[i], value);
    }
    return true;
}

static bool add_number(struct profile *profile, const struct example *value,
                       const struct row_prices *prices) {
    struct cell cell = cell_of(value->text + (value->text[0] == '-'));
    bool is_percentage = cell.length > 0 && cell.text[cell.length - 1] == '%';
    cell.length -= is_percentage;
    struct amount amount;
    if (cell_parse_amount(cell, &amount))
        return false;
    if (amount.value == 0)
        return true;
    count(&profile->numbers, value);
    profile->percentages += is_percentage;
    profile->ones += amount.value == MONEY_ONE;
    for (money power = 10 * (money)MONEY_ONE; power <= 1000 * (money)MONEY_ONE; power *= 10)
        profile->powers_of_ten += amount.value == power;
    money price = prices->regular ? prices->regular : prices->sale;
    bool is_one = amount.value == MONEY_ONE && (cell.length == 1 || profile->about[TOPIC_PRICE_UNIT]);
    if (is_percentage || is_one || amount.value == price || amount.value == prices->sale)
        return true;
    count(&profile->rivals, value);
    profile->lower += amount.value < price;
    profile->like_sales += amount.value < price && amount.value >= price / 10 * 3;
    profile->with_cents += amount.currency_hint.currency || amount.currency_hint.symbol ||
                           (cell.length > 3 && cell.text[cell.length - 3] == amount.mark);
    return true;
}

static bool add_currency(const struct unread *unread, struct profile *profile, const struct example *value,
                         const struct row_prices *prices) {
    struct currency_hint hint;
    if (strpbrk(value->text, G_CSET_a_2_z) || !cell_parse_currency(cell_of(value->text), &hint))
        return false;
    profile->currencies++;
    const struct currency *currency = prices->currency ? prices->currency : unread->options->list.currency;
    if (!currency || !currency_hint_merge(&hint, (struct currency_hint){.currency = currency}))
        count(&profile->other_currencies, value);
    return true;
}

static bool says_per(const char *text, const char *digits) {
    for (const char *const *word = words_for_per; *word && digits > text; word++)
        if (cell_is((struct cell){text, (size_t)(digits - text)}, *word))
            return true;
    return false;
}

static void add_value(const struct unread *unread, struct profile *profile, const struct example *value,
                      const struct row_prices *prices) {
    const char *digits = strpbrk(value->text, G_CSET_DIGITS);
    if (digits && (profile->about[TOPIC_PRICE_UNIT] || says_per(value->text, digits)) &&
        g_ascii_strtoull(digits, NULL, 10) > 1)
        count(&profile->multiples, value);
    /* 0 and 1 are both switches and numbers. */
    bool understood = add_switch(profile, value, prices);
    if (digits)
        understood = add_date(unread, profile, value, prices) || add_number(profile, value, prices);
    else if (!understood)
        understood = add_currency(unread, profile, value, prices);
    profile->texts += !understood;
}

void unread_add_row(struct unread *unread, const struct sheet_row *row, const struct row_prices *prices) {
    unread->rows++;
    unread->sale_rows += prices->has_sale;
    for (size_t i = 0; i < unread->profiles->len && profile_at(unread, i)->column < row->count; i++) {
        struct profile *profile = profile_at(unread, i);
        bool holds_text = profile->texts >= TEXTS_ENOUGH && profile->texts == profile->filled;
        if (profile->exempt ? profile->filled > 0 : holds_text && !profile->is_known)
            continue;
        struct cell cell = cell_trim(row->cells[profile->column]);
        if (cell_is_blank(cell))
            continue;
        profile->filled++;
        struct example value = {.line = row->line};
        memcpy(value.text, cell.text, MIN(cell.length, LONGEST_VALUE));
        add_value(unread, profile, &value, prices);
    }
}

/* Why a column stops the import. In `flags`, each @ stands for its heading. */
struct objection {
    const struct example *example; /* NULL if it does not */
    const char *reason, *flags;
};

/* The cells that count under an order of day and month that fits the whole column. */
static const struct tally *in_either_order(const struct unread *unread, const struct profile *profile,
                                           const struct tally tallies[static 2]) {
    enum date_order order = unread->options->calendar.order;
    bool excluded[] = {order == DATE_MONTH_FIRST, order == DATE_DAY_FIRST};
    for (size_t i = 0; i < 2; i++)
        if (tallies[i].count > 0 && !excluded[i] && (!profile->impossible[i] || profile->impossible[1 - i]))
            return &tallies[i];
    return NULL;
}

#define START_FLAG "--starts-at-column @ if the regular prices start then"
#define SALE_FLAGS                                                                      \
    "--sale-start-column @ if sales start then, --sale-end-column @ if they end then, " \
    "--sale-period-column @ if it holds both, or "

static struct objection judge_dates(const struct unread *unread, const struct profile *profile) {
    const struct columns *columns = unread->columns;
    const bool *about = profile->about;
    bool of_sales = about[TOPIC_SALE] || about[TOPIC_DISCOUNT];
    if (profile->dates.count <= profile->texts)
        return (struct objection){0};
    bool has_bounds = columns_have(columns, ROLE_SALE_PERIOD) ||
                      (columns_have(columns, ROLE_SALE_START) && columns_have(columns, ROLE_SALE_END));
    bool names_a_bound = of_sales || about[TOPIC_START] || about[TOPIC_END];
    if (!has_bounds && profile->dates_in_sale > 0 && (of_sales || !about[TOPIC_ORDINARY]) &&
        (names_a_bound || profile->dates_in_sale == profile->dates.count))
        return (struct objection){&profile->dates.first, "dates that go with the sales", SALE_FLAGS};
    bool is_end = about[TOPIC_END] && !about[TOPIC_START];
    if (is_end && !of_sales && profile->ends_of_later.count > 0)
        return (struct objection){&profile->ends_of_later.first,
                                  "ends of future prices, but a regular price lasts until the next", ""};
    const struct tally *tally = in_either_order(unread, profile, is_end ? profile->past : profile->future);
    if (!tally || (is_end && of_sales))
        return (struct objection){0};
    bool may_bound_sales = unread->sale_rows > 0 && !has_bounds;
    if (is_end)
        return (struct objection){&tally->first, "end dates that have passed",
                                  may_bound_sales ? SALE_FLAGS : ""};
    return (struct objection){&tally->first, "dates in the future",
                              may_bound_sales ? START_FLAG ", " SALE_FLAGS : START_FLAG ", or "};
}

static struct objection judge_switch(const struct unread *unread, const struct profile *profile) {
    const bool *about = profile->about;
    if (profile->on + profile->off.count != profile->filled || about[TOPIC_TAX])
        return (struct objection){0};
    bool of_sales = about[TOPIC_SALE] || about[TOPIC_DISCOUNT];
    /* A known shop's export has many flags, and one of them may go with the sales by chance. */
    bool on_only_in_sale =
        !unread->columns->shop->name && profile->on > 0 && profile->on == profile->on_in_sale;
    if (columns_have(unread->columns, ROLE_SALE_PRICE) && !columns_have(unread->columns, ROLE_SALE_SWITCH) &&
        profile->off_in_sale.count > 0 && (of_sales || on_only_in_sale))
        return (struct objection){&profile->off_in_sale.first, "a switch that is off for some sales",
                                  "--sale-switch-column @ if those sales do not apply, or "};
    if (about[TOPIC_PRICE] && !of_sales && profile->on > 0 && profile->off.count > 0)
        return (struct objection){&profile->off.first, "a switch that is off for some prices",
                                  "--where @=VALUE to take only the rows where it is on, or "};
    return (struct objection){0};
}

static struct objection judge_units(const struct profile *profile) {
    static const char reason[] = "a price unit, so a price may be for more than one piece";
    static const char flags[] = "--where @=1 to take only the prices of one piece, or ";
    if (profile->multiples.count > 0 && profile->with_cents <= profile->powers_of_ten)
        return (struct objection){&profile->multiples.first, reason, flags};
    if (!profile->is_known && profile->ones > 0 && profile->powers_of_ten > 0 && profile->rivals.count > 0 &&
        profile->ones + profile->powers_of_ten == profile->filled)
        return (struct objection){&profile->rivals.first, reason, flags};
    return (struct objection){0};
}

/* Under a heading that says nothing, sale prices show by being a little below the price, on some rows only.
 * A cost is on every row, and a weight or a stock does not follow the price. */
static bool is_rival(const struct unread *unread, const struct profile *profile) {
    const bool *about = profile->about;
    uint32_t rivals = profile->rivals.count;
    if (about[TOPIC_SALE])
        return about[TOPIC_PRICE] || !about[TOPIC_ORDINARY] || profile->with_cents > 0;
    if (about[TOPIC_PRICE])
        return unread->columns->fits[ROLE_PRICE] < FIT_NAMED || (profile->lower > 0 && !about[TOPIC_TAX]);
    if (!columns_have(unread->columns, ROLE_PRICE))
        return profile->lower == 0 && profile->texts == 0;
    return !unread->options->ignore_sales && profile->like_sales == rivals && rivals < unread->rows &&
           (profile->with_cents > 0 || rivals > 2);
}

static struct objection judge_amounts(const struct unread *unread, const struct profile *profile) {
    uint32_t numbers = profile->numbers.count;
    bool is_text =
        numbers <= profile->texts && !(profile->is_known && profile->with_cents + profile->percentages > 0);
    bool is_permission = profile->about[TOPIC_ORDINARY] && profile->ones == numbers; /* "Discount allowed" */
    if (is_text || is_permission)
        return (struct objection){0};
    bool some_percentages = profile->percentages == numbers && numbers < unread->rows;
    if (!unread->options->ignore_sales &&
        (profile->about[TOPIC_DISCOUNT] || some_percentages ||
         (profile->is_known && profile->percentages > 0 && !profile->about[TOPIC_TAX])))
        return (struct objection){&profile->numbers.first,
                                  "a discount or surcharge, which an import does not work out",
                                  "--sale-price-column @ if these are the prices to charge, or "};
    if (profile->rivals.count == 0 || !is_rival(unread, profile))
        return (struct objection){0};
    return (struct objection){
        &profile->rivals.first, "amounts that may be prices",
        "--price-column @ if they are the regular prices, --sale-price-column @ if they "
        "are sale prices, --compare-at-column @ if they are struck through, or "};
}

static struct objection judge_currencies(const struct unread *unread, const struct profile *profile) {
    if (profile->other_currencies.count > 0 && profile->currencies == profile->filled &&
        !columns_have(unread->columns, ROLE_CURRENCY))
        return (struct objection){&profile->other_currencies.first, "currencies",
                                  "--currency-column @ if they are those of the prices, or "};
    return (struct objection){0};
}

static struct objection judge(const struct unread *unread, const struct profile *profile) {
    struct objection objections[] = {judge_dates(unread, profile), judge_switch(unread, profile),
                                     judge_units(profile), judge_amounts(unread, profile),
                                     judge_currencies(unread, profile)};
    for (size_t i = 0; i < G_N_ELEMENTS(objections) && !profile->exempt; i++)
        if (objections[i].example)
            return objections[i];
    return (struct objection){0};
}

static void report_objection(struct import_report *report, const char *heading, struct objection objection) {
    g_autofree char *quoted = g_shell_quote(heading);
    g_auto(GStrv) pieces = g_strsplit(objection.flags, "@", -1);
    g_autofree char *flags = g_strjoinv(quoted, pieces);
    choices_offer_advice(report, objection.flags, heading);
    choices_offer_advice(report, "--ignore-column", heading);
    report_add(report, FINDING_ERROR, objection.example->line,
               "the column \"%s\" is not read, and holds %s (\"%s\"). Give %s--ignore-column %s to import "
               "without it",
               heading, objection.reason, objection.example->text, flags, quoted);
}

/* A barcode or a name serves as the id only where nothing looks like an article number. */
static bool check_id(const struct unread *unread, struct import_report *report) {
    for (size_t i = 0; i < unread->profiles->len && unread->columns->fits[ROLE_ID] == FIT_LAST_RESORT; i++) {
        const struct profile *profile = profile_at(unread, i);
        if (profile->about[TOPIC_ARTICLE_NUMBER] && !profile->about[TOPIC_ORDINARY] && profile->filled > 0) {
            const char *taken = heading_of(unread, ROLE_ID)->text;
            const char *other = unread->columns->headings[profile->column].text;
            choices_offer(report, "--id-column", taken);
            choices_offer(report, "--id-column", other);
            report_error(report, "the id column could be \"%s\" or \"%s\"; choose with --id-column NAME",
                         taken, other);
            return false;
        }
    }
    return true;
}

bool unread_judge(const struct unread *unread, struct import_report *report) {
    g_autoptr(GString) doubtful = g_string_new(NULL);
    unsigned objections = 0;
    unsigned doubts = 0;
    for (size_t i = 0; i < unread->profiles->len && objections < MOST_REPORTED; i++) {
        const struct profile *profile = profile_at(unread, i);
        const char *heading = unread->columns->headings[profile->column].text;
        struct objection objection = judge(unread, profile);
        bool follows_price =
            !profile->exempt && profile->with_cents > 0 && profile->like_sales == unread->rows;
        bool names_a_sale = profile->about[TOPIC_SALE] && !profile->about[TOPIC_UNRELATED];
        if (objection.example) {
            report_objection(report, heading, objection);
            objections++;
        } else if (profile->filled > 0 && (names_a_sale || follows_price) && doubts++ < MOST_REPORTED) {
            g_string_append_printf(doubtful, "%s\"%s\"", doubtful->len ? ", " : "", heading);
        }
    }
    if (doubts > 0)
        report_note(report,
                    "Warning: not importing %s. To read sales from other columns, see --sale-price-column, "
                    "--sale-start-column and --sale-end-column.",
                    doubtful->str);
    return check_id(unread, report) && objections == 0;
}
