// A whole catalogue in memory: its size, the time to preload it, and reads that are spread over all of it.
#include <mysql.h>

#include "bench/load.h"
#include "support/usage.h"

enum { MEDIUM = 400000, MILLION = 1000000, LOOKUP_IDS = 100, LOOKUP_LIMIT = 250, OTHER_WRITES = 200000 };

#define FROM_MEMORY "priced_reads_total{source=\"memory\"}"

// The budget is enough for ten million prices. Only what is used of it counts.
static struct instance *serve_whole(const struct bench *bench, const struct catalogue *catalogue,
                                    const char *option) {
    const char *budget = fmt("PRICED_MEMORY_CACHE_MB=%d", catalogue->style == LONG_SKUS ? 1500 : 800);
    return serve(bench, catalogue, LIST("PRICED_LISTS=other:CNY", budget, option));
}

// An import of ten million would take longer than all the rest.
static struct catalogue *fill_by_sql(const struct bench *bench, int products, enum id_style style) {
    struct catalogue *catalogue = catalogue_new(bench, 0, style);
    catalogue->products = products;
    db_query(catalogue->db, "SET sql_log_bin = 0, max_recursive_iterations = %d", MILLION);
    for (int first = 1; first <= products; first += MILLION / 10)
        db_query(
            catalogue->db,
            "INSERT INTO price_states WITH RECURSIVE numbers (n) AS (SELECT %d UNION ALL SELECT n + 1 "
            "FROM numbers WHERE n < %d) SELECT 'default', CONCAT('%s', n), head, 1767225600000 + n * 997, "
            "'CNY', 1000 + n %% 1000, '' FROM numbers, prices_revision",
            first, MIN(first + MILLION / 10 - 1, products), catalogue_id_prefix(catalogue));
    db_query(catalogue->db,
             "SET unique_checks = 0, foreign_key_checks = 0, check_constraint_checks = 0;"
             "INSERT INTO prices SELECT product_id, price, currency, price_list FROM price_states");
    return catalogue;
}

static double time_bare_scan(const struct catalogue *catalogue) {
    MYSQL *mysql = load_connect(catalogue);
    double began = seconds_now();
    expect(mysql_query(mysql, "SELECT * FROM price_states") == 0);
    MYSQL_RES *result = mysql_use_result(mysql);
    int rows = 0;
    while (mysql_fetch_row(result))
        rows++;
    mysql_free_result(result);
    expect(rows == catalogue->products);
    return seconds_now() - began;
}

// A Redis with a price's record for each product, under a key as long as "list:id". Returns the keys' pattern
// for redis-benchmark.
static const char *fill_redis(const struct cache *cache, const struct catalogue *catalogue) {
    enum { DIGITS = 12, STEP = 100000 };
    size_t key_length = strlen("default:") + strlen(catalogue_id(catalogue, catalogue->products));
    const char *prefix = scope_own(g_strnfill(key_length - DIGITS, 'k'), g_free);
    const char *record = db_query(catalogue->db, "SELECT CONCAT_WS(' ', version, updated_at_ms, currency, "
                                                 "ROUND(price, 2), '') FROM price_states LIMIT 1");
    for (int first = 0; first < catalogue->products; first += STEP)
        cache_command(cache, "EVAL %s 0 %s %s %d %d",
                      "for n = tonumber(ARGV[3]), tonumber(ARGV[4]) do "
                      "redis.call('SET', string.format('%s%012d', ARGV[1], n), ARGV[2]) end",
                      prefix, record, first, MIN(first + STEP, catalogue->products) - 1);
    return fmt("%s__rand_int__", prefix);
}

static void run_mget(const struct bench *bench, const char *side, const struct cache *cache, const char *key,
                     int products) {
    const char *const *argv = LIST("redis-benchmark", "-p", fmt("%d", cache->port), "-c", "64", "--csv", "-n",
                                   fmt("%d", 20000 * bench->seconds), "-r", fmt("%d", products), "MGET");
    for (int i = 0; i < LOOKUP_IDS; i++)
        argv = list_join(argv, LIST(key));
    const char *rate = strstr(process_output(argv), "__\",\"");
    expect(rate != NULL);
    report_run(bench->report, side, (struct run){.rate = g_ascii_strtod(rate + strlen("__\",\""), NULL)});
}

static void add_row(const struct bench *bench, const struct catalogue *catalogue, const char *what,
                    double own, double baseline, int decimals) {
    report_line(bench->report, fmt("| %s %s | %s | %.*f | %.*f | %.2f |", thousands(catalogue->products),
                                   catalogue->style == LONG_SKUS ? "long SKUs" : "SKUs", what, decimals, own,
                                   decimals, baseline, own / baseline));
}

// The percentage of the first `count` products that memory answers.
static double share_in_memory(const struct catalogue *catalogue, const struct instance *priced, int count) {
    double before = instance_metric(priced, FROM_MEMORY);
    for (int first = 1; first <= count; first += LOOKUP_LIMIT) {
        size_t mark = scope_mark();
        api(priced, "POST", "/prices/lookup", .body = catalogue_ids(catalogue, first, LOOKUP_LIMIT));
        scope_release(mark);
    }
    return 100 * (instance_metric(priced, FROM_MEMORY) - before) / count;
}

static void measure_survival(const struct bench *bench, const struct catalogue *catalogue,
                             const struct instance *priced) {
    for (int first = 1; first <= OTHER_WRITES; first += 1000) {
        size_t mark = scope_mark();
        expect_success(api(priced, "PATCH", "/prices?list=other", .headers = {"Prefer: return=minimal"},
                           .body = catalogue_prices(catalogue, first, 1000, 2)));
        scope_release(mark);
    }
    add_row(bench, catalogue, "% of prices still in memory after 200,000 writes to another list; all",
            share_in_memory(catalogue, priced, catalogue->products), 100, 2);
    db_kill(catalogue->db);
    eventually(instance_metric(priced, "priced_lease_valid") == 0);
    add_row(bench, catalogue, "% of prices served from memory while MySQL is down; all",
            share_in_memory(catalogue, priced, catalogue->products), 100, 2);
}

static void measure_reads(const struct bench *bench, const struct catalogue *catalogue,
                          const struct instance *priced, const struct cache *plain, const char *key) {
    const char *size = thousands(catalogue->products);
    const char *sides[] = {fmt("lookup over %s", size), fmt("MGET over %s", size), fmt("GET over %s", size),
                           fmt("GET over 1,000 of %s", size)};
    for (int round = 0; round < (bench->rounds + 1) / 2; round++) {
        load_run(bench, sides[0],
                 (struct load){priced, catalogue, .order = "scattered", .lookup_ids = LOOKUP_IDS});
        run_mget(bench, sides[1], plain, key, catalogue->products);
        load_run(bench, sides[2], (struct load){priced, catalogue, .source = "detail=memory"});
        load_run(bench, sides[3],
                 (struct load){priced, catalogue, .products = SMALL_CATALOGUE, .source = "detail=memory"});
    }
    add_row(bench, catalogue, "Lookups of 100 a second; MGETs of 100",
            report_median(bench->report, sides[0]).rate, report_median(bench->report, sides[1]).rate, 0);
    add_row(bench, catalogue, "GETs a second; the same over 1,000 products",
            report_median(bench->report, sides[2]).rate, report_median(bench->report, sides[3]).rate, 0);
}

static void measure(const struct bench *bench, int products, enum id_style style) {
    size_t mark = scope_mark();
    struct catalogue *catalogue = fill_by_sql(bench, products, style);
    pin_to(bench->server_core);
    struct cache *plain = cache_start(NULL);
    pin_to(bench->load_core);
    double plain_kb = (double)-usage_resident_kb(plain->process);
    const char *key = fill_redis(plain, catalogue);
    plain_kb += (double)usage_resident_kb(plain->process);
    double scans[] = {time_bare_scan(catalogue), time_bare_scan(catalogue), time_bare_scan(catalogue)};

    struct instance *empty = serve_whole(bench, catalogue, "PRICED_PRELOAD=false");
    double empty_mb = resident_mb(empty);
    instance_stop(empty);
    double began = seconds_now();
    struct instance *priced = serve_whole(bench, catalogue, NULL);
    await_metric(priced, "priced_preloads_total", 1);
    double seconds = seconds_now() - began;
    expect(instance_metric(priced, "priced_memory_cache_entries") == products);
    double full_mb = resident_mb(priced);
    add_row(bench, catalogue, fmt("Bytes a price, in a process of %.0f MB; plain Redis", full_mb),
            (full_mb - empty_mb) * 1024 * 1024 / products, plain_kb * 1024 / products, 0);
    add_row(bench, catalogue, "Seconds from start to all in memory; a bare scan", seconds,
            median(scans, G_N_ELEMENTS(scans)), 2);

    await_metric(priced, "priced_sweeps_total", 1);
    measure_reads(bench, catalogue, priced, plain, key);
    if (products == MEDIUM && style == SHORT_SKUS)
        measure_survival(bench, catalogue, priced);
    scope_release(mark);
}

static void begin_table(const struct bench *bench) {
    report_line(bench->report, "| Catalogue | Figure; baseline | priced | Baseline | Ratio |");
    report_line(bench->report, "|---|---|--:|--:|--:|");
}

void bench_catalogue(struct bench *bench) {
    begin_table(bench);
    if (bench->products <= MILLION && bench->products != MEDIUM)
        measure(bench, MEDIUM, SHORT_SKUS);
    measure(bench, bench->products, SHORT_SKUS);
}

void bench_long_skus(struct bench *bench) {
    begin_table(bench);
    measure(bench, bench->products > MILLION ? bench->products : MEDIUM, LONG_SKUS);
}
