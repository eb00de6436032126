// Measures outside edits in a large table: the idle sweep, one row, every row, one row behind
// many, and TRUNCATE.
#include "integration/outside.h"
#include "support/usage.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { IDLE_MS = 20000, EDITS = 21, POLL_MS = 100, LIMIT_MS = 30 * 60 * 1000, PAUSE_MS = 10 };

#define EDITS_LOGGED "priced_outside_edits_total"

static double seconds_since(int64_t start_ms) {
    return (double)(now_ms() - start_ms) / 1000;
}

static double cpu_seconds(const struct process *process) {
    clockid_t clock;
    struct timespec used;
    expect(clock_getcpuclockid(process->pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static long peak_megabytes(const struct process *process) {
    return usage_peak_kb(process) / 1024;
}

static void await_metric(const struct instance *instance, const char *series, double at_least) {
    for (int64_t started_at = now_ms(); instance_metric(instance, series) < at_least; sleep_ms(POLL_MS))
        expect(now_ms() - started_at < LIMIT_MS);
}

static void measure_idle(struct stack s) {
    int64_t started_at = now_ms();
    double before = cpu_seconds(s.db->process);
    sleep_ms(IDLE_MS);
    printf("idle, with two instances beating: MySQL uses %.1f%% of a core\n",
           100 * (cpu_seconds(s.db->process) - before) / seconds_since(started_at));
}

// From the commit until the instance that is not elected serves it.
static int64_t edit_lag(struct stack s, int price) {
    sql_update(s.db, "single", fmt("%d", price));
    int64_t committed_at = now_ms();
    while (!serves(s.b, "single", fmt("%d.00", price))) {
        expect(now_ms() - committed_at < PATIENCE_MS);
        sleep_ms(1);
    }
    return now_ms() - committed_at;
}

static int compare_lags(const void *a, const void *b) {
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

static void measure_one_row(struct stack s) {
    int64_t lags[EDITS];
    for (int i = 0; i < EDITS; i++)
        lags[i] = edit_lag(s, i + 1);
    qsort(lags, EDITS, sizeof *lags, compare_lags);
    printf("one row: served after %d ms (median of %d), %d ms at worst\n", (int)lags[EDITS / 2], EDITS,
           (int)lags[EDITS - 1]);
}

struct probe {
    const struct instance *instance;
    const char *method, *path;
    atomic_int calls, failures, slowest_ms;
};

static void call_once(struct client *client, void *context) {
    struct probe *probe = context;
    g_autofree char *body = g_strdup_printf("{\"price\":\"%d\"}", probe->calls++);
    const struct reply *reply =
        client_call(client, probe->instance,
                    REQUEST(probe->method, probe->path, .body = *probe->method == 'P' ? body : NULL));
    probe->failures += reply->status / 100 != 2;
    probe->slowest_ms = MAX(probe->slowest_ms, (int)reply->elapsed_ms);
    sleep_ms(PAUSE_MS);
}

static void measure_every_row(struct stack s, int rows) {
    struct probe *probes = scope_alloc(2 * sizeof *probes);
    probes[0] = (struct probe){.instance = s.b, .method = "GET", .path = price_path("!0000007")};
    probes[1] = (struct probe){.instance = s.b, .method = "PUT", .path = price_path("busy")};
    struct traffic *traffic[] = {traffic_start(1, call_once, probes),
                                 traffic_start(1, call_once, probes + 1)};
    double logged = instance_metric(s.a, EDITS_LOGGED);
    long megabytes = peak_megabytes(s.a->process);
    db_query(s.db, "UPDATE prices SET price = 2 WHERE product_id < '#'");
    int64_t committed_at = now_ms();
    await_metric(s.a, EDITS_LOGGED, logged + rows / 2.0);
    int64_t lag = edit_lag(s, EDITS + 1);
    await_metric(s.a, EDITS_LOGGED, logged + rows + 1);
    eventually(serves(s.b, fmt("!%07d", rows - 1), "2.00"));
    printf(
        "UPDATE of every row: served after %.1f s; peak RSS from %ld to %ld MB; one row meanwhile: %d ms\n",
        seconds_since(committed_at), megabytes, peak_megabytes(s.a->process), (int)lag);
    for (int i = 0; i < 2; i++) {
        traffic_stop(traffic[i]);
        printf("  %s meanwhile: %d calls, %d failed, slowest %d ms\n", probes[i].method, probes[i].calls,
               probes[i].failures, probes[i].slowest_ms);
    }
    expect(db_number(s.db, "SELECT COUNT(*) FROM price_states WHERE price = 2 AND product_id < '#'") == rows);
}

// More rows than can wait at once, so a sweep at full speed joins in.
static void measure_behind_updates(struct stack s, int rows) {
    enum { UPDATES = 5 };
    int each = MIN(40000, rows / UPDATES);
    double logged = instance_metric(s.a, EDITS_LOGGED);
    for (int i = 0; i < UPDATES; i++)
        db_query(s.db, "UPDATE prices SET price = 3 WHERE product_id >= '!%07d' AND product_id < '!%07d'",
                 i * each, (i + 1) * each);
    int64_t first = edit_lag(s, 100);
    int64_t worst = 0;
    int edits = 1;
    for (; instance_metric(s.a, EDITS_LOGGED) < logged + UPDATES * each + edits; sleep_ms(POLL_MS)) {
        int64_t lag = edit_lag(s, 100 + edits++);
        worst = MAX(worst, lag);
    }
    printf("one row behind %d updates of %d: served after %d ms; %d more until those were done, %d ms at "
           "worst\n",
           UPDATES, each, (int)first, edits - 1, (int)worst);
}

static void measure_truncate(struct stack s, int rows) {
    // A sweep that is still under way would find the later rows first.
    eventually_within(LIMIT_MS, instance_metric(s.a, "priced_outside_lag_seconds") < 1);
    double logged = instance_metric(s.a, EDITS_LOGGED);
    db_query(s.db, "TRUNCATE prices");
    int64_t committed_at = now_ms();
    eventually_within(LIMIT_MS, serves(s.b, "!0000000", NULL));
    double first = seconds_since(committed_at);
    await_metric(s.a, EDITS_LOGGED, logged + rows + 2);
    eventually(serves(s.b, "single", NULL));
    printf("TRUNCATE: first price gone after %.1f s, last after %.1f s; peak RSS %ld MB\n", first,
           seconds_since(committed_at), peak_megabytes(s.a->process));
    expect(db_number(s.db, "SELECT COUNT(price) FROM price_states") == 0);
}

int main(int argc, char **argv) {
    gint64 rows = 0;
    expect(argc == 2 && g_ascii_string_to_signed(argv[1], 10, 10, 10000000, &rows, NULL));
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct db *db = db_private(LIST("--innodb-buffer-pool-size=1G"));
    tables_create(db);
    tables_fill(db, (int)rows);
    printf("%d rows on %s\n", (int)rows, db_query(db, "SELECT VERSION()"));

    const char *const *direct = LIST(fmt("PRICED_MYSQL_URL=%s", db_url(db, db->port)));
    struct stack s = stack_start_on(db, cache_start(NULL), 1, direct);
    int64_t started_at = now_ms();
    await_metric(s.a, "priced_sweeps_total", 1);
    printf("a sweep at full speed: %.1f s\n", seconds_since(started_at));
    s.b = instance_start(db, s.cache, direct);
    price_set(s.a, "single", "0");

    measure_idle(s);
    measure_one_row(s);
    measure_every_row(s, (int)rows);
    measure_behind_updates(s, (int)rows);
    measure_truncate(s, (int)rows);
    scope_release(0);
    return 0;
}
