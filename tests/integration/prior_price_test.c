// The prior price: the lowest that was charged in a list's window before the present price began.
#include "integration/outside.h"
#include "support/lists.h"
#include "support/plans.h"

#include <inttypes.h>

#define HOUR_MS INT64_C(3600000)
#define expect_prior(instance, id, prior) expect_field(price_get(instance, id), "/prior_price", prior)

static struct stack start_with_window(int instances) {
    struct stack s = stack_start(instances, LIST(WITH_ADMIN));
    list_set(s.a, "default", "'prior_price_days':30");
    return s;
}

TEST(it_counts_writes_sql_edits_and_boundaries_and_outlives_a_delete_and_the_history) {
    struct stack s = start_with_window(2);
    expect_field(price_set(s.a, "42", "100"), "/prior_price", "null");
    expect_field(price_set(s.a, "42", "120"), "/prior_price", "100.00");
    sql_update(s.db, "42", "90");
    eventually(serves(s.b, "42", "90.00"));
    expect_prior(s.b, "42", "100.00");
    plan_put(s.a, "42", "{'regular_price':'130','sale':{'name':'a','price':'90'}}");
    expect_prior(s.b, "42", "100.00");
    plan_await(plan_schedule_soon(s.a, "", "42", "80", ""));
    expect_prior(s.b, "42", "90.00");

    eventually(*plan_logged_times(s.db, "42"));
    expect_field(api(s.a, "GET", "/products/42/price/history"), "/changes/0/new/prior_price", "90.00");
    expect_status(price_delete(s.a, "42"), 204);
    db_query(s.db, "DELETE FROM price_changes WHERE revision < %" PRId64,
             db_number(s.db, "SELECT head FROM prices_revision"));
    price_set(s.a, "42", "150");
    expect_prior(s.b, "42", "80.00");
    expect_field(api(s.b, "POST", "/prices/lookup", .body = json_fmt("{'ids':['42']}")),
                 "/prices/0/prior_price", "80.00");
    expect_field(api(s.b, "GET", "/prices"), "/prices/0/prior_price", "80.00");
    expect_field(plan_get_at(s.b, "42", clock_wall_ms()), "/prior_price", "80.00");

    list_set(s.a, "default", "'prior_price_days':60");
    expect_prior(s.b, "42", "80.00");
    list_set(s.a, "default", "'prior_price_days':0");
    expect_prior(s.b, "42", NULL);
    expect_field(price_set(s.a, "new", "1"), "/prior_price", NULL);
}

TEST(a_reload_of_the_table_does_not_interrupt_a_reduction) {
    struct stack s = start_with_window(1);
    price_set(s.a, "42", "100");
    plan_put(s.a, "42", "{'sale':{'name':'a','price':'80'}}");
    db_query(s.db, "DELETE FROM prices");
    eventually(serves(s.a, "42", NULL));
    sql_insert(s.db, "42", "100");
    eventually(serves(s.a, "42", "80.00"));
    expect_prior(s.a, "42", "100.00");
    list_set(s.a, "default", "'prior_price_days':60");
    expect_prior(s.a, "42", "100.00");
}

TEST(a_reverted_price_counts_unless_it_was_a_mistake) {
    struct stack s = start_with_window(1);
    catalogue_fill(s.a, "", 2, "120");
    catalogue_fill(s.a, "", 2, "100");
    catalogue_fill(s.a, "?batch=bad", 2, "1");
    price_set(s.a, "p1", "110");
    expect_field(api(s.a, "POST", "/batches/bad/revert"), "/reverted", "1");
    expect_prior(s.a, "p0", "1.00");
    expect_prior(s.a, "p1", "1.00");

    expect_field(api(s.a, "POST", "/batches/bad/revert?mistake=true"), "/skipped_count", "1");
    expect_prior(s.a, "p0", "120.00");
    expect_prior(s.a, "p1", "100.00");
    list_set(s.a, "default", "'prior_price_days':0");
    list_set(s.a, "default", "'prior_price_days':30");
    expect_prior(s.a, "p0", "120.00");
    expect_prior(s.a, "p1", "100.00");
}

TEST(turning_it_on_reaches_every_product_also_one_that_changes_meanwhile) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN));
    catalogue_fill(s.a, "", 1100, "50");
    price_set(s.a, "p999", "70");
    expect_status(price_delete(s.a, "p5"), 204);
    expect_prior(s.b, "p999", NULL);

    struct tap *history = proxy_hold_reply(s.a->mysql, "price_mistakes m");
    struct call *turning_on = list_put_begin(s.a, "default", "'prior_price_days':30");
    tap_wait(history, 1);
    price_set(s.b, "p0", "40");
    price_set(s.b, "p0", "60");
    tap_release(history);
    expect_status(call_finish(turning_on), 200);
    expect_prior(s.b, "p0", "40.00");
    expect_prior(s.b, "p999", "50.00");
    expect_prior(s.b, "p1", "null");
    expect_field(price_set(s.b, "p5", "90"), "/prior_price", "50.00");
    expect_field(api(s.b, "GET", "/products/p1/price/history"), "/changes/0/source", "prior");

    int64_t head = db_number(s.db, "SELECT head FROM prices_revision");
    list_set(s.a, "default", "'prior_price_days':30");
    assert_int_equal(db_number(s.db, "SELECT head FROM prices_revision"), head);
}

TEST(a_request_that_stops_half_way_says_so_and_a_repeat_finishes) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN));
    price_set(s.a, "42", "50");
    price_set(s.a, "42", "70");
    proxy_rewrite(s.a->mysql, "price_mistakes m", "no_such_table m");
    expect_problem(list_put(s.a, "default", "'prior_price_days':30"), 504, "outcome_unknown");
    expect_prior(s.b, "42", NULL);
    list_set(s.b, "default", "'prior_price_days':30");
    expect_prior(s.a, "42", "50.00");
}

enum { HOURS = 100 * 24, PRODUCTS = 60 };

// Appends the rows that release 0.1.0 would have logged, and fills in what was charged in each hour.
static void make_history(GString *rows, int product, int64_t start, int *charged, GRand *random) {
    const char *old = "0, 0, NULL, NULL, ''";
    for (int hour = 0; hour < HOURS; hour += g_rand_int_range(random, 1, 20 + 10 * product)) {
        int regular = g_rand_int_range(random, 0, 10) ? g_rand_int_range(random, 5, 15) : 0;
        int sale = regular && g_rand_boolean(random) ? g_rand_int_range(random, 1, 15) : 0;
        int starts = hour + g_rand_int_range(random, -5, 60);
        int ends = MIN(starts + g_rand_int_range(random, 1, 100), HOURS - 1);
        // A boundary at the very instant of a write would make a price that lasts for no time.
        starts += starts % 2 == 0;
        ends -= ends % 2 == 0;
        hour += hour % 2;
        sale = starts < ends ? sale : 0;
        for (int later = hour; later < HOURS; later++)
            charged[later] = sale && later >= starts && later < ends ? MIN(sale, regular) : regular;
        const char *sales =
            sale ? fmt("%d.0000/%" PRId64 "/%" PRId64, sale, start + starts * HOUR_MS, start + ends * HOUR_MS)
                 : "";
        const char *new =
            fmt("%d, %" PRId64 ", %s, '%s'", 1 + hour * PRODUCTS + product, start + hour * HOUR_MS,
                regular ? fmt("'CNY', %d", regular) : "NULL, NULL", sales);
        if (hour >= HOURS)
            break;
        g_string_append_printf(rows, "%s(1, 'api', 'default', 'p%d', %s, %s)", rows->len ? "," : "", product,
                               new, old);
        old = new;
    }
}

static const char *plain_prior_price(const int *charged, int days) {
    int began = HOURS - 1;
    while (began > 0 && charged[began - 1] == charged[HOURS - 1])
        began--;
    int lowest = G_MAXINT;
    for (int hour = MAX(began - days * 24, 0); hour < began; hour++)
        lowest = charged[hour] ? MIN(lowest, charged[hour]) : lowest;
    return lowest == G_MAXINT ? "null" : fmt("%d.00", lowest);
}

TEST(turning_it_on_gives_what_the_whole_history_gives) {
    struct db *db = db_shared();
    tables_create(db);
    int(*charged)[HOURS] = scope_alloc(PRODUCTS * sizeof *charged);
    GString *rows = g_string_new(NULL);
    GRand *random = seeded_random();
    int64_t start = clock_wall_ms() - HOURS * HOUR_MS;
    for (int product = 0; product < PRODUCTS; product++)
        make_history(rows, product, start, charged[product], random);
    db_query(db,
             "INSERT INTO price_changes (nonce, source, price_list, product_id, revision, changed_at_ms, "
             "new_currency, new_price, "
             "new_sales, old_version, old_updated_at_ms, old_currency, old_price, old_sales) VALUES %s;"
             "INSERT INTO price_states SELECT price_list, product_id, revision, changed_at_ms, new_currency, "
             "new_price, new_sales "
             "FROM price_changes WHERE revision IN (SELECT MAX(revision) FROM price_changes WHERE revision "
             "GROUP BY product_id);"
             "INSERT INTO prices SELECT product_id, price, currency, price_list FROM price_states WHERE "
             "price IS NOT NULL",
             (char *)scope_own(g_string_free(rows, false), g_free));
    process_output(LIST(priced_binary(), "epoch", "--mysql-url", db_url(db, db->port)));
    struct stack s = stack_start_on(db, cache_start(NULL), 1, LIST(WITH_ADMIN));
    const int windows[] = {30, 2, 90, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
        list_set(s.a, "default", fmt("'prior_price_days':%d", windows[i]));
        for (int product = 0; product < PRODUCTS; product++)
            if (charged[product][HOURS - 1])
                expect_prior(s.a, fmt("p%d", product), plain_prior_price(charged[product], windows[i]));
    }
}
