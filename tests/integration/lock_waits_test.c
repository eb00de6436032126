// What the lock saves MySQL, and what its waiters do when a holder, a message or Redis itself goes missing.
#include <stdatomic.h>

#include "integration/outage.h"
#include "support/stack.h"

#define LOAD "/* load */"
#define LOADS "priced_mysql_loads_total"

enum { READERS = 200, LOADER_TURN_MS = 250 };

static struct stack start(void) {
    struct stack s = stack_start(2, LIST("PRICED_MEMORY_CACHE_MB=0"));
    price_set(s.b, "42", "100");
    return s;
}

static void expect_redis_up(struct instance *instance, bool up) {
    eventually(instance_metric(instance, "priced_redis_up") == up);
}

// Every reader is connected before any is served, and each load takes 40 ms or more. The allowance grows
// only when a busy machine stretches the stampede over several turns.
static void expect_stampede(struct stack s, const char *id, int status, int loads_per_turn) {
    struct instance *instances[] = {s.a, s.b};
    struct tap *loads[2];
    int sockets[READERS];
    for (int i = 0; i < 2; i++) {
        loads[i] = proxy_count(instances[i]->mysql, LOAD);
        proxy_delay(instances[i]->mysql, 20);
        instance_freeze(instances[i]);
    }
    const char *request =
        fmt("GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", price_path(id));
    for (int i = 0; i < READERS; i++)
        sockets[i] = raw_send(instances[i % 2], request);
    int64_t began = now_ms();
    instance_thaw(s.a);
    instance_thaw(s.b);
    for (int i = 0; i < READERS; i++)
        expect_contains(raw_receive(sockets[i]), fmt("HTTP/1.1 %d", status));
    int64_t turns = 1 + (now_ms() - began) / LOADER_TURN_MS;
    assert_in_range(tap_count(loads[0]) + tap_count(loads[1]), 1, (uint64_t)(turns * loads_per_turn));
}

TEST(a_stampede_on_a_cold_product_costs_one_read) {
    expect_stampede(start(), "42", 200, 1);
}

TEST(a_stampede_on_an_unknown_id_costs_one_read) {
    expect_stampede(start(), "unknown", 404, 1);
}

TEST(a_stampede_without_redis_costs_one_read_on_each_instance) {
    struct stack s = start();
    cache_kill(s.cache);
    expect_redis_up(s.a, false);
    expect_redis_up(s.b, false);
    expect_stampede(s, "42", 200, 2);
}

TEST(a_miss_looks_again_under_the_lock_before_it_loads) {
    struct stack s = start();
    struct tap *lock = proxy_hold_request(s.a->redis, REDIS_STEP("read"));
    struct call *reader = price_get_begin(s.a, "42");
    tap_wait(lock, 1);
    expect_price(price_get(s.b, "42"), "100.00");
    eventually(cache_entry(s.cache, "42"));
    tap_release(lock);
    expect_price(call_finish(reader), "100.00");
    expect(instance_metric(s.a, LOADS) == 0);
}

TEST(a_hit_takes_no_lock_and_every_entry_expires_at_a_time_of_its_own) {
    struct stack s = start();
    int64_t least = INT64_MAX;
    int64_t most = 0;
    for (int i = 0; i < 20; i++) {
        const char *id = fmt("%d", i);
        price_set(s.a, id, "1");
        expect_text(reply_source(price_get(s.a, id)), "miss");
        eventually(cache_entry(s.cache, id));
        int64_t ttl = cache_number(s.cache, "TTL %s", cache_entry_key(id));
        least = MIN(least, ttl);
        most = MAX(most, ttl);
    }
    expect(least > 3500 && most <= 4200 && most - least > 60);
    expect_status(price_get(s.a, "unknown"), 404);
    eventually(cache_entry(s.cache, "unknown"));
    assert_in_range(cache_number(s.cache, "TTL %s", cache_entry_key("unknown")), 30, 120);

    struct tap *locks = proxy_count(s.b->redis, REDIS_STEP("read"));
    expect_text(reply_source(expect_price(price_get(s.b, "7"), "1.00")), "redis");
    expect_text(reply_source(expect_status(price_get(s.b, "unknown"), 404)), "redis");
    assert_int_equal(tap_count(locks), 0);
    expect_text(cache_command(s.cache, "KEYS *:lock"), "");
}

TEST(one_caller_hanging_up_does_not_fail_the_rest) {
    struct stack s = start();
    struct tap *load = proxy_hold_reply(s.a->mysql, LOAD);
    struct call *first = price_get_begin(s.a, "42");
    tap_wait(load, 1);
    struct call *others[10];
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        others[i] = price_get_begin(s.a, "42");
    call_hang_up(first);
    tap_release(load);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        expect_price(call_finish(others[i]), "100.00");
    eventually(instance_metric(s.a, "priced_http_requests_parked") == 0);
}

TEST(a_dead_reader_is_replaced) {
    struct stack s = start();
    struct tap *load = proxy_hold_reply(s.a->mysql, LOAD);
    price_get_begin(s.a, "42");
    tap_wait(load, 1);
    instance_kill(s.a);
    expect(cache_number(s.cache, "PTTL %s", cache_lock_key("42")) > 0);
    expect_price(price_get(s.b, "42"), "100.00");
    eventually(cache_entry(s.cache, "42"));
    price_set(s.b, "42", "10");
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(a_dead_writer_holds_nobody_past_its_lock) {
    struct stack s = start();
    struct tap *rows = proxy_hold_request(s.a->mysql, "/* lock rows */");
    price_put_begin(s.a, "42", "50");
    tap_wait(rows, 1);
    instance_kill(s.a);
    tap_drop(rows);
    expect(cache_number(s.cache, "PTTL %s", cache_lock_key("42")) > 0);
    expect_price(price_get(s.b, "42"), "100.00");
    price_set(s.b, "42", "10");
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(a_waiter_is_sent_a_message_when_the_lock_is_free) {
    struct stack s = start();
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    price_put_begin(s.a, "42", "50");
    tap_wait(commit, 1);
    struct tap *message = proxy_hold_from_server(s.b->redis, "wake default:42");
    struct call *waiter = price_put_begin(s.b, "42", "10");
    instance_wait_metric(s.b, "priced_lock_waits_total{side=\"write\"}", 1);
    tap_release(commit);
    tap_wait(message, 1);
    tap_release(message);
    expect_success(call_finish(waiter));
}

TEST(waiters_go_on_when_their_wake_up_is_lost) {
    struct stack s = start();
    proxy_drop_messages(s.b->redis, "");
    struct tap *load = proxy_hold_reply(s.a->mysql, LOAD);
    price_get_begin(s.a, "42");
    tap_wait(load, 1);
    struct call *reader = price_get_begin(s.b, "42");
    eventually(call_done(reader) || instance_metric(s.b, "priced_lock_waits_total{side=\"read\"}") >= 1);
    tap_release(load);
    expect_price(call_finish(reader), "100.00");

    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    struct call *first = price_put_begin(s.a, "42", "50");
    tap_wait(commit, 1);
    struct call *second = price_put_begin(s.b, "42", "10");
    instance_wait_metric(s.b, "priced_lock_waits_total{side=\"write\"}", 1);
    tap_release(commit);
    expect_success(call_finish(first));
    expect_success(call_finish(second));
    expect_price(price_get(s.a, "42"), "10.00");
}

TEST(scripts_flushed_in_the_middle_of_a_read_or_a_write_are_sent_again) {
    struct stack s = start();
    struct tap *load = proxy_hold_reply(s.a->mysql, LOAD);
    struct call *reader = price_get_begin(s.a, "42");
    tap_wait(load, 1);
    cache_command(s.cache, "SCRIPT FLUSH");
    tap_release(load);
    expect_price(call_finish(reader), "100.00");
    eventually(cache_entry(s.cache, "42"));

    struct tap *commit = proxy_hold_request(s.b->mysql, "/* commit */");
    cache_command(s.cache, "SCRIPT FLUSH");
    struct call *writer = price_put_begin(s.b, "42", "10");
    tap_wait(commit, 1);
    cache_command(s.cache, "SCRIPT FLUSH");
    tap_release(commit);
    expect_success(call_finish(writer));
    expect_text(cache_command(s.cache, "KEYS *{default:42}*"), "");
}

struct crowd {
    struct stack stack;
    atomic_uint reads, failures;
};

static void read_product(struct client *client, void *context) {
    struct crowd *crowd = context;
    const struct instance *instance = crowd->reads++ % 2 ? crowd->stack.a : crowd->stack.b;
    crowd->failures += client_call(client, instance, REQUEST("GET", "/products/42/price"))->status != 200;
}

TEST(readers_do_not_starve_writers_nor_writers_each_other) {
    struct stack s = start();
    struct crowd *crowd = scope_alloc(sizeof *crowd);
    crowd->stack = s;
    proxy_delay(s.a->mysql, 5);
    proxy_delay(s.b->mysql, 5);
    struct traffic *readers = traffic_start(8, read_product, crowd);
    eventually(crowd->reads > 20);
    for (int round = 0; round < 4; round++) {
        struct call *writers[8];
        for (int i = 0; i < 8; i++)
            writers[i] = price_put_begin(i % 2 ? s.a : s.b, "42", fmt("%d", round * 8 + i));
        for (int i = 0; i < 8; i++)
            expect_success(call_finish(writers[i]));
    }
    traffic_stop(readers);
    assert_int_equal(crowd->failures, 0);
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_changes WHERE product_id = '42'"), 33);
}

TEST(a_fill_that_fails_does_not_fail_the_read) {
    struct stack s = start();
    struct tap *fill = proxy_hold_request(s.a->redis, REDIS_STEP("fill"));
    struct call *reader = price_get_begin(s.a, "42");
    tap_wait(fill, 1);
    tap_drop(fill);
    expect_price(call_finish(reader), "100.00");

    cache_command(s.cache, "CONFIG SET maxmemory 1");
    expect_status(price_get(s.b, "unknown"), 404);
    expect_price(price_get(s.b, "42"), "100.00");
}

TEST(a_value_that_priced_did_not_write_is_a_miss) {
    struct stack s = start();
    cache_command(s.cache, "SET %s nonsense", cache_entry_key("42"));
    expect_price(price_get(s.a, "42"), "100.00");
    eventually(g_str_equal(reply_source(price_get(s.a, "42")), "redis"));
}

static void expect_reads_only(struct stack s) {
    expect_price(price_get(s.a, "42"), "100.00");
    expect_status(price_get(s.a, "unknown"), 404);
    expect_status(api(s.a, "GET", "/readyz"), 200);
    assert_non_null(reply_header(expect_status(price_put(s.a, "42", "10"), 503), "Retry-After"));
    expect_status(price_delete(s.a, "42"), 503);
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM prices WHERE price = 100"), 1);
}

TEST(without_redis_reads_come_from_mysql_and_a_lapsed_row_stops_writes_until_it_returns) {
    struct stack s = start();
    add_lapsed_row(s.db, s.a);
    cache_kill(s.cache);
    expect_reads_only(s);
    cache_restart(s.cache);
    eventually(price_put(s.a, "42", "10")->status == 200);
    eventually(g_str_equal(reply_source(expect_price(price_get(s.b, "42"), "10.00")), "redis"));
}

TEST(a_redis_that_hangs_counts_as_down) {
    struct stack s = start();
    add_lapsed_row(s.db, s.a);
    proxy_set(s.a->redis, PROXY_BLACK_HOLE);
    expect_reads_only(s);
    proxy_heal(s.a->redis);
    eventually(price_put(s.a, "42", "10")->status == 200);
}
