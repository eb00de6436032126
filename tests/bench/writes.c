// The sections that write. The baselines have a MySQL of their own, with the same settings, so that priced
// does not follow their binlog while they are timed.
#include "bench/load.h"

#define PUT "PUT"
#define BARE "bare UPDATE"
#define LAB_PUT "lab server's PUT"
#define ALONE ", one at a time"

// Enough that 64 writers seldom meet on one.
enum { PRODUCTS = 10000 };

// The load goes to one instance, whose writes wait for all the others. They share its core.
static void run_with_instances(const struct bench *bench, struct load load, int instances) {
    size_t mark = scope_mark();
    for (int i = 1; i < instances; i++)
        serve(bench, load.catalogue, NULL);
    load_run(bench, fmt(PUT ", %d instances", instances), load);
    load.connections = 1;
    load_run(bench, fmt(PUT ALONE ", %d instances", instances), load);
    scope_release(mark);
}

void bench_writes(struct bench *bench) {
    struct catalogue *own = catalogue_new(bench, PRODUCTS, NUMERIC_IDS);
    struct catalogue *plain = catalogue_for_lab(bench, PRODUCTS);
    struct instance *priced = serve(bench, own, NULL);
    struct instance *lab = serve(bench, plain, NULL);
    for (int round = 0; round < bench->rounds; round++) {
        load_run(bench, PUT, (struct load){priced, own, .write_share = 1});
        load_bare_updates(bench, BARE, plain, 64);
        load_run(bench, LAB_PUT, (struct load){lab, plain, .write_share = 1});
        load_run(bench, PUT ALONE, (struct load){priced, own, .write_share = 1, .connections = 1});
        load_bare_updates(bench, BARE ALONE, plain, 1);
    }
    struct report *report = bench->report;
    report_faster(report, PUT, BARE);
    report_faster(report, PUT, LAB_PUT);
    report_ratio(report, "latency, one at a time: PUT ÷ bare UPDATE",
                 report_median(report, PUT ALONE).mean_ms / report_median(report, BARE ALONE).mean_ms);

    // These are in no ratio, and get fewer rounds.
    for (int round = 0; round < (bench->rounds + 1) / 2; round++) {
        load_run(bench, PUT ", one product", (struct load){priced, own, .write_share = 1, .products = 1});
        load_run(bench, LAB_PUT ", one product", (struct load){lab, plain, .write_share = 1, .products = 1});
        run_with_instances(bench, (struct load){priced, own, .write_share = 1}, 3);
        run_with_instances(bench, (struct load){priced, own, .write_share = 1}, 10);
    }
}

static struct load warm_mix(const struct bench *bench, const struct catalogue *catalogue) {
    return (struct load){serve_warm(bench, catalogue, NULL), catalogue, .write_share = 0.01};
}

void bench_mixed(struct bench *bench) {
    const char *side = "reads with 1% writes";
    struct load priced = warm_mix(bench, catalogue_new(bench, PRODUCTS, NUMERIC_IDS));
    struct load lab = warm_mix(bench, catalogue_for_lab(bench, PRODUCTS));
    for (int round = 0; round < bench->rounds; round++) {
        load_run(bench, side, priced);
        load_run(bench, "lab server", lab);
    }
    report_faster(bench->report, side, "lab server");
    struct run run = report_median(bench->report, side);
    report_run(bench->report, fmt("%s, the probe's reads alone", side),
               (struct run){.p99_ms = run.probe_p99_ms});
}
