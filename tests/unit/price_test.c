// Ids, lists, sales, the forms in which a price is cached, and the rules of an edit.
#include <string.h>

#include "price/edit.h"
#include "price/entry.h"
#include "price/guard.h"
#include "price/lists.h"
#include "support/test.h"

#define CURRENCY(code) currency_find(code, 3)
#define UNITS(whole) ((money)(whole)*10000)

// 100 CNY at version 7, with a sale at 80 from 1000 to 2000 and one at 120 from 3000 on.
static struct price on_sale(void) {
    return (struct price){CURRENCY("CNY"), UNITS(100), "80.0000/1000/2000,120.0000/3000/", 7, 500};
}

static struct price plain(void) {
    return (struct price){CURRENCY("CNY"), UNITS(100), "", 7, 500};
}

TEST(an_id_is_up_to_128_bytes_of_utf8_without_controls) {
    for (const char *const *id = LIST("42", " a/b+c%20 ", "{}:'\"\\", "价格", "\xc2\xa0", repeated("é", 64));
         *id; id++)
        assert_null(product_id_fault(*id, strlen(*id)));
    for (const char *const *id = LIST("", repeated("x", 129), "a\n", "\x7f", "\xc2\x85", "\xff", "\xc0\xaf",
                                      "\xed\xa0\x80", "\xe4\xbb");
         *id; id++)
        assert_non_null(product_id_fault(*id, strlen(*id)));
    assert_non_null(product_id_fault("a\0b", 3));
}

TEST(a_key_keeps_its_list_and_id_apart) {
    char storage[KEY_SIZE];
    struct key key = key_make(storage, "de", "a:b");
    expect_text(key_id(key), "a:b");
    expect_text(key_id(key_view(storage)), "a:b");
    assert_int_equal(key_view(storage).hash, key.hash);
    expect(!key_make_checked(&key, storage, "de:a", 4, "b", 1));
    expect(!key_make_checked(&key, storage, "d\0e", 3, "b", 1));
    expect(!key_make_checked(&key, storage, repeated("l", 33), 33, "b", 1));
    expect(key_make_checked(&key, storage, repeated("l", 32), 32, repeated("i", 128), 128));
}

TEST(lists_are_read_with_their_currencies) {
    g_autoptr(price_lists_ref) lists = price_lists_parse("", "de:eur, us:USD", NULL);
    assert_null(price_lists_find(lists, "default")->currency);
    assert_ptr_equal(price_lists_find(lists, "de")->currency, CURRENCY("EUR"));
    assert_ptr_equal(price_lists_find(lists, "us")->currency, CURRENCY("USD"));
    assert_null(price_lists_find(lists, "DE"));
    for (const char *const *bad = LIST("de", "de:EURO", "de:EUR,de:USD", "default:EUR", "d e:EUR"); *bad;
         bad++) {
        g_autoptr(GError) error = NULL;
        assert_null(price_lists_parse("CNY", *bad, &error));
        expect_contains(error->message, "PRICED_LISTS");
    }
}

TEST(a_sale_includes_its_start_and_excludes_its_end_and_the_lower_price_wins) {
    const struct {
        int64_t now;
        money amount;
        bool in_sale;
        int64_t until;
        const char *etag;
    } moments[] = {
        {999, UNITS(100), false, 1000, "\"7-0\""},        {1000, UNITS(80), true, 2000, "\"7-1\""},
        {1999, UNITS(80), true, 2000, "\"7-1\""},         {2000, UNITS(100), false, 3000, "\"7-2\""},
        {3000, UNITS(100), true, SALE_NO_END, "\"7-3\""},
    };
    struct price price = on_sale();
    for (size_t i = 0; i < G_N_ELEMENTS(moments); i++) {
        struct quote quote = price_quote(&price, moments[i].now);
        char etag[ETAG_SIZE];
        price_etag(&price, &quote, etag);
        assert_int_equal(quote.amount, moments[i].amount);
        assert_int_equal(quote.in_sale, moments[i].in_sale);
        assert_int_equal(quote.until, moments[i].until);
        expect_text(etag, moments[i].etag);
    }
}

TEST(sales_are_sorted_and_may_touch_but_not_overlap) {
    struct sales sales = {2, {{UNITS(2), 20, SALE_NO_END, ""}, {UNITS(1), SALE_NO_START, 20, ""}}};
    expect(sales_arrange(&sales));
    g_autoptr(GString) text = g_string_new(NULL);
    sales_append(text, &sales);
    expect_text(text->str, "1.0000//20,2.0000/20/");
    sales.items[1].starts_at = 19;
    expect(!sales_arrange(&sales));
    expect(sales_parse(repeated("1/1/2,", SALES_MAX), &sales));
    expect(!sales_parse(repeated("1/1/2,", SALES_MAX + 1), &sales));
}

TEST(a_weak_etag_matches_only_a_weak_comparison) {
    expect(etag_listed("\"1-0\", \"7-0\"", "\"7-0\"", false));
    expect(etag_listed("*", "\"7-0\"", false));
    expect(etag_listed("W/\"7-0\"", "\"7-0\"", true));
    expect(!etag_listed("W/\"7-0\"", "\"7-0\"", false));
    expect(!etag_listed("\"17-0\"", "\"7-0\"", true));
}

static struct entry *parsed(const char *text) {
    return scope_own(entry_parse(key_view("default:42"), text), (GDestroyNotify)entry_unref);
}

TEST(an_entry_is_written_as_it_was_read) {
    for (const char *const *text =
             LIST("9223372036854775807 9007199254740991 1 7 500 KWD 999999999999999.999 ",
                  "1 2 3 7 500 CNY 100.00 80.0000/1000/2000,120.0000/3000/", "1 2 3 0 0 -");
         *text; text++) {
        g_autoptr(GString) out = g_string_new(NULL);
        entry_append(out, parsed(*text));
        expect_text(out->str, *text);
    }
}

TEST(a_damaged_entry_is_no_entry) {
    for (const char *const *text = LIST("", "100", "1 2 3", "1 2 3 7 500 CNY 100.00", "1 2 3 7 500 XXX 1 ",
                                        "1 2 3 7 500 JPY 1.5 ", "1 2 3 7 500 CNY -1 ", "1 2 3 7 500 CNY 1 x",
                                        "1 -2 3 0 0 -", "1 18446744073709551617 3 0 0 -");
         *text; text++)
        assert_null(parsed(*text));
}

TEST(an_entry_passes_only_in_its_epoch_and_at_or_above_the_floor) {
    const struct entry *entry = parsed("5 10 0 0 0 -");
    expect(entry_passes(entry, (struct floor){5, 10}));
    expect(!entry_passes(entry, (struct floor){5, 11}));
    expect(!entry_passes(entry, (struct floor){6, 0}));
    expect(!entry_passes(entry, (struct floor){4, 0}));
}

static enum edit_outcome decide(struct price current, int64_t now, struct edit edit) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    edit_decide(&edit, &current, now, texts);
    return edit.outcome;
}

#define expect_outcome(outcome, current, now, ...) \
    assert_int_equal(decide(current, now, (struct edit){__VA_ARGS__}), outcome)
#define REGULAR(amount) .has_regular = true, .regular = (amount)

TEST(an_edit_takes_its_own_currency_then_the_products_then_the_lists) {
    expect_outcome(EDIT_NEEDS_CURRENCY, PRICE_ABSENT, 0, REGULAR(5000));
    expect_outcome(EDIT_TOO_PRECISE, PRICE_ABSENT, 0, REGULAR(5000), .list_currency = CURRENCY("JPY"));
    expect_outcome(EDIT_CREATED, PRICE_ABSENT, 0, REGULAR(5000), .list_currency = CURRENCY("JPY"),
                   .currency = CURRENCY("EUR"));
    expect_outcome(EDIT_UPDATED, plain(), 0, REGULAR(5000), .list_currency = CURRENCY("JPY"));
    expect_outcome(EDIT_UNCHANGED, plain(), 0, REGULAR(UNITS(100)));
}

TEST(an_edit_never_turns_an_amount_into_another_currency_or_a_discount_into_the_price) {
    expect_outcome(EDIT_NEEDS_PRICE, plain(), 0, .currency = CURRENCY("EUR"), .sales = "");
    expect_outcome(EDIT_SALES_IN_OLD_CURRENCY, on_sale(), 0, REGULAR(UNITS(9)), .currency = CURRENCY("EUR"));
    expect_outcome(EDIT_TOO_PRECISE, plain(), 0, .sales = "0.0010//");
    expect_outcome(EDIT_SALE_RUNNING, on_sale(), 1500, REGULAR(UNITS(80)), .named_price = true);
    expect_outcome(EDIT_UPDATED, on_sale(), 1500, REGULAR(UNITS(80)));
    expect_outcome(EDIT_UPDATED, on_sale(), 2000, REGULAR(UNITS(80)), .named_price = true);
}

TEST(conditions_are_checked_against_the_current_state) {
    const struct price tombstone = {.plan = "", .version = 9};
    expect_outcome(EDIT_DELETED, plain(), 0, .kind = EDIT_DELETE, .if_match = "\"7-0\"");
    expect_outcome(EDIT_CONDITION_FAILED, on_sale(), 1000, .kind = EDIT_DELETE, .if_match = "\"7-0\"");
    expect_outcome(EDIT_CONDITION_FAILED, tombstone, 0, .kind = EDIT_DELETE, .if_match = "*");
    expect_outcome(EDIT_CONDITION_FAILED, plain(), 0, REGULAR(0), .if_none_match = "*");
    expect_outcome(EDIT_CONDITION_FAILED, plain(), 0, REGULAR(0), .has_if_version = true);
    expect_outcome(EDIT_CREATED, tombstone, 0, REGULAR(0), .currency = CURRENCY("EUR"),
                   .has_if_version = true);
    expect_outcome(EDIT_SKIPPED, tombstone, 0, .kind = EDIT_RESTORE, .restored = plain(),
                   .undone = on_sale());
    expect_outcome(EDIT_CREATED, tombstone, 0, .kind = EDIT_RESTORE, .restored = plain(),
                   .undone = PRICE_ABSENT);
}

TEST(a_max_move_is_a_factor_above_one) {
    money factor;
    expect(guard_parse_factor("1.5", &factor));
    assert_int_equal(factor, 15000);
    for (const char *const *bad = LIST("", "1", "1.0", "0", "0.5", "-5", "5x", "1e3", "1.00001"); *bad; bad++)
        expect(!guard_parse_factor(*bad, &factor));
}

#define FIVE_TIMES .max_move = UNITS(5)

TEST(a_guarded_edit_moves_at_most_the_factor_either_way_and_never_to_zero) {
    expect_outcome(EDIT_UPDATED, plain(), 0, REGULAR(UNITS(500)), FIVE_TIMES);
    expect_outcome(EDIT_MOVE_TOO_LARGE, plain(), 0, REGULAR(UNITS(500) + 100), FIVE_TIMES);
    expect_outcome(EDIT_UPDATED, plain(), 0, REGULAR(UNITS(20)), FIVE_TIMES);
    expect_outcome(EDIT_MOVE_TOO_LARGE, plain(), 0, REGULAR(UNITS(20) - 100), FIVE_TIMES);
    expect_outcome(EDIT_MOVE_TOO_LARGE, plain(), 0, REGULAR(0), FIVE_TIMES);
    expect_outcome(EDIT_MOVE_TOO_LARGE, plain(), 0, .sales = "90.0000//5,19.0000/5/", FIVE_TIMES);
    expect_outcome(EDIT_MOVE_TOO_LARGE, plain(), 0, REGULAR(UNITS(100)), .currency = CURRENCY("EUR"),
                   FIVE_TIMES);
    expect_outcome(EDIT_DELETED, plain(), 0, .kind = EDIT_DELETE, FIVE_TIMES);

    struct price huge = {CURRENCY("CNY"), UNITS(999999999999999), "", 7, 500};
    expect_outcome(EDIT_UPDATED, huge, 0, REGULAR(UNITS(1)), .max_move = huge.regular);
    expect_outcome(EDIT_MOVE_TOO_LARGE, huge, 0, REGULAR(UNITS(1)), .max_move = huge.regular - 1);
}

TEST(a_guard_measures_a_first_price_only_against_itself) {
    const struct price starts[] = {PRICE_ABSENT, {CURRENCY("CNY"), 0, "", 7, 500}};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        struct price after = {CURRENCY("CNY"), UNITS(900), "800.0000//", 0, 0};
        assert_int_equal(guard_judge(&starts[i], &after, UNITS(5)).fault, GUARD_PASSED);
        after.plan = "8.0000//";
        assert_int_equal(guard_judge(&starts[i], &after, UNITS(5)).fault, GUARD_TOO_FAR);
    }
    expect_outcome(EDIT_MOVE_TOO_LARGE, PRICE_ABSENT, 0, REGULAR(0), .currency = CURRENCY("EUR"), FIVE_TIMES);
    expect_outcome(EDIT_UNCHANGED, starts[1], 0, REGULAR(0), FIVE_TIMES);
}

TEST(a_guard_passes_a_sale_that_is_kept_or_cut_short) {
    const struct price giveaway = {CURRENCY("CNY"), UNITS(100), "0.0000/10/20", 7, 500};
    expect_outcome(EDIT_UPDATED, giveaway, 0, REGULAR(UNITS(110)), FIVE_TIMES);
    expect_outcome(EDIT_UPDATED, giveaway, 0, .sales = "0.0000/10/15,90.0000/30/", FIVE_TIMES);
    expect_outcome(EDIT_MOVE_TOO_LARGE, giveaway, 0, .sales = "0.0000/10/21", FIVE_TIMES);
}

TEST(the_worst_move_sorts_first) {
    const struct guard_result sorted[] = {{GUARD_OTHER_CURRENCY, GUARD_REGULAR, 5, 5},
                                          {GUARD_ZERO, GUARD_REGULAR, 9, 0},
                                          {GUARD_ZERO, GUARD_SALE, 5, 0},
                                          {GUARD_TOO_FAR, GUARD_REGULAR, 100, 1},
                                          {GUARD_TOO_FAR, GUARD_REGULAR, 1000, 99000},
                                          {GUARD_PASSED}};
    for (size_t i = 1; i < G_N_ELEMENTS(sorted); i++)
        expect(guard_compare(&sorted[i - 1], &sorted[i]) < 0 &&
               guard_compare(&sorted[i], &sorted[i - 1]) > 0);
}
