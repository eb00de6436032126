// The sections that only read: hits, lookups, misses and the matrix.
#include "bench/load.h"

#define IN_MEMORY "hit in memory"
#define IN_REDIS "hit in Redis"
#define WEBDIS "Webdis"
#define NGINX_CONSTANT "nginx, constant answer"
#define NGINX_LUA "nginx with Lua and Redis"
#define MISS "miss"
#define LAB_MISS "lab server's miss"

enum { LOOKUP_IDS = 100 };

static void run_webdis(const struct bench *bench, const struct instance *webdis,
                       const struct catalogue *catalogue) {
    load_run(bench, WEBDIS,
             (struct load){webdis, catalogue, .path = "/GET/answer:{id}.txt", .products = SMALL_CATALOGUE});
}

void bench_hits(struct bench *bench) {
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    struct instance *priced = serve_warm(bench, small, NULL);
    struct instance *without_memory = serve_warm(bench, small, LIST("PRICED_MEMORY_CACHE_MB=0"));
    copy_answers(small, priced, SMALL_CATALOGUE);
    struct instance *webdis = serve_webdis(bench, small->cache);
    struct instance *nginx = serve_nginx(bench, small->cache, price_get(priced, "1")->body);
    for (int round = 0; round < bench->rounds; round++) {
        load_run(bench, IN_MEMORY, (struct load){priced, small, .source = "detail=memory"});
        load_run(bench, NGINX_CONSTANT, (struct load){nginx, small, .path = "/constant/{id}", .products = 1});
        run_webdis(bench, webdis, small);
        load_run(bench, IN_REDIS, (struct load){without_memory, small, .source = "detail=redis"});
        load_run(bench, NGINX_LUA, (struct load){nginx, small, .path = "/redis/{id}"});
    }
    struct report *report = bench->report;
    report_faster(report, IN_MEMORY, WEBDIS, 1.6);
    report_faster(report, IN_MEMORY, NGINX_CONSTANT, 0.9);
    report_figure(report, IN_MEMORY ", p99", report_median(report, IN_MEMORY).p99_ms, " ms", AT_MOST, 1);
    report_faster(report, IN_REDIS, WEBDIS, 1.15);
    report_faster(report, IN_REDIS, NGINX_LUA, 2);
}

void bench_lookup(struct bench *bench) {
    const char *lookup = "lookup of 100 warm ids";
    const char *single = "single GET";
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    struct instance *priced = serve_warm(bench, small, NULL);
    for (int round = 0; round < bench->rounds; round++) {
        load_run(bench, lookup, (struct load){priced, small, .lookup_ids = LOOKUP_IDS});
        load_run(bench, single, (struct load){priced, small, .source = "detail=memory"});
    }
    double prices = LOOKUP_IDS * report_median(bench->report, lookup).rate;
    report_ratio(bench->report, "prices a second: lookup of 100 ÷ single GET",
                 prices / report_median(bench->report, single).rate, AT_LEAST, 10);
}

// A new server and an empty Redis each time. Each miss leaves a key there, which shows that it was one.
static void run_misses(const struct bench *bench, const char *side, const struct catalogue *catalogue) {
    size_t mark = scope_mark();
    cache_command(catalogue->cache, "FLUSHALL");
    struct instance *server = serve(bench, catalogue, NULL);
    if (!catalogue->recipe) // The first instance begins with a sweep at full speed; `outages` times that.
        instance_wait_metric(server, "priced_sweeps_total", 1);
    struct run run = load_run(bench, side, (struct load){server, catalogue, .order = "once"});
    if (run.count > catalogue->products)
        test_fail("the run used up every product: raise PRODUCTS or lower SECONDS");
    eventually((double)cache_number(catalogue->cache, "DBSIZE") >= run.count * 0.99);
    scope_release(mark);
}

void bench_misses(struct bench *bench) {
    struct catalogue *large = catalogue_large(bench, NUMERIC_IDS);
    struct catalogue *lab = catalogue_for_lab(bench, bench->products);
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    struct instance *priced = serve(bench, small, NULL);
    copy_answers(small, priced, SMALL_CATALOGUE);
    instance_stop(priced);
    struct instance *webdis = serve_webdis(bench, small->cache);
    for (int round = 0; round < bench->rounds; round++) {
        run_misses(bench, MISS, large);
        run_misses(bench, LAB_MISS, lab);
        run_webdis(bench, webdis, small);
    }
    report_faster(bench->report, MISS, WEBDIS, 0.3);
    report_faster(bench->report, MISS, LAB_MISS, 2);
}

// The memory tier has its default budget, so a large catalogue is served partly from Redis.
static void run_matrix(const struct bench *bench, const struct catalogue *catalogue, struct load load) {
    static const int connections[] = {1, 64, 1000};
    size_t mark = scope_mark();
    load.catalogue = catalogue;
    load.server = load.write_share > 0 ? serve(bench, catalogue, NULL) : serve_warm(bench, catalogue, NULL);
    instance_wait_metric(load.server, "priced_sweeps_total", 1);
    for (const char *const *order = LIST("uniform", "skewed"); *order; order++)
        for (size_t i = 0; i < G_N_ELEMENTS(connections); i++) {
            load.order = *order;
            load.connections = connections[i];
            load_run(bench,
                     fmt("%s: %s %s, %s, %s connection%s",
                         load.write_share > 0 ? "PUT"
                         : load.lookup_ids    ? "lookup"
                                              : "GET",
                         thousands(catalogue->products),
                         catalogue->style == LONG_SKUS ? "long SKUs" : "numeric ids", *order,
                         thousands(connections[i]), connections[i] == 1 ? "" : "s"),
                     load);
        }
    scope_release(mark);
}

void bench_matrix(struct bench *bench) {
    const struct load loads[] = {{.source = "hit"}, {.lookup_ids = LOOKUP_IDS}, {.write_share = 1}};
    for (enum id_style style = NUMERIC_IDS; style <= LONG_SKUS; style++) {
        const struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, style);
        for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
            run_matrix(bench, small, loads[i]);
            run_matrix(bench, catalogue_large(bench, style), loads[i]);
        }
    }
}
