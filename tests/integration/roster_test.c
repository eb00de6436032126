// Instances come and go.
#include <stdatomic.h>

#include "support/stage.h"

static int64_t roster_size(struct db *db) {
    return db_number(db, "SELECT COUNT(*) FROM price_instances WHERE NOT lapsed");
}

static int lease_waits(struct instance *instance) {
    return (int)instance_metric(instance, "priced_lease_waits_total");
}

TEST(a_killed_instance_delays_writes_once) {
    struct stack s = stage_start(2);
    stage_await_heartbeat(s.b);
    instance_kill(s.b);
    // The row is never marked as lapsed, so it is not that that spares the later writes.
    db_query(s.db,
             "CREATE TRIGGER keep BEFORE UPDATE ON price_instances FOR EACH ROW SET NEW.lapsed = FALSE");
    price_set(s.a, "42", "10");
    assert_int_equal(lease_waits(s.a), 1);
    expect(instance_metric(s.a, "priced_instance_wait_seconds_sum") < 3); // one lease is 2 s

    for (int i = 0; i < 3; i++)
        price_set(s.a, "42", fmt("%d", i));
    assert_int_equal(lease_waits(s.a), 1);
    assert_int_equal(roster_size(s.db), 2);
    db_query(s.db, "DROP TRIGGER keep");
    eventually(roster_size(s.db) == 1);
}

TEST(an_instance_that_stops_cleanly_delays_nothing) {
    struct stack s = stage_start(2);
    instance_stop(s.b);
    assert_int_equal(roster_size(s.db), 1);
    price_set(s.a, "42", "10");
    assert_int_equal(lease_waits(s.a), 0);
}

TEST(an_instance_that_joins_during_a_write_is_waited_for) {
    struct stack s = stage_start(1);
    struct tap *commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes");
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(commit, 1);
    struct tap *beat = proxy_hold_request(s.a->mysql, "/* beat */"); // a can learn of b only by the commit
    tap_wait(beat, 1);
    cache_command(s.cache, "DEL %s", cache_lock_key("42"));
    struct instance *b = instance_start(s.db, s.cache, NULL);
    stage_warm(b, "42", "100.00");
    proxy_set(b->mysql, PROXY_REFUSE);

    tap_release(commit);
    expect_success(call_finish(write));
    expect_problem(price_get(b, "42"), 503, "store_unavailable");
}

TEST(an_instance_that_beats_again_is_not_removed_for_its_earlier_silence) {
    struct stack s = stage_start(2);
    struct tap *removal = proxy_hold_request(s.a->mysql, "SET lapsed = TRUE");
    instance_freeze(s.b);
    tap_wait(removal, 1);
    instance_thaw(s.b);
    instance_wait_metric(s.b, "priced_lease_valid", 1);
    instance_freeze(s.b); // with a new lease, and unable to put its row back

    struct tap *next_beat = proxy_hold_request(s.a->mysql, "/* beat */");
    tap_release(removal);
    tap_wait(next_beat, 1);
    assert_int_equal(roster_size(s.db), 2);
}

TEST(an_instance_that_was_removed_is_waited_for_again_once_it_is_back) {
    struct stack s = stage_start(2);
    instance_freeze(s.b);
    eventually(roster_size(s.db) == 1);
    price_set(s.a, "42", "20");
    instance_thaw(s.b);
    stage_warm(s.b, "42", "20.00");

    proxy_set(s.b->mysql, PROXY_REFUSE);
    price_set(s.a, "42", "10");
    expect_problem(price_get(s.b, "42"), 503, "store_unavailable");
}

enum { PRODUCTS = 50 };

// A load balancer that goes by /readyz, with clients behind it.
struct balancer {
    struct instance *instances[2];
    atomic_bool ready[2];
    atomic_int turns, failures;
};

static void send_request(struct client *client, void *context) {
    struct balancer *balancer = context;
    int turn = balancer->turns++;
    int index = balancer->ready[turn % 2] ? turn % 2 : 1 - turn % 2;
    g_autofree char *path = g_strdup_printf("/products/%d/price", turn / 2 % PRODUCTS);
    g_autofree char *body = g_strdup_printf("{\"price\":\"%d\"}", turn);
    struct request get = {.method = "GET", .path = path};
    struct request put = {.method = "PUT", .path = "/products/busy/price", .body = body};
    int status = client_call(client, balancer->instances[index], turn % 7 ? &get : &put)->status;
    balancer->failures += status / 100 != 2;
    sleep_ms(2);
}

static void serve_a_while(struct balancer *balancer) {
    int turns = balancer->turns;
    eventually(balancer->turns > turns + 4 * PRODUCTS);
}

TEST(a_rolling_restart_fails_no_request_and_finds_redis_warm) {
    struct stack s = stack_start(2, LIST("PRICED_DRAIN_DELAY_MS=1500"));
    for (int id = 0; id < PRODUCTS; id++) {
        price_set(s.a, fmt("%d", id), "1");
        stage_fill(s.a, s.cache, fmt("%d", id), NULL);
    }
    struct balancer *balancer = scope_alloc(sizeof *balancer);
    *balancer = (struct balancer){.instances = {s.a, s.b}, .ready = {true, true}};
    struct traffic *traffic = traffic_start(3, send_request, balancer);

    for (int i = 0; i < 2; i++) {
        struct instance *instance = balancer->instances[i];
        serve_a_while(balancer);
        process_signal(instance->process, SIGTERM);
        eventually(api(instance, "GET", "/readyz")->status != 200);
        balancer->ready[i] = false;
        assert_int_equal(process_finish(instance->process).status, 0);
        instance_restart(instance);
        balancer->ready[i] = true;
    }
    serve_a_while(balancer);
    traffic_stop(traffic);

    assert_int_equal(balancer->failures, 0);
    for (int i = 0; i < 2; i++) {
        expect(instance_metric(balancer->instances[i], "priced_reads_total{source=\"redis\"}") > 0);
        assert_int_equal(instance_metric(balancer->instances[i], "priced_reads_total{source=\"mysql\"}"), 0);
        assert_int_equal(lease_waits(balancer->instances[i]), 0);
    }
}
