// The speed of reads while a store is away, and of the way back from losing both caches at once.
#include "bench/load.h"

enum { WINDOW_MS = 250, LONGEST_RECOVERY_S = 60 };

// Redis is flushed and the instance restarted; the load is back as soon as the port is.
static void avalanche(const struct bench *bench, const struct catalogue *catalogue) {
    size_t mark = scope_mark();
    struct instance *priced = serve_warm(bench, catalogue, NULL);
    struct load load = {priced, catalogue, .source = "detail=memory"};
    double full_speed = load_run(bench, "before the avalanche", load).rate;
    instance_stop(priced);
    cache_command(catalogue->cache, "FLUSHALL");
    db_query(catalogue->db, "FLUSH STATUS");

    double began = seconds_now();
    pin_to(bench->server_core);
    instance_launch(priced);
    pin_to(bench->load_core);
    eventually(port_open(priced->port));
    struct process *wrk = load_start(load, LONGEST_RECOVERY_S);
    double reads = 0;
    double at = began;
    bool recovered = false;
    while (!recovered && process_running(wrk)) {
        sleep_ms(WINDOW_MS);
        double reads_now = instance_metric(priced, "priced_reads_total");
        double now = seconds_now();
        recovered = (reads_now - reads) / (now - at) >= 0.9 * full_speed;
        reads = reads_now;
        at = now;
    }
    double failed = load_stop(wrk);
    int64_t connections =
        db_number(catalogue->db, "SELECT variable_value - 1 FROM information_schema.global_status "
                                 "WHERE variable_name = 'max_used_connections'");
    report_line(
        bench->report,
        fmt("With %s products read evenly at full load, Redis is flushed and the instance restarted.\n"
            "The rate is %s 90%% after %.1f s. Once the instance listens, %.0f reads fail. MySQL sees at "
            "most "
            "%d connections.",
            thousands(catalogue->products), recovered ? "back at" : "**still below**", at - began, failed,
            (int)connections));
    scope_release(mark);
}

static void await_gauge(const struct instance *priced, const char *name, int value) {
    eventually((int)instance_metric(priced, name) == value);
}

static void without_mysql(const struct bench *bench, const struct catalogue *catalogue) {
    size_t mark = scope_mark();
    struct instance *priced = serve_warm(bench, catalogue, LIST("PRICED_MEMORY_CACHE_MB=0"));
    struct load load = {priced, catalogue, .source = "detail=redis"};
    load_run(bench, "hit in Redis", load);
    process_signal(catalogue->db->process, SIGSTOP);
    await_gauge(priced, "priced_lease_valid", 0);
    expect_status(price_get(priced, "1"), 200); // only the first read waits for the heartbeat under way
    load_run(bench, "hit in Redis while MySQL hangs", load);
    process_signal(catalogue->db->process, SIGCONT);
    await_gauge(priced, "priced_lease_valid", 1);
    scope_release(mark);
}

static void without_redis(const struct bench *bench, const struct catalogue *catalogue) {
    size_t mark = scope_mark();
    struct instance *priced = serve_warm(bench, catalogue, NULL);
    struct load load = {priced, catalogue, .source = "detail=memory"};
    load_run(bench, "hit in memory", load);
    cache_kill(catalogue->cache);
    await_gauge(priced, "priced_redis_up", 0);
    load_run(bench, "hit in memory while Redis is down", load);
    pin_to(bench->server_core);
    cache_restart(catalogue->cache);
    pin_to(bench->load_core);
    scope_release(mark);
}

void bench_outages(struct bench *bench) {
    avalanche(bench, catalogue_new(bench, bench->products / 10, NUMERIC_IDS));
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    for (int round = 0; round < (bench->rounds + 1) / 2; round++) {
        without_mysql(bench, small);
        without_redis(bench, small);
    }
    report_faster(bench->report, "hit in Redis while MySQL hangs", "hit in Redis");
    report_faster(bench->report, "hit in memory while Redis is down", "hit in memory");
}
