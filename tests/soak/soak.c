// Every kind of request, outside edits, expiries and reconnections, for as long as asked. The bounded parts
// (memory tier, floors, prepared answers) fill in the first third; the last third must be no higher than the
// second.
#include "support/stack.h"
#include "support/usage.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    PRODUCTS = 2000,
    CLIENTS = 8,
    PAUSE_MS = 8,
    SAMPLE_MS = 10000,
    SLACK_KB = 1024,
    SLACK_DESCRIPTORS = 8
};

struct crowd {
    struct instance *instances[2];
    atomic_llong turns, failures;
};

static int status_of(struct client *client, const struct instance *instance, long long turn) {
    int product = g_random_int_range(0, PRODUCTS);
    g_autofree char *price = g_strdup_printf("/products/%d/price", product);
    g_autofree char *history = g_strconcat(price, "/history", NULL);
    g_autofree char *unknown = g_strdup_printf("/products/unknown-%lld/price", turn);
    g_autofree char *once = g_strdup_printf("Idempotency-Key: %lld", turn);
    g_autofree char *put = g_strdup_printf("{\"regular_price\":%lld,\"sales\":[{\"price\":1}]}", turn);
    g_autofree char *patch = g_strdup_printf("{\"prices\":[{\"product_id\":%d,\"regular_price\":%lld},"
                                             "{\"product_id\":\"all\",\"price\":%lld}]}",
                                             product, turn, turn);
    g_autofree char *lookup = g_strdup_printf("{\"ids\":[%d,%d,\"none-%lld\"]}", product, product + 1, turn);
    const struct request rare[] = {
        {"PUT", price, .body = put, .headers = {once}},
        {"PATCH", "/prices", .body = patch},
        {"PATCH", "/prices?dry_run=true", .body = patch},
        {"DELETE", price, .headers = {"Connection: close"}},
        {"PUT", price, .body = "{\"price\":\"ten\"}"},
        {"GET", history, .body = NULL},
        {"GET", "/changes?after=now&wait=1", .body = NULL},
        {"GET", "/prices?limit=20", .body = NULL},
        {"POST", "/batches/none/revert", .body = NULL},
        {"GET", "/metrics", .body = NULL},
        {"GET", price, .headers = {"Cache-Control: no-cache"}},
    };
    const struct request usual[] = {{"GET", price, .body = NULL},
                                    {"GET", unknown, .body = NULL},
                                    {"POST", "/prices/lookup", .body = lookup}};
    int pick = g_random_int_range(0, 200);
    return client_call(client, instance, pick < (int)G_N_ELEMENTS(rare) ? &rare[pick] : &usual[pick % 3])
        ->status;
}

static void step(struct client *client, void *context) {
    struct crowd *crowd = context;
    long long turn = crowd->turns++;
    int status = status_of(client, crowd->instances[turn % 2], turn);
    crowd->failures += status == 0 || status >= 500;
    sleep_ms(PAUSE_MS);
}

int main(int argc, char **argv) {
    int64_t samples = MAX(3, g_ascii_strtoll(argc > 1 ? argv[1] : "30", NULL, 10) * 60000 / SAMPLE_MS);
    struct stack s = stack_start(
        2, LIST("PRICED_MEMORY_CACHE_MB=2", "PRICED_TTL_SECONDS=20", "PRICED_TTL_JITTER_SECONDS=5"));
    struct crowd *crowd = scope_alloc(sizeof *crowd);
    *crowd = (struct crowd){.instances = {s.a, s.b}};
    struct traffic *traffic = traffic_start(CLIENTS, step, crowd);

    int64_t peak_kb[3][2] = {0};
    int peak_descriptors[3][2] = {0};
    for (int64_t sample = 0; sample < samples; sample++) {
        sleep_ms(SAMPLE_MS);
        size_t mark = scope_mark();
        int64_t third = sample * 3 / samples;
        for (int i = 0; i < 2; i++) {
            int64_t kb = usage_resident_kb(crowd->instances[i]->process);
            int descriptors = usage_descriptors(crowd->instances[i]->process);
            peak_kb[third][i] = MAX(peak_kb[third][i], kb);
            peak_descriptors[third][i] = MAX(peak_descriptors[third][i], descriptors);
        }
        db_try(s.db, "UPDATE prices SET price = price + 1 WHERE product_id = '%d'", (int)(sample % PRODUCTS));
        if (sample % 6 == 5) {
            proxy_cut(sample % 12 == 5 ? s.a->redis : s.b->mysql);
            cache_command(s.cache, "FLUSHALL");
        }
        scope_release(mark);
    }
    traffic_stop(traffic);

    printf("%lld requests; %lld failed, with the stores cut once a minute\n", crowd->turns, crowd->failures);
    for (int i = 0; i < 2; i++)
        printf("instance %d, peak by thirds: %ld, %ld, %ld kB; %d, %d, %d descriptors\n", i + 1,
               peak_kb[0][i], peak_kb[1][i], peak_kb[2][i], peak_descriptors[0][i], peak_descriptors[1][i],
               peak_descriptors[2][i]);
    for (int i = 0; i < 2; i++)
        expect(peak_kb[2][i] <= peak_kb[1][i] + SLACK_KB &&
               peak_descriptors[2][i] <= peak_descriptors[1][i] + SLACK_DESCRIPTORS);
    expect(crowd->failures < crowd->turns / 100);
    scope_release(0);
    return 0;
}
