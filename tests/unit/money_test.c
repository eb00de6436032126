#include "price/money.h"

#include <string.h>

#include "support/test.h"

static const char *written(money amount, unsigned decimals) {
    g_autoptr(GString) out = g_string_new(NULL);
    money_append(out, amount, decimals);
    return fmt("%s", out->str);
}

struct reading {
    const char *text;
    enum money_result result;
    money amount;
};

static void expect_readings(const struct reading *readings, bool as_number) {
    for (; readings->text; readings++) {
        money amount = 0;
        enum money_result result = as_number ? money_parse_number(readings->text, &amount)
                                             : money_parse(readings->text, strlen(readings->text), &amount);
        if (result != readings->result || amount != readings->amount)
            test_fail("\"%s\" gave result %d and amount %" G_GUINT64_FORMAT, readings->text, result, amount);
    }
}

TEST(text_is_read_exactly_or_refused) {
    static const struct reading readings[] = {
        {"0", MONEY_OK, 0},
        {"0.0001", MONEY_OK, 1},
        {"19.99", MONEY_OK, 199900},
        {"007.50", MONEY_OK, 75000},
        {"1.50000000000000000000000000", MONEY_OK, 15000},
        {"999999999999999.9999", MONEY_OK, 9999999999999999999U},
        {"1000000000000000", MONEY_TOO_LARGE, 0},
        {"18446744073709551616", MONEY_TOO_LARGE, 0},
        {"0.00001", MONEY_TOO_PRECISE, 0},
        {"-0.01", MONEY_NEGATIVE, 0},
        {0},
    };
    expect_readings(readings, false);
    for (const char *const *text = LIST("", "-", ".", ".5", "5.", "+1", " 1", "1 ", "1,5", "1.2.3", "1e2",
                                        "0x10", "NaN", "¥10", "１");
         *text; text++)
        expect_readings((struct reading[]){{*text, MONEY_MALFORMED, 0}, {0}}, false);
}

TEST(exponents_move_the_point_and_never_overflow) {
    static const struct reading readings[] = {
        {"1e2", MONEY_OK, 1000000},
        {"1999E-2", MONEY_OK, 199900},
        {"0.00001e+1", MONEY_OK, 1},
        {"1e14", MONEY_OK, 1000000000000000000},
        {"0e99999999999999999999", MONEY_OK, 0},
        {"1e15", MONEY_TOO_LARGE, 0},
        {"1e99999999999999999999", MONEY_TOO_LARGE, 0},
        {"1e-5", MONEY_TOO_PRECISE, 0},
        {"1e-99999999999999999999", MONEY_TOO_PRECISE, 0},
        {0},
    };
    expect_readings(readings, true);
}

TEST(any_amount_is_written_as_it_was_read) {
    GRand *random = seeded_random();
    const char *const codes[] = {"JPY", "CNY", "KWD", "CLF"};
    for (int round = 0; round < 20000; round++) {
        const struct currency *currency = currency_find(codes[round % 4], 3);
        const char *text = random_amount(random, currency->decimals);
        money amount = 0;
        assert_int_equal(money_parse(text, strlen(text), &amount), MONEY_OK);
        expect(money_fits(amount, currency));
        expect_text(written(amount, currency->decimals), text);

        const char *finer = fmt("%s%s1", text, currency->decimals ? "" : ".");
        expect(money_parse(finer, strlen(finer), &amount) == MONEY_TOO_PRECISE ||
               !money_fits(amount, currency));
    }
}

TEST(currencies_are_found_in_any_case_with_their_decimals) {
    assert_ptr_equal(currency_find("eUr", 3), currency_find("EUR", 3));
    assert_int_equal(currency_find("JPY", 3)->decimals, 0);
    assert_int_equal(currency_find("AED", 3)->decimals, 2);
    assert_int_equal(currency_find("KWD", 3)->decimals, 3);
    for (const char *const *code = LIST("", "EU", "EURO", "RMB", "XAU", "XXX"); *code; code++)
        assert_null(currency_find(*code, strlen(*code)));
}
