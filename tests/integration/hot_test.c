// Hot prices never miss: logical expiry, the two tiers covering each other, warm-up, pins and stale reads.
#include "support/stack.h"

#include <stdatomic.h>

#define SHORT_TTL "PRICED_TTL_SECONDS=2", "PRICED_TTL_JITTER_SECONDS=0"
#define MAX_STALE(value) .token = NO_TOKEN, .headers = {"Cache-Control: max-stale" value}

static void make_hot(struct instance *instance, const char *id, const char *price) {
    price_set(instance, id, price);
    eventually(g_str_equal(reply_source(price_get(instance, id)), "memory"));
}

static void cut_off(struct instance *instance) {
    proxy_set(instance->mysql, PROXY_REFUSE);
    proxy_set(instance->redis, PROXY_REFUSE);
    eventually(instance_metric(instance, "priced_lease_valid") == 0);
}

static void read_across_expiries(const char *memory_option, const char *source) {
    struct stack s = stack_start(1, LIST(SHORT_TTL, memory_option));
    price_set(s.a, "42", "10");
    eventually(g_str_equal(reply_source(price_get(s.a, "42")), source));
    double misses = instance_metric(s.a, "priced_reads_total{source=\"mysql\"}");
    double loads = instance_metric(s.a, "priced_mysql_loads_total");

    eventually((expect_price(price_get(s.a, "42"), "10.00"),
                instance_metric(s.a, "priced_mysql_loads_total") >= loads + 4));
    expect(instance_metric(s.a, "priced_reads_total{source=\"mysql\"}") == misses);
    expect(cache_entry(s.cache, "42") != NULL);
}

TEST(steady_reads_from_memory_never_wait_for_mysql_across_expiries) {
    read_across_expiries("PRICED_MEMORY_CACHE_MB=16", "memory");
}

TEST(steady_reads_from_redis_never_wait_for_mysql_across_expiries) {
    read_across_expiries("PRICED_MEMORY_CACHE_MB=0", "redis");
}

TEST(an_expired_entry_is_served_while_one_refresh_renews_it) {
    struct stack s = stack_start(1, LIST(SHORT_TTL));
    make_hot(s.a, "42", "10");
    eventually(cache_entry(s.cache, "42") != NULL);
    eventually(cache_entry(s.cache, "42") == NULL);
    double loads = instance_metric(s.a, "priced_mysql_loads_total");

    struct tap *load = proxy_hold_request(s.a->mysql, "/* load */");
    expect_text(reply_source(expect_price(price_get(s.a, "42"), "10.00")), "memory");
    tap_wait(load, 1);
    for (int i = 0; i < 10; i++)
        expect_text(reply_source(price_get(s.a, "42")), "memory");
    tap_release(load);

    eventually(cache_entry(s.cache, "42") != NULL);
    expect(instance_metric(s.a, "priced_mysql_loads_total") == loads + 1);
}

TEST(hot_prices_return_to_a_flushed_redis_and_outlive_mysql) {
    struct stack s = stack_start(1, NULL);
    make_hot(s.a, "hot", "10");
    price_set(s.a, "once", "20");
    expect_price(price_get(s.a, "once"), "20.00");
    instance_wait_metric(s.a, "priced_fills_total", 2);

    cache_command(s.cache, "FLUSHALL");
    eventually((price_get(s.a, "hot"), cache_entry(s.cache, "hot") != NULL));
    expect_text(cache_entry(s.cache, "once"), NULL);
    const char *beats = "priced_beats_total{result=\"ok\"}"; // A heartbeat has to see the flushed Redis.
    double before = instance_metric(s.a, beats);
    instance_wait_metric(s.a, beats, before + 3);

    proxy_set(s.a->mysql, PROXY_REFUSE);
    eventually(instance_metric(s.a, "priced_lease_valid") == 0);
    expect_price(price_get(s.a, "hot"), "10.00");
}

TEST(a_write_that_changes_nothing_does_not_leave_a_hot_price_out_of_redis) {
    struct stack s = stack_start(1, NULL);
    make_hot(s.a, "42", "10");
    price_set(s.a, "42", "10");
    expect_text(reply_source(price_get(s.a, "42")), "memory");
    eventually(cache_entry(s.cache, "42") != NULL);
}

TEST(warming_fills_redis_for_every_instance) {
    struct stack s = stack_start(2, NULL);
    make_hot(s.a, "1", "10");
    price_set(s.a, "2", "20");
    eventually(cache_entry(s.cache, "1") != NULL);
    cache_command(s.cache, "DEL %s", cache_entry_key("1"));

    struct reply *warmed = api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['1','2','none']}"));
    expect_field(expect_status(warmed, 200), "/loaded", "2");
    expect_field(warmed, "/missing/0", "none");
    eventually(cache_entry(s.cache, "1") && cache_entry(s.cache, "2"));
    expect_text(reply_source(price_get(s.b, "1")), "redis");
    expect_text(reply_source(price_get(s.b, "2")), "redis");
    expect_status(api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['1']}"), .token = READ_TOKEN),
                  403);
}

TEST(a_pinned_product_stays_loaded_unread_and_changes_on_a_write) {
    struct stack s = stack_start(2, LIST(SHORT_TTL));
    price_set(s.a, "42", "100");
    expect_status(api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['42'],'pin':true}")), 200);
    eventually(instance_metric(s.b, "priced_memory_cache_entries") == 1);
    eventually(instance_metric(s.a, "priced_fills_total") + instance_metric(s.b, "priced_fills_total") >= 3);

    price_set(s.a, "42", "10");
    const char *entry;
    eventually((entry = cache_entry(s.cache, "42")));
    expect_contains(entry, "CNY 10.00");
    expect_price(price_get(s.b, "42"), "10.00");
    expect(instance_metric(s.b, "priced_reads_total{source=\"mysql\"}") == 0);

    expect_status(api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['42'],'pin':false}")), 200);
    eventually(instance_metric(s.b, "priced_pinned_products") == 0);
}

TEST(pins_beyond_the_limit_are_refused_whole) {
    struct stack s = stack_start(1, NULL);
    GString *rows = g_string_new("('default','0')");
    for (int i = 1; i < 9999; i++)
        g_string_append_printf(rows, ",('default','%d')", i);
    db_query(s.db, "INSERT INTO price_pins VALUES %s", (char *)scope_own(g_string_free(rows, FALSE), g_free));
    expect_status(api(s.a, "POST", "/prices/warm", .body = json_fmt("{'ids':['a','b'],'pin':true}")), 422);
    expect(db_number(s.db, "SELECT COUNT(*) FROM price_pins") == 9999);
}

TEST(with_both_stores_gone_only_a_reader_who_asks_gets_a_stale_price) {
    struct stack s = stack_start(2, NULL);
    make_hot(s.a, "42", "100");
    expect_text(reply_text(api(s.a, "GET", price_path("42"), MAX_STALE("=60")), "/stale"), NULL);
    const char *etag = reply_header(price_get(s.a, "42"), "ETag");
    cut_off(s.a);
    price_set(s.b, "42", "10");

    expect_text(reply_header(expect_status(price_get(s.a, "42"), 503), "Retry-After"), "1");
    expect_field(expect_price(api(s.a, "GET", price_path("42"), MAX_STALE("=60")), "100.00"), "/stale",
                 "true");
    expect_field(api(s.a, "POST", "/prices/lookup", .body = json_fmt("{'ids':['42']}"), MAX_STALE("")),
                 "/prices/0/stale", "true");
    expect_status(api(s.a, "GET", price_path("42"),
                      .headers = {"Cache-Control: max-stale", fmt("If-None-Match: %s", etag)}),
                  200);
    expect_status(api(s.a, "GET", price_path("42"), MAX_STALE("=1")),
                  503); // the lease alone took two seconds
    expect_status(api(s.a, "GET", price_path("never read"), MAX_STALE("=60")), 503);
    expect_status(api(s.a, "GET", price_path("42"), MAX_STALE("=soon")), 503);
    for (const char *const *allowing =
             LIST("max-stale=\"60\"", "max-stale=99999999999999999999999", "x=\"a,b\", Max-Stale");
         *allowing; allowing++)
        expect_price(api(s.a, "GET", price_path("42"), .headers = {fmt("Cache-Control: %s", *allowing)}),
                     "100.00");
    for (const char *const *refusing =
             LIST("max-stale=", "max-stale=-1", "max-stale-x", "x=\"a\\\",max-stale,b\"",
                  "max-stale=60, max-stale=1", "max-stale, no-cache");
         *refusing; refusing++)
        expect_status(api(s.a, "GET", price_path("42"), .token = NO_TOKEN,
                          .headers = {fmt("Cache-Control: %s", *refusing)}),
                      503);
}

TEST(a_stale_reader_does_not_wait_for_the_load_that_it_starts) {
    struct stack s = stack_start(1, NULL);
    make_hot(s.a, "42", "100");
    price_set(s.a, "42", "10");
    struct tap *load = proxy_hold_request(s.a->mysql, "/* load */");
    expect_field(expect_price(api(s.a, "GET", price_path("42"), MAX_STALE("=60")), "100.00"), "/stale",
                 "true");
    tap_wait(load, 1);
    tap_release(load);
    eventually(
        g_str_equal(reply_text(api(s.a, "GET", price_path("42"), MAX_STALE("=60")), "/price"), "10.00"));
}

TEST(no_cache_reads_the_primary_only_with_a_token) {
    struct stack s = stack_start(1, NULL);
    make_hot(s.a, "42", "10");
    struct tap *loads = proxy_count(s.a->mysql, "/* load */");
    struct reply *direct =
        api(s.a, "GET", price_path("42"), .token = READ_TOKEN, .headers = {"Cache-Control: No-Cache"});
    expect_text(reply_source(expect_price(direct, "10.00")), "miss");
    expect(tap_count(loads) == 1);
    expect_price(api(s.a, "GET", price_path("42"), .token = NO_TOKEN, .headers = {"Cache-Control: no-cache"}),
                 "10.00");
    expect(tap_count(loads) == 1);
    expect_status(api(s.a, "GET", price_path("42"), .token = "wrong", .headers = {"Cache-Control: no-cache"}),
                  401);
}

enum { CROWD_PRODUCTS = 1000 };

struct crowd {
    struct instance *instances[2];
    atomic_int next, answered, failed;
};

// As a load balancer would, it tries the other instance when one refuses the connection.
static void read_as_crowd(struct client *client, void *context) {
    struct crowd *crowd = context;
    int turn = crowd->next++;
    char path[64];
    g_snprintf(path, sizeof path, "/products/%d/price", turn / 2 % CROWD_PRODUCTS);
    struct reply *reply = client_call(client, crowd->instances[turn % 2], REQUEST("GET", path));
    if (reply->status == 0)
        reply = client_call(client, crowd->instances[1 - turn % 2], REQUEST("GET", path));
    crowd->answered++;
    crowd->failed += reply->status != 200;
}

// Checks the crowd's reads and the instance's connections each time that it is asked.
static bool has_reloaded(const struct crowd *crowd, const struct instance *instance) {
    // Four readers, two committers, two for queries, and the background.
    enum { CONNECTIONS_PER_INSTANCE = 12 };
    expect(proxy_connections(instance->mysql) <= CONNECTIONS_PER_INSTANCE);
    expect(crowd->failed == 0);
    return instance_metric(instance, "priced_memory_cache_entries") >= CROWD_PRODUCTS;
}

TEST(an_avalanche_fails_no_read_and_stays_within_the_pool) {
    struct stack s = stack_start(2, NULL);
    GString *items = g_string_new(NULL);
    for (int i = 0; i < CROWD_PRODUCTS; i++)
        g_string_append_printf(items, "%s{\"product_id\":\"%d\",\"price\":1}", i ? "," : "", i);
    expect_status(api(s.a, "PATCH", "/prices", .body = fmt("{\"prices\":[%s]}", items->str)), 200);
    g_string_free(items, TRUE);
    struct crowd *crowd = scope_alloc(sizeof *crowd);
    *crowd = (struct crowd){.instances = {s.a, s.b}};
    struct traffic *traffic = traffic_start(32, read_as_crowd, crowd);
    eventually(crowd->answered > 3 * CROWD_PRODUCTS);

    for (int i = 0; i < 2; i++) {
        cache_command(s.cache, "FLUSHALL");
        instance_restart(crowd->instances[i]);
        eventually(has_reloaded(crowd, crowd->instances[i]));
    }
    traffic_stop(traffic);
    expect(crowd->failed == 0);
}
