// Passes many times the memory tier's budget through it, and sees whether it grew or lost its hot entries.
#include "bench/load.h"

enum { BUDGET_MB = 4, HOT = 1000, HOT_READS = 3, LONGEST_SCAN = 300000 };

// Reads the hot products, and returns the percentage that came from memory.
static double read_hot(const struct catalogue *catalogue, const struct instance *priced) {
    const char *hits = "priced_reads_total{source=\"memory\"}";
    double before = instance_metric(priced, hits);
    catalogue_read(catalogue, priced, 1, HOT);
    return 100 * (instance_metric(priced, hits) - before) / HOT;
}

// Nobody reads the hot products during the scan.
static void scan(const struct bench *bench, const struct catalogue *catalogue, const struct instance *priced,
                 const char *what, int first, int count) {
    for (int i = 0; i < HOT_READS; i++)
        read_hot(catalogue, priced);
    double resident_before = resident_mb(priced);
    catalogue_read(catalogue, priced, first, count);
    double tier_mb = instance_metric(priced, "priced_memory_cache_bytes") / (1024 * 1024);
    double entries = instance_metric(priced, "priced_memory_cache_entries");
    double kept = read_hot(catalogue, priced);
    report_line(bench->report, fmt("| %s %s | %.2f | %s | %.1f to %.1f | %.1f%% |", thousands(count), what,
                                   tier_mb, thousands(entries), resident_before, resident_mb(priced), kept));
}

void bench_memory(struct bench *bench) {
    struct catalogue *large = catalogue_large(bench, NUMERIC_IDS);
    struct instance *priced = serve(bench, large, LIST(fmt("PRICED_MEMORY_CACHE_MB=%d", BUDGET_MB)));
    int count = MIN(bench->products - HOT, LONGEST_SCAN);
    report_line(bench->report,
                fmt("| Scan, with a budget of %d MB | Tier, MB | Entries | Process, MB | Hot entries kept |",
                    BUDGET_MB));
    report_line(bench->report, "|---|--:|--:|--:|--:|");
    scan(bench, large, priced, "products", HOT + 1, count);
    scan(bench, large, priced, "unknown ids", 2 * bench->products, count);
}
