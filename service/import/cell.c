#include "import/cell.h"

#include "import/vocabulary.h"
#include "price/key.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* With no-break, narrow, thin, ideographic and zero-width spaces, and the byte order mark. */
static const char *const spaces[] = {" ",      "\t",     "\r",     "\n",     "\u00a0", "\u202f",
                                     "\u2009", "\u3000", "\u200b", "\ufeff", NULL};

static const struct symbol symbols[] = {
    {"$", "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP CUP BRL BBD BMD BND BSD BZD CVE FJD GYD JMD "
          "KYD LRD NAD SBD SRD TTD XCD"},
    {"¥", "CNY JPY"},
    {"￥", "CNY JPY"},
    {"元", "CNY TWD HKD"},
    {"RMB", "CNY"},
    {"CN¥", "CNY"},
    {"円", "JPY"},
    {"JP¥", "JPY"},
    {"€", "EUR"},
    {"Euro", "EUR"},
    {"£", "GBP"},
    {"US$", "USD"},
    {"CA$", "CAD"},
    {"C$", "CAD NIO"},
    {"A$", "AUD"},
    {"AU$", "AUD"},
    {"NZ$", "NZD"},
    {"HK$", "HKD"},
    {"S$", "SGD"},
    {"NT$", "TWD"},
    {"MX$", "MXN"},
    {"R$", "BRL"},
    {"₹", "INR"},
    {"Rs", "INR PKR LKR NPR"},
    {"₩", "KRW"},
    {"원", "KRW"},
    {"₽", "RUB"},
    {"₺", "TRY"},
    {"TL", "TRY"},
    {"₴", "UAH"},
    {"₪", "ILS"},
    {"₫", "VND"},
    {"฿", "THB"},
    {"₱", "PHP"},
    {"₦", "NGN"},
    {"zł", "PLN"},
    {"Kč", "CZK"},
    {"Ft", "HUF"},
    {"lei", "RON MDL"},
    {"Rp", "IDR"},
    {"RM", "MYR"},
    {"Fr", "CHF XAF XOF XPF"},
    {"kr", "SEK NOK DKK ISK"},
};

static struct cell after(struct cell cell, size_t count) {
    return (struct cell){cell.text + count, cell.length - count};
}

/* The length of the one of `words` that the cell starts or ends with, or 0. */
static size_t affix_length(struct cell cell, const char *const *words, bool at_end) {
    for (; *words; words++) {
        size_t length = strlen(*words);
        if (length <= cell.length &&
            memcmp(cell.text + (at_end ? cell.length - length : 0), *words, length) == 0)
            return length;
    }
    return 0;
}

static size_t digits_at(struct cell cell) {
    size_t count = 0;
    while (count < cell.length && g_ascii_isdigit(cell.text[count]))
        count++;
    return count;
}

struct cell cell_trim(struct cell cell) {
    for (size_t length;
         cell.length && !g_ascii_isgraph(*cell.text) && (length = affix_length(cell, spaces, false));)
        cell = after(cell, length);
    for (size_t length; cell.length && !g_ascii_isgraph(cell.text[cell.length - 1]) &&
                        (length = affix_length(cell, spaces, true));)
        cell.length -= length;
    return cell;
}

bool cell_is(struct cell cell, const char *word) {
    cell = cell_trim(cell);
    return cell.length == strlen(word) && g_ascii_strncasecmp(cell.text, word, cell.length) == 0;
}

static bool is_any(struct cell cell, const char *const *words) {
    cell = cell_trim(cell);
    for (; *words && cell.length > 0; words++)
        if ((**words | 0x20) == (*cell.text | 0x20) && cell_is(cell, *words))
            return true;
    return false;
}

bool cell_is_blank(struct cell cell) {
    if (cell.length == 0 || g_ascii_isdigit(*cell.text))
        return cell.length == 0;
    cell = cell_trim(cell);
    return cell.length == 0 || is_any(cell, WORDS("-", "–", "—", "NULL", "\\N", "N/A", "NA", "None", "NaN"));
}

bool cell_parse_switch(struct cell cell, bool *on) {
    enum { LONGEST_SWITCH = 12 };
    cell = cell_trim(cell);
    if (cell.length > LONGEST_SWITCH || (cell.length > 1 && g_ascii_isdigit(*cell.text)) ||
        !g_utf8_validate_len(cell.text, cell.length, NULL))
        return false;
    char key[LONGEST_SWITCH * 2 + 3] = " ";
    char *end = key + 1;
    for (const char *at = cell.text; at < cell.text + cell.length; at = g_utf8_next_char(at))
        end += g_unichar_to_utf8(*at == ' ' ? '_' : g_unichar_tolower(g_utf8_get_char(at)), end);
    *end = ' ';
    *on = strstr(words_for_on, key) != NULL;
    return *on || strstr(words_for_off, key);
}

static bool names_a_sum(struct cell cell) {
    return digits_at(cell) == 0 && is_any(cell, WORDS("Total", "Total:", "Totals", "Grand total", "Subtotal",
                                                      "Sum", "Summe", "Gesamt", "合计", "总计", "合計"));
}

bool cell_id_is_float(struct cell id) {
    return id.length > 2 && digits_at(id) == id.length - 2 && affix_length(id, WORDS(".0", ",0"), true);
}

/* 4.00638E+12: what a spreadsheet leaves of a barcode. */
static bool is_rounded_number(struct cell cell) {
    if (digits_at(cell) != 1)
        return false;
    cell = after(cell, 1);
    if (affix_length(cell, WORDS(".", ","), false))
        cell = after(cell, 1 + digits_at(after(cell, 1)));
    return affix_length(cell, WORDS("E+", "e+"), false) && cell.length == 4 && digits_at(after(cell, 2)) == 2;
}

bool cell_id_needs_guard(struct cell id) {
    return affix_length(id, WORDS("=", "+", "-", "@", "'", "＝", "＋", "－", "＠"), false) ||
           cell_trim(id).length != id.length || is_rounded_number(id) || names_a_sum(id) ||
           cell_id_is_float(id);
}

const char *cell_parse_id(struct cell cell, struct cell *id) {
    bool apostrophe = cell.length > 1 && cell.text[0] == '\'';
    if (apostrophe && (cell_id_needs_guard(after(cell, 1)) || digits_at(after(cell, 1)) == cell.length - 1)) {
        *id = after(cell, 1);
    } else {
        *id = cell_trim(cell);
        /* ="007" is how programs make a spreadsheet keep the zeros. */
        if (id->length > 3 && affix_length(*id, WORDS("=\""), false) && id->text[id->length - 1] == '"')
            *id = (struct cell){id->text + 2, id->length - 3};
        else if (is_rounded_number(*id))
            return "has been rounded by a spreadsheet; format the column as text and export it again";
        else if (names_a_sum(*id))
            return "looks like a row of sums; remove the row or, if it is a product, put ' before its id";
    }
    return product_id_fault(id->text, id->length);
}

bool cell_parse_currency(struct cell cell, struct currency_hint *hint) {
    cell = cell_trim(cell);
    if (cell.length > 1 && cell.text[cell.length - 1] == '.')
        cell.length--;
    *hint = (struct currency_hint){.currency = currency_find(cell.text, cell.length)};
    for (size_t i = 0; !hint->currency && i < G_N_ELEMENTS(symbols); i++) {
        if (cell_is(cell, symbols[i].text)) {
            hint->currency = currency_find(symbols[i].codes, strlen(symbols[i].codes));
            hint->symbol = hint->currency ? NULL : &symbols[i];
            return true;
        }
    }
    return hint->currency != NULL;
}

bool currency_hint_merge(struct currency_hint *hint, struct currency_hint more) {
    if (hint->currency && more.currency && hint->currency != more.currency)
        return false;
    if (hint->symbol && more.symbol && strcmp(hint->symbol->codes, more.symbol->codes) != 0)
        return false;
    const struct currency *currency = hint->currency ? hint->currency : more.currency;
    const struct symbol *symbol = hint->symbol ? hint->symbol : more.symbol;
    if (currency && symbol && !strstr(symbol->codes, currency->code))
        return false;
    *hint = (struct currency_hint){currency, currency ? NULL : symbol};
    return true;
}

const char *currency_hint_name(struct currency_hint hint) {
    if (hint.currency)
        return hint.currency->code;
    return hint.symbol ? hint.symbol->text : "no currency";
}

enum { LONGEST_AMOUNT = 100 };

static const char not_an_amount[] = "is not an amount";

/* The runs of digits in a number. A separator is '.', ',' or, for any that only groups, ' '. */
struct runs {
    size_t count;
    struct {
        char separator; /* before it */
        struct cell digits;
    } items[10];
};

static bool split_runs(struct cell number, struct runs *runs) {
    char separator = 0;
    for (runs->count = 0; runs->count < G_N_ELEMENTS(runs->items);) {
        size_t length = digits_at(number);
        runs->items[runs->count].separator = separator;
        runs->items[runs->count++].digits = (struct cell){number.text, length};
        number = after(number, length);
        if (number.length == 0)
            return true;
        separator = *number.text;
        length = 1;
        if (separator != '.' && separator != ',') {
            separator = ' ';
            length = affix_length(number, WORDS(" ", "\u00a0", "\u202f", "\u2009", "'", "’"), false);
        }
        if (length == 0)
            return false;
        number = after(number, length);
    }
    return false;
}

/* Whether the first `count` runs are 1,234,567 or, as in India, 12,34,567. */
static bool groups_thousands(const struct runs *runs, size_t count) {
    if (count < 2)
        return true;
    struct cell first = runs->items[0].digits;
    size_t middle = runs->items[1].digits.length;
    if (first.length == 0 || first.length > middle || first.text[0] == '0' ||
        (middle != 3 && (middle != 2 || runs->items[1].separator != ',')))
        return false;
    for (size_t i = 1; i < count; i++)
        if (runs->items[i].separator != runs->items[1].separator ||
            runs->items[i].digits.length != (i == count - 1 ? 3 : middle))
            return false;
    return true;
}

static char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

static const char *parse_number(struct cell number, struct amount *amount) {
    struct runs runs;
    if (!split_runs(number, &runs))
        return not_an_amount;
    size_t whole = runs.count;
    char last = runs.items[runs.count - 1].separator;
    if (!groups_thousands(&runs, whole)) {
        whole--;
        if (last == ' ' || !groups_thousands(&runs, whole) || (whole > 1 && runs.items[1].separator == last))
            return not_an_amount;
        amount->mark = last;
    } else if (last == '.' || last == ',') {
        if (runs.count == 2)
            amount->ambiguous = last;
        else
            amount->mark = other_mark(last);
    }

    char plain[LONGEST_AMOUNT + 2] = "0";
    char *end = plain + 1;
    for (size_t i = 0; i < runs.count; i++) {
        if (i == whole)
            *end++ = '.';
        end = mempcpy(end, runs.items[i].digits.text, runs.items[i].digits.length);
    }
    static const char *const faults[] = {[MONEY_MALFORMED] = not_an_amount,
                                         [MONEY_TOO_LARGE] = "has more than 15 digits before the decimals",
                                         [MONEY_TOO_PRECISE] =
                                             "has too many decimals; prices are never rounded"};
    return faults[money_parse(plain, (size_t)(end - plain), &amount->value)];
}

static const char *parse_affix(struct cell affix, struct currency_hint *hint) {
    affix = cell_trim(affix);
    struct currency_hint named;
    if (affix.length == 0)
        return NULL;
    if (affix_length(affix, WORDS("-", "−", "("), false) || affix_length(affix, WORDS("-", "−"), true))
        return "is negative";
    if (!cell_parse_currency(affix, &named))
        return g_utf8_validate_len(affix.text, affix.length, NULL)
                   ? not_an_amount
                   : "is not UTF-8; name the file's encoding, such as --encoding windows-1252";
    return currency_hint_merge(hint, named) ? NULL : "names two currencies";
}

/* Chinese and Japanese keyboards type ASCII's letters, digits and marks as U+FF01 to U+FF5E. */
static struct cell from_fullwidth(struct cell cell, char storage[static LONGEST_AMOUNT]) {
    size_t length = 0;
    for (size_t i = 0; i < cell.length; i++) {
        storage[length++] = cell.text[i];
        gunichar letter =
            cell.text[i] == '\xef' ? g_utf8_get_char_validated(cell.text + i, (gssize)(cell.length - i)) : 0;
        if (letter >= 0xFF01 && letter <= 0xFF5E) {
            storage[length - 1] = (char)(letter - 0xFF01 + '!');
            i += 2;
        }
    }
    return (struct cell){storage, length};
}

/* 1.29950E+03 shows its cents. 1.30E+03 may have been rounded from it. */
static const char *parse_scientific(struct cell cell, size_t mantissa, struct amount *amount) {
    static const char rounded[] =
        "is in scientific notation, which drops digits; format the column as a number";
    g_autofree char *text = g_strndup(cell.text, cell.length);
    guint64 exponent;
    if (digits_at(cell) != 1 || (text[1] != '.' && text[1] != ',') ||
        !g_ascii_string_to_unsigned(text + mantissa + 2, 10, 0, MONEY_WHOLE_DIGITS, &exponent, NULL) ||
        digits_at(after(cell, 2)) != mantissa - 2 || mantissa - 2 < exponent + 2)
        return rounded;
    amount->mark = text[1];
    text[1] = '.';
    return money_parse_number(text, &amount->value) == MONEY_OK ? NULL : rounded;
}

/* Most amounts are like 59.99, which needs none of the steps below. */
static bool is_plain_amount(struct cell cell, struct amount *amount) {
    if (cell.length < 4 || cell.text[cell.length - 3] != '.' || !g_ascii_isdigit(*cell.text) ||
        money_parse(cell.text, cell.length, &amount->value) != MONEY_OK)
        return false;
    amount->mark = '.';
    return true;
}

const char *cell_parse_amount(struct cell cell, struct amount *amount) {
    *amount = (struct amount){0};
    char storage[LONGEST_AMOUNT] = "";
    cell = cell_trim(cell);
    if (cell.length > LONGEST_AMOUNT)
        return not_an_amount;
    if (is_plain_amount(cell, amount))
        return NULL;
    cell = from_fullwidth(cell, storage);
    const char *exponent = memmem(cell.text, cell.length, "E+", 2);
    if (exponent)
        return parse_scientific(cell, (size_t)(exponent - cell.text), amount);
    size_t start = 0;
    size_t end = cell.length;
    while (start < end && !g_ascii_isdigit(cell.text[start]))
        start++;
    while (start < end && !g_ascii_isdigit(cell.text[end - 1]))
        end--;
    if (start == end)
        return not_an_amount;
    /* The point of ".50" belongs to the number, and that of "Rs.50" does not. */
    if (affix_length((struct cell){cell.text, start}, WORDS(".", ","), true) &&
        (start == 1 || !g_ascii_isalpha(cell.text[start - 2])))
        start--;

    struct cell suffix = after(cell, end);
    size_t no_cents =
        suffix.length == 0 ? 0 : affix_length(suffix, WORDS(",--", ".--", ",-", ".-", ",–", ".–"), false);
    const char *fault = parse_affix((struct cell){cell.text, start}, &amount->currency_hint);
    if (!fault)
        fault = parse_affix(after(suffix, no_cents), &amount->currency_hint);
    if (!fault)
        fault = parse_number((struct cell){cell.text + start, end - start}, amount);
    if (!fault && no_cents && amount->ambiguous && amount->ambiguous != *suffix.text) {
        amount->mark = *suffix.text;
        amount->ambiguous = 0;
    }
    return fault;
}

char amount_likely_mark(money value, char ambiguous, const struct currency *currency) {
    if (currency && currency->decimals == 3 && ambiguous == '.')
        return '.';
    if (currency && currency->decimals == 0 && !money_fits(value / 1000, currency))
        return other_mark(ambiguous);
    return 0;
}
