// Offers a slowed MySQL many times the misses, and then the writes, that it can take. Clients pause for
// about a second between requests, refused or not, and a probe reads one hot price meanwhile.
#include <pthread.h>
#include <stdatomic.h>

#include "bench/load.h"

enum { MYSQL_DELAY_MS = 100, CLIENTS = 600, PAUSE_MS = 1000, LOOKUP_IDS = 250, PATCH_ITEMS = 50, RAMP_S = 2 };

struct flood {
    const struct catalogue *catalogue;
    const struct instance *priced;
    bool writes;
    atomic_int next_product;
    atomic_bool counting, over;
    pthread_mutex_t mutex; // guards the rest
    GArray *refusal_ms;
    int accepted, failed;
};

// Always about products that nobody has asked for before.
static struct reply *send_batch(struct flood *flood, struct client *client) {
    int count = flood->writes ? PATCH_ITEMS : LOOKUP_IDS;
    int first = atomic_fetch_add(&flood->next_product, count);
    const struct request *request =
        flood->writes
            ? REQUEST("PATCH", "/prices", .headers = {"Prefer: return=minimal"},
                      .body = catalogue_prices(flood->catalogue, first, count, 1))
            : REQUEST("POST", "/prices/lookup", .body = catalogue_ids(flood->catalogue, first, count));
    return client_call(client, flood->priced, request);
}

static void flood_step(struct client *client, void *context) {
    struct flood *flood = context;
    sleep_ms(g_random_int_range(0, 2 * PAUSE_MS));
    if (flood->over)
        return;
    bool counted = flood->counting;
    double began = seconds_now();
    int status = send_batch(flood, client)->status;
    double ms = 1000 * (seconds_now() - began);
    pthread_mutex_lock(&flood->mutex);
    if (counted && status == 503)
        g_array_append_val(flood->refusal_ms, ms);
    flood->accepted += counted && status == 200;
    flood->failed += status != 200 && status != 503;
    pthread_mutex_unlock(&flood->mutex);
}

// Returns the p99 in ms, and adds up the answers that did not come from memory.
static double probe_hits(const struct instance *priced, int seconds, int *elsewhere) {
    struct client *client = client_new();
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    for (double until = seconds_now() + seconds; seconds_now() < until; sleep_ms(2)) {
        double began = seconds_now();
        struct reply *reply = client_call(client, priced, REQUEST("GET", "/products/1/price"));
        double ms = 1000 * (seconds_now() - began);
        g_array_append_val(times, ms);
        *elsewhere += !g_str_equal(reply_source(expect_price(reply, "1001.00")), "memory");
    }
    return percentile(times, 99);
}

static void run_flood(const struct bench *bench, const struct catalogue *catalogue, bool writes) {
    size_t mark = scope_mark();
    struct proxy *slow = proxy_start(catalogue->db->port);
    struct instance *priced = serve_warm(
        bench, catalogue,
        LIST("PRICED_PRELOAD=false", fmt("PRICED_MYSQL_URL=%s", db_url(catalogue->db, proxy_port(slow)))));
    struct flood *flood = scope_alloc(sizeof *flood);
    *flood = (struct flood){catalogue,
                            priced,
                            writes,
                            .next_product = catalogue->products + 1,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .refusal_ms = g_array_new(false, false, sizeof(double))};
    scope_own(flood->refusal_ms, (GDestroyNotify)g_array_unref);
    proxy_delay(slow, MYSQL_DELAY_MS);

    // The queues fill during the ramp; from then on memory should stay flat.
    int elsewhere = 0;
    double resting_mb = resident_mb(priced);
    struct traffic *traffic = traffic_start(CLIENTS, flood_step, flood);
    probe_hits(priced, RAMP_S, &elsewhere);
    double ramped_mb = resident_mb(priced);
    flood->counting = true;
    double hit_p99_ms = probe_hits(priced, 2 * bench->seconds, &elsewhere);
    double final_mb = resident_mb(priced);

    flood->over = true;
    proxy_delay(slow, 0);
    double began = seconds_now();
    struct client *client = client_new();
    eventually(send_batch(flood, client)->status == 200);
    double recovery = seconds_now() - began;
    traffic_stop(traffic);

    int refused = (int)flood->refusal_ms->len;
    report_line(bench->report,
                fmt("| %s | %d | %d | %d | %.1f, %.1f | %.2f | %d | %.0f, %.0f, %.0f | %.2f |",
                    writes ? "PATCH of 50 new products" : "lookup of 250 new ids", flood->accepted, refused,
                    flood->failed, percentile(flood->refusal_ms, 50), percentile(flood->refusal_ms, 99),
                    hit_p99_ms, elsewhere, resting_mb, ramped_mb, final_mb, recovery));
    scope_release(mark);
}

void bench_overload(struct bench *bench) {
    struct catalogue *small = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    report_line(bench->report,
                "| With MySQL 200 ms away | 200 | 503 | Other | 503's median, p99 ms | Hit's p99 ms "
                "| Hits not from memory | Process MB: before, at 2 s, at the end "
                "| Seconds to the next success |");
    report_line(bench->report, "|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    run_flood(bench, small, false);
    run_flood(bench, small, true);
}
