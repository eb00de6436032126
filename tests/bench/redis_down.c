// Writes to one of three instances, with Redis up and with Redis down.
#include "bench/load.h"

enum { INSTANCES = 3, IDLE_MS = 1100, IDLE_WRITES = 10 };

// Each comes after the instances have gone back to polling slowly.
static double slowest_after_a_pause(const struct instance *priced) {
    int64_t slowest_ms = 0;
    for (int i = 0; i < IDLE_WRITES; i++) {
        sleep_ms(IDLE_MS + 7 * i);
        struct reply *reply = price_set(priced, "now-and-then", fmt("%d", i + 1));
        slowest_ms = MAX(slowest_ms, reply->elapsed_ms);
    }
    return (double)slowest_ms;
}

static double idle_statements_a_second(struct db *db) {
    const char *query =
        "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'questions'";
    sleep_ms(IDLE_MS);
    double began = seconds_now();
    int64_t before = db_number(db, "%s", query);
    sleep_ms(2000);
    return (double)(db_number(db, "%s", query) - before) / (seconds_now() - began);
}

static void measure(const struct bench *bench, const struct catalogue *catalogue,
                    const struct instance *priced, const char *state) {
    struct run alone = load_run(bench, fmt("PUT alone, Redis %s", state),
                                (struct load){priced, catalogue, .write_share = 1, .connections = 1});
    struct run many =
        load_run(bench, fmt("PUT, Redis %s", state), (struct load){priced, catalogue, .write_share = 1});
    double after_pause_ms = slowest_after_a_pause(priced);
    report_line(bench->report,
                fmt("| %s | %.1f | %.1f | %s | %.0f | %.0f |", state, alone.p99_ms, many.p99_ms,
                    thousands(many.rate), after_pause_ms, idle_statements_a_second(catalogue->db)));
}

void bench_redis_down(struct bench *bench) {
    struct catalogue *catalogue = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    struct instance *instances[INSTANCES];
    for (int i = 0; i < INSTANCES; i++)
        instances[i] = serve(bench, catalogue, NULL);
    report_line(
        bench->report,
        "| Redis | p99 ms, 1 connection | p99 ms, 64 | PUTs a second, 64 | Slowest ms after a pause | "
        "Statements a second when idle |\n|---|--:|--:|--:|--:|--:|");
    measure(bench, catalogue, instances[0], "up");
    cache_kill(catalogue->cache);
    for (int i = 0; i < INSTANCES; i++)
        eventually(instance_metric(instances[i], "priced_redis_up") == 0);
    measure(bench, catalogue, instances[0], "down");
}
