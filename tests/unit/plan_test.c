// Named sales, scheduled prices and the prior price, as functions of a state and a time.
#include <string.h>

#include "price/edit.h"
#include "support/test.h"

#define CNY currency_find("CNY", 3)
#define UNITS(whole) ((money)(whole)*10000)
#define HOUR_MS INT64_C(3600000)

static GStringChunk *texts_new(void) {
    return scope_own(g_string_chunk_new(1024), (GDestroyNotify)g_string_chunk_free);
}

// 100 CNY since the time 500.
static struct price planned(const char *plan) {
    return (struct price){CNY, UNITS(100), plan, 7, 500};
}

static struct edit decided(struct price current, int64_t now, struct edit edit) {
    edit_decide(&edit, &current, now, texts_new());
    return edit;
}

#define DECIDED(current, now, ...) decided(current, now, (struct edit){__VA_ARGS__})
#define BUSY_PLAN "90.0000/1000/5000,80.0000/2000/3000/a,80.0000/2500/4000/b;85.0000/3500,120.0000/4500"

TEST(the_lowest_of_the_sales_and_the_scheduled_regular_price_is_charged) {
    const struct {
        int64_t now;
        int amount, regular;
        int64_t sale_ends_at, until;
    } moments[] = {
        {999, 100, 100, SALE_NO_END, 1000}, {1000, 90, 100, 5000, 2000},
        {2000, 80, 100, 3000, 2500},        {2500, 80, 100, 4000, 3000},
        {3500, 80, 85, 4000, 4000},         {4000, 85, 85, SALE_NO_END, 4500},
        {4500, 90, 120, 5000, 5000},        {5000, 120, 120, SALE_NO_END, NO_BOUNDARY},
    };
    struct price price = planned(BUSY_PLAN);
    for (size_t i = 0; i < G_N_ELEMENTS(moments); i++) {
        struct price advanced = price_advance(price, moments[i].now, texts_new());
        assert_int_equal(advanced.regular, UNITS(moments[i].regular));
        assert_int_equal(price_next_boundary(&advanced), moments[i].until);
        for (int logged = 0; logged < 2; logged++) {
            struct quote quote = price_quote(logged ? &advanced : &price, moments[i].now);
            assert_int_equal(quote.amount, UNITS(moments[i].amount));
            assert_int_equal(quote.regular, UNITS(moments[i].regular));
            assert_int_equal(quote.sale_ends_at, moments[i].sale_ends_at);
            assert_int_equal(quote.until, moments[i].until);
        }
    }
    expect_text(price_advance(price, 5000, texts_new()).plan, "");
}

TEST(a_plan_is_written_as_it_was_read_and_a_damaged_one_is_refused) {
    struct price_plan plan;
    for (const char *const *text = LIST(BUSY_PLAN, "1.0000///x", ";1.0000/5", "|30/", "|30/CNY/2.00/9,1.00/9",
                                        BUSY_PLAN "|365/JPY/100/400,70/300,80/400");
         *text; text++) {
        expect(price_plan_parse(*text, &plan));
        expect_text(price_plan_store(&plan, texts_new()), *text);
    }
    for (const char *const *text =
             LIST("1///", "1///a b", fmt("1///%s", repeated("n", 65)), ";1", ";1/", "x", "|", "|0/",
                  "|30/XXX/1/2", "|30/JPY/1.5/2", "|30/CNY/1/2,", "|30/CNY/1/2;");
         *text; text++)
        expect(!price_plan_parse(*text, &plan));
}

TEST(the_longest_plan_fits_its_column) {
    const char *amount = "999999999999999.9999";
    const char *time = "253402300799999";
    size_t longest =
        SALES_MAX * strlen(fmt("%s/%s/%s/%s,", amount, time, time, repeated("n", SALE_NAME_MAX))) +
        (SCHEDULED_MAX + LOWS_MAX + 1) * strlen(fmt("%s/%s,", amount, time)) + strlen("|365/CLF/");
    expect(longest <= 4096);
}

TEST(an_edit_replaces_only_what_it_gives_and_does_not_keep) {
    const struct price price = planned("90.0000/1000/2000,80.0000/3000//a;110.0000/4000,120.0000/5000");
    const struct {
        const char *sales, *scheduled;
        unsigned keep;
        const char *plan;
    } cases[] = {
        {NULL, NULL, 0, price.plan},
        {"", NULL, 0, ";110.0000/4000,120.0000/5000"},
        {NULL, "", 0, "90.0000/1000/2000,80.0000/3000//a"},
        {"70.0000/1500/1600", "", KEEP_NAMED_SALES, "70.0000/1500/1600,80.0000/3000//a"},
        {"70.0000///a", "", KEEP_NAMED_SALES | KEEP_UNNAMED_SALES, "70.0000///a,90.0000/1000/2000"},
        {"", "115.0000/4000,130.0000/6000", KEEP_SCHEDULED, ";115.0000/4000,120.0000/5000,130.0000/6000"},
        {"70.0000/1/600", "", 0, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_text(DECIDED(price, 600, .sales = cases[i].sales, .scheduled = cases[i].scheduled,
                            .keep = cases[i].keep)
                        .after.plan,
                    cases[i].plan);
    assert_int_equal(DECIDED(price, 600, .sales = "70.0000/1500/", .keep = KEEP_UNNAMED_SALES).outcome,
                     EDIT_SALES_OVERLAP);
    assert_int_equal(DECIDED(price, 600, .scheduled = "1.0000/600").outcome, EDIT_SCHEDULED_IN_PAST);
    assert_int_equal(DECIDED(price, 600, .scheduled = "1.0010/700").outcome, EDIT_TOO_PRECISE);
    assert_int_equal(
        DECIDED(price, 600, .has_regular = true, .currency = currency_find("EUR", 3), .sales = "").outcome,
        EDIT_SALES_IN_OLD_CURRENCY);
}

TEST(ended_sales_do_not_count_towards_the_limit) {
    const char *full = "";
    for (int i = 0; i < SALES_MAX; i++)
        full = fmt("%s%s90.0000/%d/%d", full, i ? "," : "", 1000 + i, 1001 + i);
    struct edit another = {.sales = "80.0000///a", .keep = KEEP_UNNAMED_SALES};
    assert_int_equal(decided(planned(full), 1000, another).outcome, EDIT_TOO_MANY_SALES);
    assert_int_equal(decided(planned(full), 1001, another).outcome, EDIT_UPDATED);
}

TEST(a_guard_judges_a_scheduled_price_once_and_against_the_present_one) {
    const struct price price = planned(";900.0000/1000");
    assert_int_equal(DECIDED(price, 600, .scheduled = "901.0000/1000", .max_move = UNITS(5)).outcome,
                     EDIT_MOVE_TOO_LARGE);
    assert_int_equal(
        DECIDED(price, 600, .scheduled = "900.0000/1000,0.0000/2000", .max_move = UNITS(5)).outcome,
        EDIT_MOVE_TOO_LARGE);
    assert_int_equal(
        DECIDED(price, 600, .scheduled = "900.0000/1000,500.0000/2000", .max_move = UNITS(5)).outcome,
        EDIT_UPDATED);
    assert_int_equal(
        DECIDED(price, 1000, .has_regular = true, .regular = UNITS(901), .max_move = UNITS(5)).outcome,
        EDIT_UPDATED);
}

TEST(a_sale_is_never_charged_only_if_no_regular_price_of_its_time_is_higher) {
    const struct price price =
        planned("100.0000/1000/2000,105.0000/2000/3001,105.0000/4000/;110.0000/3000,90.0000/4000");
    assert_int_equal(price_count_sales_never_charged(&price, 600), 2);
    assert_int_equal(price_count_sales_never_charged(&price, 2000), 1);
}

// What was charged in each hour; 0 for no price.
static money plain_prior_price(const money *charged, int now, int window_hours) {
    int began = now;
    while (began > 0 && charged[began - 1] == charged[now])
        began--;
    money lowest = NO_AMOUNT;
    for (int hour = MAX(began - window_hours, 0); hour < began; hour++)
        lowest = charged[hour] ? MIN(lowest, charged[hour]) : lowest;
    return lowest;
}

static struct edit random_edit(GRand *random, int64_t now) {
    int amount = g_rand_int_range(random, 1, 12);
    int64_t starts_at = now + g_rand_int_range(random, 1, 60) * HOUR_MS;
    const char *sale = fmt("%d.0000/%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT, amount, starts_at - 5 * HOUR_MS,
                           starts_at + g_rand_int_range(random, 1, 90) * HOUR_MS);
    switch (g_rand_int_range(random, 0, 9)) {
    case 0:
        return (struct edit){.kind = EDIT_DELETE};
    case 1:
        return (struct edit){.kind = EDIT_CANCEL_SALE, .sale_name = "a"};
    case 2:
        return (struct edit){.sales = sale, .keep = KEEP_NAMED_SALES};
    case 3:
    case 4:
        return (struct edit){.sales = fmt("%s/%c", sale, g_rand_int_range(random, 'a', 'd')),
                             .keep = KEEP_NAMED_SALES | KEEP_UNNAMED_SALES};
    case 5:
        return (struct edit){.scheduled = fmt("%d.0000/%" G_GINT64_FORMAT, amount, starts_at),
                             .keep = KEEP_SCHEDULED};
    default:
        return (struct edit){.has_regular = true, .regular = UNITS(amount), .currency = CNY};
    }
}

// Boundaries fall on whole hours, and are logged late or never. Writes come only in hours without one.
TEST(the_prior_price_is_what_the_whole_history_gives) {
    enum { HOURS = 1500, START = 100 };
    GRand *random = seeded_random();
    for (int round = 0; round < 60; round++) {
        size_t mark = scope_mark();
        GStringChunk *texts = texts_new();
        int days = g_rand_int_range(random, 1, 8);
        struct price state = {.plan = fmt("|%d/", days)};
        money charged[HOURS] = {0};
        for (int hour = START; hour < HOURS; hour++) {
            int64_t now = hour * HOUR_MS;
            if (g_rand_int_range(random, 0, 40) == 0)
                state = price_advance(state, now, texts);
            if (g_rand_int_range(random, 0, 2 + round) == 0 && price_quote(&state, now - 1).until != now &&
                state.updated_at != now) {
                struct edit edit = random_edit(random, now);
                edit_decide(&edit, &state, now, texts);
                edit.after.updated_at = now;
                state = edit_changes(&edit) ? price_follow(&edit.before, edit.after, texts) : state;
            }
            struct quote quote = price_quote(&state, now);
            charged[hour] = state.currency ? quote.amount : 0;
            if (state.currency && quote.prior != plain_prior_price(charged, hour, days * 24))
                test_fail("round %d, hour %d: %s", round, hour, state.plan);
        }
        scope_release(mark);
    }
}

TEST(a_price_that_rises_every_minute_keeps_few_lows_and_errs_only_a_little_and_downwards) {
    enum { DAYS = 30, MINUTES = DAYS * 24 * 60 };
    GRand *random = seeded_random();
    struct lows lows;
    lows_init(&lows, DAYS);
    for (int minute = 0; minute < 3 * MINUTES; minute += g_rand_int_range(random, 0, 5000) ? 1 : 600) {
        lows_note(&lows, minute * INT64_C(60000), CNY, UNITS(minute));
        money prior = lows_prior_price(&lows);
        expect(lows.count <= LOWS_MAX);
        expect(minute == 0 || prior <= UNITS(MAX(minute - MINUTES, 0)));
        expect(minute == 0 || prior + UNITS(MINUTES + MINUTES / 16 + 600) >= UNITS(minute));
    }
}

TEST(another_currency_starts_the_prior_price_afresh) {
    struct lows lows;
    lows_init(&lows, 30);
    lows_note(&lows, 1, CNY, UNITS(5));
    lows_note(&lows, 2, NULL, 0);
    lows_note(&lows, 3, CNY, UNITS(9));
    assert_int_equal(lows_prior_price(&lows), UNITS(5));
    lows_note(&lows, 4, currency_find("EUR", 3), UNITS(9));
    assert_int_equal(lows_prior_price(&lows), NO_AMOUNT);
}
