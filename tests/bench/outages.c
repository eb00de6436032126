// The speed of reads while a store is away, and of the way back from a restart.
#include "bench/load.h"

enum { WINDOW_MS = 100, LONGEST_RECOVERY_S = 60, INSTANCES = 3 };

struct recovery {
    double seconds, failed; // to 90% of full speed; reads
};

// Watches a load that has just been started, or whose MySQL is just back.
static struct recovery await_recovery(const struct instance *priced, struct process *wrk, double began,
                                      double full_speed) {
    double reads = instance_metric(priced, "priced_reads_total{source=\"memory\"}");
    double at = seconds_now();
    for (double rate = 0; rate < 0.9 * full_speed && process_running(wrk);) {
        sleep_ms(WINDOW_MS);
        double reads_now = instance_metric(priced, "priced_reads_total{source=\"memory\"}");
        double now = seconds_now();
        rate = (reads_now - reads) / (now - at);
        reads = reads_now;
        at = now;
    }
    return (struct recovery){at - began, load_stop(wrk)};
}

// The load is back as soon as the port is.
static struct recovery restart_instance(const struct bench *bench, struct instance *priced, struct load load,
                                        double full_speed) {
    instance_stop(priced);
    double began = seconds_now();
    pin_to(bench->server_core);
    instance_launch(priced);
    pin_to(bench->load_core);
    eventually(port_open(priced->port));
    load.server = priced;
    return await_recovery(priced, load_start(load, LONGEST_RECOVERY_S), began, full_speed);
}

// It is timed from the new epoch, which voids the memory.
static struct recovery restart_mysql(const struct bench *bench, struct load load, double full_speed) {
    struct process *wrk = load_start(load, LONGEST_RECOVERY_S);
    pin_to(bench->server_core);
    db_restart(load.catalogue->db);
    pin_to(bench->load_core);
    await_metric(load.server, "priced_epoch_changes_total", 1);
    return await_recovery(load.server, wrk, seconds_now(), full_speed);
}

static void add_recovery(const struct bench *bench, struct db *db, const char *what,
                         struct recovery recovery) {
    int64_t connections = db_number(db, "SELECT variable_value - 1 FROM information_schema.global_status "
                                        "WHERE variable_name = 'max_used_connections'");
    report_line(bench->report, fmt("| %s | %.1f | %s | %d |", what, recovery.seconds,
                                   thousands(recovery.failed), (int)connections));
    db_query(db, "FLUSH STATUS");
}

static void restarts(const struct bench *bench, const struct catalogue *catalogue) {
    size_t mark = scope_mark();
    struct instance *instances[INSTANCES] = {serve_warm(bench, catalogue, NULL)};
    struct load load = {instances[0], catalogue, .source = "detail=memory"};
    double full_speed = load_run(bench, "before the restarts", load).rate;
    report_line(bench->report,
                fmt("| With %s products read evenly at full load | Seconds to 90%% of full speed "
                    "| Failed reads | Most MySQL connections |",
                    thousands(catalogue->products)));
    report_line(bench->report, "|---|--:|--:|--:|");
    cache_command(catalogue->cache, "FLUSHALL");
    add_recovery(bench, catalogue->db, "Redis is flushed and the instance restarted",
                 restart_instance(bench, instances[0], load, full_speed));
    add_recovery(bench, catalogue->db, "MySQL is restarted; timed from the new epoch",
                 restart_mysql(bench, load, full_speed));

    struct recovery worst = {0};
    for (int i = 1; i < INSTANCES; i++)
        instances[i] = serve(bench, catalogue, NULL);
    for (int i = 0; i < INSTANCES; i++) {
        struct recovery one = restart_instance(bench, instances[i], load, full_speed);
        worst = (struct recovery){MAX(worst.seconds, one.seconds), worst.failed + one.failed};
    }
    add_recovery(bench, catalogue->db, "Three instances are restarted in turn; the slowest", worst);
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
    restarts(bench, catalogue_new(bench, bench->products / 10, NUMERIC_IDS));
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    for (int round = 0; round < (bench->rounds + 1) / 2; round++) {
        without_mysql(bench, small);
        without_redis(bench, small);
    }
    report_faster(bench->report, "hit in Redis while MySQL hangs", "hit in Redis");
    report_faster(bench->report, "hit in memory while Redis is down", "hit in memory");
}
