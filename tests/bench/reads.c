// The sections that only read: hits, lookups, misses and the matrix.
#include "bench/load.h"

#define IN_MEMORY "hit in memory"
#define IN_REDIS "hit in Redis"
#define WEBDIS "Webdis"
#define NGINX_CONSTANT "nginx, constant answer"
#define NGINX_LUA "nginx with Lua and Redis"
#define MISS "miss"
#define LAB_MISS "lab server's miss"

enum { LOOKUP_IDS = 100, KEY_ORDERS = 2 };
static const char *const key_orders[KEY_ORDERS] = {"uniform", "skewed"};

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
    report_faster(report, IN_MEMORY, WEBDIS);
    report_faster(report, IN_MEMORY, NGINX_CONSTANT);
    report_faster(report, IN_REDIS, WEBDIS);
    report_faster(report, IN_REDIS, NGINX_LUA);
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
                 prices / report_median(bench->report, single).rate);
}

// A new server and an empty Redis each time. Each miss leaves a key there, which shows that it was one.
static void run_misses(const struct bench *bench, const char *side, const struct catalogue *catalogue) {
    size_t mark = scope_mark();
    cache_command(catalogue->cache, "FLUSHALL");
    struct instance *server = serve(bench, catalogue, LIST("PRICED_PRELOAD=false"));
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
    report_faster(bench->report, MISS, WEBDIS);
    report_faster(bench->report, MISS, LAB_MISS);
}

// Adds a cell to the row of each key order.
static void add_matrix_cells(const struct bench *bench, const struct catalogue *catalogue, struct load load,
                             GString *rows[KEY_ORDERS]) {
    static const int connections[] = {1, 64, 1000};
    size_t mark = scope_mark();
    load.catalogue = catalogue;
    load.server = load.write_share > 0 ? serve(bench, catalogue, NULL) : serve_warm(bench, catalogue, NULL);
    instance_wait_metric(load.server, "priced_sweeps_total", 1);
    for (size_t order = 0; order < KEY_ORDERS; order++) {
        for (size_t i = 0; i < G_N_ELEMENTS(connections); i++) {
            load.order = key_orders[order];
            load.connections = connections[i];
            struct run run = load_run(bench, fmt("%s, %d connections", load.order, load.connections), load);
            g_string_append_printf(rows[order], "%s %.3g", i ? " /" : "", run.rate / 1000);
        }
        g_string_append(rows[order], " |");
    }
    scope_release(mark);
}

static void report_matrix_rows(const struct bench *bench, const struct catalogue *catalogue) {
    const struct load loads[] = {{.source = "hit"}, {.lookup_ids = LOOKUP_IDS}, {.write_share = 1}};
    GString *rows[KEY_ORDERS];
    for (size_t order = 0; order < KEY_ORDERS; order++)
        rows[order] =
            g_string_new(fmt("| %s %s | %s |", thousands(catalogue->products),
                             catalogue->style == LONG_SKUS ? "long SKUs" : "numeric ids", key_orders[order]));
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        cache_command(catalogue->cache, "FLUSHALL");
        add_matrix_cells(bench, catalogue, loads[i], rows);
    }
    for (size_t order = 0; order < KEY_ORDERS; order++)
        report_line(bench->report, scope_own(g_string_free(rows[order], false), g_free));
}

void bench_matrix(struct bench *bench) {
    report_line(bench->report, "| Catalogue | Keys | GET | Lookup of 100 | PUT |");
    report_line(bench->report, "|---|---|--:|--:|--:|");
    for (enum id_style style = NUMERIC_IDS; style <= LONG_SKUS; style++) {
        report_matrix_rows(bench, catalogue_new(bench, SMALL_CATALOGUE, style));
        report_matrix_rows(bench, catalogue_large(bench, style));
    }
}
