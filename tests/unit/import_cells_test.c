#include "base/text.h"
#include "cli/terminal.h"
#include "import/cell.h"
#include "import/datetime.h"
#include "support/test.h"

// "value mark ambiguous currency", with _ for none, or the fault.
static const char *amount_of(const char *text) {
    struct amount amount;
    const char *fault = cell_parse_amount(cell_of(text), &amount);
    if (fault)
        return fault;
    g_autoptr(GString) value = g_string_new(NULL);
    money_append(value, amount.value, MONEY_DECIMALS);
    return fmt("%s %c %c %s", value->str, amount.mark ? amount.mark : '_',
               amount.ambiguous ? amount.ambiguous : '_',
               amount.currency_hint.currency || amount.currency_hint.symbol
                   ? currency_hint_name(amount.currency_hint)
                   : "_");
}

TEST(amounts_are_read_as_shops_write_them) {
    static const char *const cases[][2] = {
        {"10", "10.0000 _ _ _"},
        {" 0 ", "0.0000 _ _ _"},
        {"59,99", "59.9900 , _ _"},
        {"2,5", "2.5000 , _ _"},
        {".5", "0.5000 . _ _"},
        {"1.299,90", "1299.9000 , _ _"},
        {"1,299.90", "1299.9000 . _ _"},
        {"1,299,000", "1299000.0000 . _ _"},
        {"1,29,900.50", "129900.5000 . _ _"},
        {"1\u202f299,90\u00a0€", "1299.9000 , _ EUR"},
        {"CHF 1'299.50", "1299.5000 . _ CHF"},
        {"1 299", "1299.0000 _ _ _"},
        {"0,299", "0.2990 , _ _"},
        {"1234.567", "1234.5670 . _ _"},
        {"160.00 AED", "160.0000 . _ AED"},
        {"１２９９．９０元", "1299.9000 . _ 元"},
        {"1.29950E+03", "1299.5000 . _ _"},
        {"¥10", "10.0000 _ _ ¥"},
        {"$10 cad", "10.0000 _ _ CAD"},
        {"Rs.50", "50.0000 _ _ Rs"},
        {"1.299,- €", "1299.0000 , _ EUR"},
        {"999999999999999.9999", "999999999999999.9999 . _ _"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_text(amount_of(cases[i][0]), cases[i][1]);
}

TEST(three_digits_after_one_separator_are_ambiguous) {
    expect_text(amount_of("1,299"), "1299.0000 _ , _");
    expect_text(amount_of("120.000"), "120000.0000 _ . _");
    const struct currency *dinar = currency_find("KWD", 3);
    const struct currency *yen = currency_find("JPY", 3);
    assert_int_equal(amount_likely_mark(12990000, '.', dinar), '.');
    assert_int_equal(amount_likely_mark(12990000, ',', dinar), 0);
    assert_int_equal(amount_likely_mark(12990000, ',', yen), '.');
    assert_int_equal(amount_likely_mark(5000000000, '.', yen), 0); // 500.000 may be 500 yen
    assert_int_equal(amount_likely_mark(12990000, ',', currency_find("EUR", 3)), 0);
}

TEST(other_text_is_never_taken_for_an_amount) {
    for (const char *const *text = LIST("", "free", "1.2.3", "12,34,5", "1,2.3", "1.299.90", "10 20", "1e3",
                                        "10-20", "10%", "10k", "from 10", "0x10", "1..2", "#N/A");
         *text; text++)
        expect_text(amount_of(*text), "is not an amount");
    for (const char *const *text = LIST("-5", "−5", "(5.00)", "5-", "-$5", "$-5"); *text; text++)
        expect_text(amount_of(*text), "is negative");
    expect_contains(amount_of("1.2E+3"), "scientific notation");
    expect_contains(amount_of("19.989999999"), "never rounded");
    expect_contains(amount_of("1000000000000000"), "15 digits");
    expect_text(amount_of("€10 USD"), "names two currencies");
    expect_text(amount_of("$10 JPY"), "names two currencies");
    expect_contains(amount_of("10 \x80"), "--encoding");
}

static const char *id_of(const char *text) {
    struct cell id;
    const char *fault = cell_parse_id(cell_of(text), &id);
    return fault ? fault : fmt("<%.*s>", (int)id.length, id.text);
}

TEST(ids_lose_only_what_a_spreadsheet_added) {
    expect_text(id_of("007"), "<007>");
    expect_text(id_of("\u00a0a b "), "<a b>");
    expect_text(id_of("'007"), "<007>");
    expect_text(id_of("=\"007\""), "<007>");
    expect_text(id_of("'=1+1"), "<=1+1>");
    expect_text(id_of("' a "), "< a >");
    expect_text(id_of("'tis"), "<'tis>");
    expect_text(id_of("1E5"), "<1E5>");
    expect_contains(id_of("4.00638E+12"), "rounded by a spreadsheet");
    expect_contains(id_of("TOTAL"), "row of sums");
    expect_contains(id_of("a\nb"), "control");
}

static const char *random_text(GRand *random, const char *const *pieces, int count) {
    const char *text = "";
    for (int left = g_rand_int_range(random, 1, 7); left > 0; left--)
        text = fmt("%s%s", text, pieces[g_rand_int_range(random, 0, count)]);
    return text;
}

TEST(every_id_comes_back_from_its_exported_cell) {
    static const char *const pieces[] = {"'",    "=", "\"", " ",   "0",      "1",
                                         "E+12", "-", "@",  "Sum", "\u00a0", "."};
    GRand *random = seeded_random();
    for (int i = 0; i < 20000; i++) {
        const char *id = random_text(random, pieces, G_N_ELEMENTS(pieces));
        const char *cell = cell_id_needs_guard(cell_of(id)) ? fmt("'%s", id) : id;
        expect(!strchr("=+-@ ", *cell));
        expect_text(id_of(cell), fmt("<%s>", id));
    }
}

TEST(every_amount_is_read_back_in_each_notation) {
    GRand *random = seeded_random();
    for (int i = 0; i < 5000; i++) {
        int millions = g_rand_int_range(random, 1, 1000);
        int thousands = g_rand_int_range(random, 0, 1000);
        int units = g_rand_int_range(random, 0, 1000);
        int cents = g_rand_int_range(random, 0, 100);
        for (const char *const *marks = LIST(".,", ",.", ", ", ".'", ","); *marks; marks++) {
            const char *group = *marks + 1;
            expect_text(amount_of(fmt("%d%s%03d%s%03d%c%02d", millions, group, thousands, group, units,
                                      **marks, cents)),
                        fmt("%d%03d%03d.%02d00 %c _ _", millions, thousands, units, cents, **marks));
        }
    }
}

static const char *time_of(const char *text, const char *zone_name, enum date_order order, bool end) {
    g_autoptr(GTimeZone) zone = zone_name ? g_time_zone_new_identifier(zone_name) : NULL;
    int64_t unix_ms;
    const char *fault = datetime_parse(text, &(struct calendar){.zone = zone, .order = order}, end, &unix_ms);
    if (fault)
        return fault;
    g_autoptr(GString) out = g_string_new(NULL);
    text_append_time(out, unix_ms);
    return fmt("%s", out->str);
}

TEST(times_are_read_with_their_offset_or_the_given_zone) {
    static const char *const cases[][2] = {
        {"2027-11-26T16:00:00.125Z", "2027-11-26T16:00:00.125Z"},
        {"2027-11-26T13:00-0800", "2027-11-26T21:00:00.000Z"},
        {"2027-11-26 13:00:00 +05:30", "2027-11-26T07:30:00.000Z"},
        {"2027-11-26 9:00:00", "2027-11-26T01:00:00.000Z"},
        {"26 Nov 2027", "2027-11-25T16:00:00.000Z"},
        {"November 26, 2027", "2027-11-25T16:00:00.000Z"},
        {"26-Nov-27", "2027-11-25T16:00:00.000Z"},
        {"26.11.27, 00:00", "2027-11-25T16:00:00.000Z"},
        {"2027年11月26日", "2027-11-25T16:00:00.000Z"},
        {"20271126", "2027-11-25T16:00:00.000Z"},
        {"2027/11/26", "2027-11-25T16:00:00.000Z"},
        {"01.02.2027 08:00", "2027-02-01T00:00:00.000Z"},
        {"11/26/2027 12:30 AM", "2027-11-25T16:30:00.000Z"},
        {"26/11/2027 8:00 pm", "2027-11-26T12:00:00.000Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_text(time_of(cases[i][0], "+08:00", DATE_ORDER_UNKNOWN, false), cases[i][1]);
}

TEST(a_sale_runs_through_its_last_day) {
    // That day has no midnight there.
    expect_text(time_of("2024-09-08", "America/Santiago", DATE_ORDER_UNKNOWN, true),
                "2024-09-09T03:00:00.000Z");
    expect_text(time_of("2027-12-31", "UTC", DATE_ORDER_UNKNOWN, true), "2028-01-01T00:00:00.000Z");
    expect_text(time_of("2027-11-30", "UTC", DATE_ORDER_UNKNOWN, true), "2027-12-01T00:00:00.000Z");
    expect_text(time_of("2027-11-30 00:00", "UTC", DATE_ORDER_UNKNOWN, true), "2027-11-30T00:00:00.000Z");
}

TEST(a_day_begins_at_its_first_instant_whatever_the_clocks_do) {
    static const struct {
        const char *zone, *text;
        bool end;
        const char *instant;
    } cases[] = {
        // No 00:00: the clocks go from 23:59 to 01:00.
        {"America/Santiago", "2024-09-08", false, "2024-09-08T04:00"},
        {"America/Santiago", "2024-09-08 00:00:00", false, "2024-09-08T04:00"},
        {"America/Santiago", "2024-09-07", true, "2024-09-08T04:00"},
        {"Asia/Beirut", "2024-03-31", false, "2024-03-30T22:00"},
        // 00:00 twice.
        {"America/Havana", "2024-11-03", false, "2024-11-03T04:00"},
        {"America/Havana", "2024-11-03 00:00", false, "2024-11-03T04:00"},
        {"America/Havana", "2024-11-02", true, "2024-11-03T04:00"},
        {"America/Havana", "2024-11-03", true, "2024-11-04T05:00"},
        {"Atlantic/Azores", "2024-10-27", false, "2024-10-27T00:00"},
        // The last hour of the day twice.
        {"America/Santiago", "2024-04-07", false, "2024-04-07T04:00"},
        {"America/Santiago", "2024-04-06 23:59", true, "2024-04-07T03:59"},
        // No such day.
        {"Pacific/Apia", "2011-12-29", true, "2011-12-30T10:00"},
        {"Europe/Berlin", "2024-03-31 02:30", false, "2024-03-31T01:00"},
        {"Europe/Berlin", "2024-10-27 01:59", false, "2024-10-26T23:59"},
        {"Europe/Berlin", "2024-10-27 03:00", false, "2024-10-27T02:00"},
        {"Europe/Berlin", "2024-10-27 02:30+02:00", false, "2024-10-27T00:30"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_text(time_of(cases[i].text, cases[i].zone, DATE_ORDER_UNKNOWN, cases[i].end),
                    fmt("%s:00.000Z", cases[i].instant));
    expect_contains(time_of("2024-10-27 02:30", "Europe/Berlin", DATE_ORDER_UNKNOWN, false), "comes twice");
    expect_contains(time_of("2024-10-27 01:00", "Europe/Dublin", DATE_ORDER_UNKNOWN, false), "comes twice");
    expect_contains(time_of("2024-11-03 00:30", "America/Havana", DATE_ORDER_UNKNOWN, true), "comes twice");
}

TEST(a_time_that_could_be_two_names_the_flag) {
    expect_contains(time_of("2027-11-26 09:00", NULL, DATE_ORDER_UNKNOWN, false), "--timezone");
    expect_contains(time_of("01/02/2027", "UTC", DATE_ORDER_UNKNOWN, false), "--date-order");
    expect_text(time_of("01/02/2027", "UTC", DATE_DAY_FIRST, false), "2027-02-01T00:00:00.000Z");
    expect_text(time_of("01/02/2027", "UTC", DATE_MONTH_FIRST, false), "2027-01-02T00:00:00.000Z");
    expect_contains(time_of("2027-02-30", "UTC", DATE_ORDER_UNKNOWN, false), "not in the calendar");
    expect_contains(time_of("1969-12-31", "UTC", DATE_ORDER_UNKNOWN, false), "1970");
    for (const char *const *text = LIST("26-11-27", "46352", "2027-11-26T", "2027-11-26 9:00 CET"); *text;
         text++)
        expect_contains(time_of(*text, "UTC", DATE_ORDER_UNKNOWN, false), "is not a date");
}

TEST(nothing_printed_can_steer_a_terminal) {
    g_autoptr(GString) out = g_string_new(NULL);
    terminal_escape(out, "é价\033[2J\n\xe2\x80\xae\xe2\x80\xac\xc2\x9b\xff");
    expect_text(out->str, "é价\\x1b[2J\\x0a\\xe2\\x80\\xae\\xe2\\x80\\xac\\xc2\\x9b\\xff");
}
