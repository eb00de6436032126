// What plans, the prior price, boundaries and ?at= cost.
#include "bench/load.h"
#include "support/lists.h"
#include "support/plans.h"

#include <stdio.h>

#define PLANNED ", with plans"

enum {
    MEDIUM_CATALOGUE = 100000,
    LOOKUP_IDS = 100,
    PATCH_LIMIT = 1000,
    LONG_HISTORY = 100000,
    SAMPLES = 400
};

static struct instance *serve_with_admin(const struct bench *bench, const struct catalogue *catalogue) {
    return serve(bench, catalogue, LIST(WITH_ADMIN));
}

// Each item has the product's price of the second generation between `before` and `after`.
static void edit_all(const struct instance *priced, const struct catalogue *catalogue, const char *before,
                     const char *after) {
    for (int first = 1; first <= catalogue->products; first += PATCH_LIMIT) {
        size_t mark = scope_mark();
        g_autoptr(GString) items = g_string_new(NULL);
        for (int n = first; n < first + PATCH_LIMIT; n++)
            g_string_append_printf(items, "%s{'product_id':'%d',%s%d%s}", n > first ? "," : "", n, before,
                                   catalogue_price(n, 2), after);
        expect_success(api(priced, "PATCH", "/prices", .headers = {"Prefer: return=minimal"},
                           .body = json_fmt("{'prices':[%s]}", items->str)));
        scope_release(mark);
    }
}

// Every product gets a prior price, a scheduled price and two sales.
static void give_plans(const struct instance *priced, const struct catalogue *catalogue) {
    double began = seconds_now();
    list_set(priced, "default", "'prior_price_days':30");
    printf("  prior price turned on for %d products in %.1f s\n", catalogue->products, seconds_now() - began);
    edit_all(
        priced, catalogue, "'regular_price':",
        ",'scheduled':[{'regular_price':5000,'starts_at':'" FAR_FUTURE "'}],'sales':["
        "{'name':'easter','price':900,'starts_at':'2998-04-01T00:00:00Z','ends_at':'2998-04-08T00:00:00Z'},"
        "{'name':'black-friday','price':800,'starts_at':'2998-11-26T00:00:00Z','ends_at':'2998-11-30T00:00:"
        "00Z'}]");
}

static void compare(const struct bench *bench, const char *side, struct load plain,
                    const struct load *planned) {
    struct load other = plain;
    other.server = planned->server;
    other.catalogue = planned->catalogue;
    for (int round = 0; round < bench->rounds; round++) {
        load_run(bench, fmt("%s" PLANNED, side), other);
        load_run(bench, side, plain);
    }
    report_faster(bench->report, fmt("%s" PLANNED, side), side);
}

static void compare_catalogues(const struct bench *bench, int products) {
    size_t mark = scope_mark();
    struct catalogue *without = catalogue_new(bench, products, NUMERIC_IDS);
    struct catalogue *with = catalogue_new(bench, products, NUMERIC_IDS);
    struct load planned = {serve_with_admin(bench, with), .catalogue = with};
    give_plans(planned.server, with);
    catalogue_read(with, planned.server, 1, products);
    struct instance *plain = serve_warm(bench, without, NULL);
    const char *size = thousands(products);
    compare(bench, fmt("hit among %s", size), (struct load){plain, without, .source = "detail=memory"},
            &planned);
    compare(bench, fmt("lookup among %s", size), (struct load){plain, without, .lookup_ids = LOOKUP_IDS},
            &planned);
    if (products == MEDIUM_CATALOGUE)
        compare(bench, fmt("PUT among %s", size), (struct load){plain, without, .write_share = 1}, &planned);
    scope_release(mark);
}

static double time_past(struct client *client, const struct instance *priced, const char *id, int64_t from,
                        int64_t until, GRand *random) {
    size_t mark = scope_mark();
    const char *path = fmt("%s?at=%s", price_path(id),
                           time_text(from + g_rand_int_range(random, 0, (gint32)(until - from))));
    double began = seconds_now();
    expect_status(client_call(client, priced, REQUEST("GET", path)), 200);
    double seconds = seconds_now() - began;
    scope_release(mark);
    return seconds;
}

static void compare_histories(const struct bench *bench) {
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    struct instance *priced = serve(bench, small, NULL);
    int64_t began = clock_wall_ms();
    for (int i = 1; i < 10; i++)
        price_set(priced, "2", fmt("%d", catalogue_price(2, 1 + i)));
    int64_t turned = clock_wall_ms();
    while (db_number(small->db, "SELECT COUNT(*) FROM price_changes WHERE product_id = '1'") < LONG_HISTORY)
        load_run(bench, "PUT of one product", (struct load){priced, small, .write_share = 1, .products = 1});
    int64_t ended = clock_wall_ms();
    struct client *client = client_new();
    GRand *random = seeded_random();
    double short_times[SAMPLES];
    double long_times[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        short_times[i] = time_past(client, priced, "2", began, turned, random);
        long_times[i] = time_past(client, priced, "1", turned, ended, random);
    }
    report_ratio(bench->report, "?at=: time for a product with 100,000 changes ÷ 10",
                 median(long_times, SAMPLES) / median(short_times, SAMPLES));
}

void bench_plans(struct bench *bench) {
    compare_catalogues(bench, SMALL_CATALOGUE);
    compare_catalogues(bench, MEDIUM_CATALOGUE);
    compare_histories(bench);
}

static double slowest_put_until(const struct instance *priced, struct db *db, const char *condition) {
    double slowest = 0;
    for (int price = 1; !db_number(db, "%s", condition); price++) {
        size_t mark = scope_mark();
        double began = seconds_now();
        price_set(priced, "other", fmt("%d", price));
        slowest = MAX(slowest, seconds_now() - began);
        sleep_ms(10);
        scope_release(mark);
    }
    return slowest;
}

void bench_boundaries(struct bench *bench) {
    enum { LEAD_MS = 20000 };
    struct catalogue *catalogue = catalogue_new(bench, MEDIUM_CATALOGUE, NUMERIC_IDS);
    struct instance *priced = serve(bench, catalogue, NULL);
    int64_t at = clock_wall_ms() + LEAD_MS;
    edit_all(priced, catalogue, "'scheduled':[{'regular_price':", fmt(",'starts_at':'%s'}]", time_text(at)));
    catalogue_read(catalogue, priced, 1, MEDIUM_CATALOGUE);
    expect(clock_wall_ms() < at);
    plan_await(at);
    double slowest =
        slowest_put_until(priced, catalogue->db, "SELECT NOT EXISTS (SELECT 1 FROM price_plans)");
    double seconds = (double)(clock_wall_ms() - at) / 1000;
    const char *hits = "priced_reads_total{source=\"memory\"}";
    double before = instance_metric(priced, hits);
    catalogue_read(catalogue, priced, 1, MEDIUM_CATALOGUE);
    report_line(bench->report, fmt("%s scheduled prices that start at one instant are logged within %.1f s. "
                                   "The slowest PUT meanwhile "
                                   "takes %.0f ms, and afterwards %.1f%% of the prices are still in memory.",
                                   thousands(MEDIUM_CATALOGUE), seconds, 1000 * slowest,
                                   100 * (instance_metric(priced, hits) - before) / MEDIUM_CATALOGUE));
}
