#include "bench/load.h"

#include <mysql.h>
#include <pthread.h>
#include <stdlib.h>

enum { CONNECTIONS = 64, PROBE_PAUSE_MS = 10 };

// Clock ticks since boot.
struct core_time {
    double busy, all;
};

struct meter {
    struct core_time server, load;
};

double seconds_now(void) {
    return (double)g_get_monotonic_time() / 1e6;
}

// Reads the numbers that follow the label.
static void scan_numbers(const char *text, const char *label, double *numbers, int count) {
    char *at = strstr(text, label);
    if (!at)
        test_fail("expected \"%s\" in: %s", label, text);
    at += strlen(label);
    for (int i = 0; i < count; i++)
        numbers[i] = strtod(at, &at);
}

static struct core_time core_time(int core) {
    enum { IDLE = 3, IO_WAIT = 4, FIELDS = 8 };
    double ticks[FIELDS];
    scan_numbers(file_text("/proc/stat"), fmt("cpu%d ", core), ticks, FIELDS);
    double all = 0;
    for (int i = 0; i < FIELDS; i++)
        all += ticks[i];
    return (struct core_time){all - ticks[IDLE] - ticks[IO_WAIT], all};
}

static struct meter meter_read(const struct bench *bench) {
    return (struct meter){core_time(bench->server_core), core_time(bench->load_core)};
}

static struct run meter_finish(const struct bench *bench, struct meter start, double count, double seconds,
                               int connections) {
    struct meter end = meter_read(bench);
    if (count == 0)
        test_fail("nothing was answered in %.1f s", seconds);
    return (struct run){
        .count = count,
        .rate = count / seconds,
        .mean_ms = 1000 * connections * seconds / count,
        .server_busy = 100 * (end.server.busy - start.server.busy) / (end.server.all - start.server.all),
        .load_busy = 100 * (end.load.busy - start.load.busy) / (end.load.all - start.load.all),
    };
}

static void check_price(const struct load *load, struct reply *reply, const char *pointer, int product) {
    expect_field(expect_status(reply, 200), fmt("%s/product_id", pointer),
                 catalogue_id(load->catalogue, product));
    const char *price = reply_text(reply, fmt("%s/price", pointer));
    if (!price || !g_str_has_suffix(price, fmt("%03d.00", product % 1000)))
        test_fail("a wrong price for product %d: %.300s", product, reply->body);
}

static struct reply *probe(const struct load *load, struct client *client, int product) {
    if (load->lookup_ids) {
        const char *ids = catalogue_ids(load->catalogue, 1, load->lookup_ids);
        struct reply *reply =
            client_call(client, load->server, REQUEST("POST", "/prices/lookup", .body = ids));
        int index = product % load->lookup_ids;
        check_price(load, reply, fmt("/prices/%d", index), index + 1);
        return reply;
    }
    GString *path = g_string_new(load->path);
    g_string_replace(path, "{id}", catalogue_id(load->catalogue, product), 1);
    const char *text = scope_own(g_string_free(path, false), g_free);
    struct reply *reply = client_call(
        client, load->server, REQUEST("GET", text, .token = load->reads_with_token ? WRITE_TOKEN : NO_TOKEN));
    check_price(load, reply, "", product);
    return reply;
}

// Returns the p99 of its reads, in ms. It pauses in proportion, so that it is a small part of any load.
static double probe_while_running(const struct load *load, struct process *wrk) {
    struct client *client = client_new();
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    guint from_elsewhere = 0;
    do {
        size_t mark = scope_mark();
        double began = seconds_now();
        struct reply *reply = probe(load, client, g_random_int_range(1, load->products + 1));
        double ms = 1000 * (seconds_now() - began);
        g_array_append_val(times, ms);
        const char *source = reply_header(reply, "Cache-Status");
        from_elsewhere += load->source && !(source && strstr(source, load->source));
        scope_release(mark);
        sleep_ms(PROBE_PAUSE_MS * (load->connections == 1 || load->lookup_ids ? 20 : 1));
    } while (process_running(wrk));
    if (from_elsewhere > 1 + times->len / 100)
        test_fail("%u of %u answers lacked \"%s\"", from_elsewhere, times->len, load->source);
    return percentile(times, 99);
}

// How many changes MySQL has committed: priced logs each, and the lab server counts them in `version`.
static double changes(const struct catalogue *catalogue) {
    return (double)db_number(catalogue->db, "SELECT %s",
                             catalogue->recipe ? "SUM(version) FROM prices" : "COUNT(*) FROM price_changes");
}

static struct load with_defaults(struct load load) {
    load.path = load.path ? load.path : "/products/{id}/price";
    load.products = load.products ? load.products : load.catalogue->products;
    load.order = load.order ? load.order : "uniform";
    load.connections = load.connections ? load.connections : CONNECTIONS;
    return load;
}

// Prices are written from the generation up, which also seeds the choice of products.
static struct process *wrk_start(const struct load *load, int seconds, double generation) {
    return process_start(LIST("wrk", "-t1", fmt("-c%d", load->connections), fmt("-d%d", seconds),
                              "--timeout=10", "-s", source_path("tests/bench/load.lua"), load->server->url,
                              "--", load->path, catalogue_id_prefix(load->catalogue),
                              fmt("%d", load->products), load->order, fmt("%g", load->write_share),
                              fmt("%d", load->lookup_ids), fmt("%.0f", generation), WRITE_TOKEN,
                              load->reads_with_token ? "yes" : "no"),
                         NULL, NULL);
}

// What load.lua prints at the end.
enum { REQUESTS, MICROSECONDS, P99_US, ERRORS, RESULTS };

static const char *wrk_finish(struct process *wrk, double *result) {
    struct outcome outcome = process_finish(wrk);
    const char *output = fmt("%s%s", outcome.out, outcome.err);
    scan_numbers(output, "result ", result, RESULTS);
    return output;
}

struct process *load_start(struct load load, int longest_seconds) {
    load = with_defaults(load);
    return wrk_start(&load, longest_seconds, 1);
}

double load_stop(struct process *wrk) {
    double result[RESULTS];
    process_signal(wrk, SIGINT);
    wrk_finish(wrk, result);
    return result[ERRORS];
}

struct run load_run(const struct bench *bench, const char *side, struct load load) {
    size_t mark = scope_mark();
    load = with_defaults(load);
    double changes_before = load.write_share > 0 ? changes(load.catalogue) : 0;
    struct meter start = meter_read(bench);
    struct process *wrk = wrk_start(&load, bench->seconds, 10 + 2 * changes_before);
    double probe_p99_ms = probe_while_running(&load, wrk);
    double result[RESULTS];
    const char *output = wrk_finish(wrk, result);
    if (result[ERRORS] > 0)
        test_fail("%s: some requests failed\n%s", side, output);
    struct run run =
        meter_finish(bench, start, result[REQUESTS], result[MICROSECONDS] / 1e6, load.connections);
    run.p99_ms = result[P99_US] / 1000;
    run.probe_p99_ms = probe_p99_ms;
    // A share below 1 is drawn at random, so it gets some slack.
    double expected = run.count * load.write_share * (load.write_share < 1 ? 0.5 : 1);
    if (expected > 0 && changes(load.catalogue) - changes_before < expected)
        test_fail("%s: MySQL has fewer changes than were answered", side);
    report_run(bench->report, side, run);
    scope_release(mark);
    return run;
}

void *load_connect(const struct catalogue *catalogue) {
    MYSQL *mysql = scope_own(mysql_init(NULL), (GDestroyNotify)mysql_close);
    if (!mysql_real_connect(mysql, "127.0.0.1", DB_USER, DB_PASSWORD, catalogue->db->name,
                            (unsigned)catalogue->db->port, NULL, CLIENT_MULTI_STATEMENTS))
        test_fail("%s", mysql_error(mysql));
    return mysql;
}

struct updater {
    pthread_t thread;
    MYSQL *mysql;
    int products, count;
    double until;
};

static void *send_updates(void *argument) {
    struct updater *updater = argument;
    for (; seconds_now() < updater->until; updater->count++) {
        char sql[128];
        g_snprintf(sql, sizeof sql, "UPDATE prices SET price = price + 1000 WHERE product_id = '%d'",
                   g_random_int_range(1, updater->products + 1));
        if (mysql_query(updater->mysql, sql) != 0 || mysql_affected_rows(updater->mysql) != 1)
            test_fail("%s changed no row: %s", sql, mysql_error(updater->mysql));
    }
    return NULL;
}

void load_bare_updates(const struct bench *bench, const char *side, const struct catalogue *catalogue,
                       int connections) {
    size_t mark = scope_mark();
    struct updater *updaters = scope_alloc((size_t)connections * sizeof *updaters);
    for (int i = 0; i < connections; i++)
        updaters[i] = (struct updater){.mysql = load_connect(catalogue), .products = catalogue->products};
    struct meter start = meter_read(bench);
    double began = seconds_now();
    for (int i = 0; i < connections; i++) {
        updaters[i].until = began + bench->seconds;
        expect(pthread_create(&updaters[i].thread, NULL, send_updates, &updaters[i]) == 0);
    }
    double count = 0;
    for (int i = 0; i < connections; i++) {
        pthread_join(updaters[i].thread, NULL);
        count += updaters[i].count;
    }
    report_run(bench->report, side, meter_finish(bench, start, count, seconds_now() - began, connections));
    scope_release(mark);
}
