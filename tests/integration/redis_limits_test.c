// A Redis that is full, or that denies a command.
#include <string.h>

#include "support/catalogue.h"
#include "support/stage.h"

static const char *redis_cause(struct instance *instance) {
    const char *cause = reply_text(api(instance, "GET", "/status"), "/redis/cause");
    return cause ? cause : "";
}

TEST(a_full_redis_that_evicts_nothing_still_takes_writes) {
    struct stack s = stage_start(2);
    cache_command(s.cache, "CONFIG SET maxmemory-policy noeviction");
    cache_command(s.cache, "CONFIG SET maxmemory 1");
    price_set(s.a, "42", "10");
    expect_price(price_get(s.b, "42"), "10.00");
    catalogue_fill(s.b, "", 1000, "5");
    eventually(strstr(redis_cause(s.a), "maxmemory-policy"));
    expect_field(api(s.a, "GET", "/status"), "/redis/up", "true");
    assert_int_equal(cache_number(s.cache, "DBSIZE"), 1); // the witness: writes leave nothing behind

    cache_command(s.cache, "CONFIG SET maxmemory 0");
    eventually(!*redis_cause(s.a));
}

TEST(a_command_that_writes_need_is_named_when_denied_and_writes_go_without_redis) {
    struct stack s = stage_start(1);
    for (const char *const *command = LIST("TIME", "MGET", "SET", "DEL", "HMGET", "HSET"); *command;
         command++) {
        cache_command(s.cache, "ACL SETUSER default -%s", *command);
        eventually(strstr(redis_cause(s.a), fmt(" %s was refused", *command)));
        expect_field(api(s.a, "GET", "/status"), "/redis/up", "false");
        price_set(s.a, *command, "10");
        expect_price(price_get(s.a, *command), "10.00");
        expect_contains(instance_log(s.a), fmt(" %s was refused", *command));
        cache_command(s.cache, "ACL SETUSER default +%s", *command);
        stage_await_redis(s.a, true);
    }
    price_set(s.a, "42", "10");
}

TEST(without_info_or_publish_writes_go_on_and_the_status_says_what_is_lost) {
    struct stack s = stage_start(2);
    cache_command(s.cache, "ACL SETUSER default -publish");
    eventually(strstr(redis_cause(s.a), "PUBLISH is denied"));
    price_set(s.a, "42", "10");
    expect_price(price_get(s.b, "42"), "10.00");

    cache_command(s.cache, "ACL SETUSER default +publish -info");
    eventually(strstr(redis_cause(s.a), "INFO is denied"));
    expect_contains(priced_run(LIST("status"), instance_client(s.a), NULL).err, "INFO is denied");
    instance_wait_metric(s.a, "priced_redis_limited", 1);
    price_set(s.a, "42", "20");
    expect_price(price_get(s.b, "42"), "20.00");

    struct tap *probes = proxy_count(s.a->redis, REDIS_STEP("witness"));
    struct tap *beats = proxy_count(s.a->mysql, "/* beat */");
    tap_wait(beats, 4);
    assert_in_range(tap_count(probes), 0, 3 * tap_count(beats));
}

TEST(every_script_names_a_key) {
    struct stack s = stack_start(1, NULL);
    struct tap *keyless = proxy_count(s.a->redis, "\r\n$1\r\n0\r\n$4\r\npeek\r\n");
    struct tap *keyed = proxy_count(s.a->redis, "}:lock\r\n$5\r\nprobe\r\n");
    tap_wait(keyed, 2);
    assert_int_equal(tap_count(keyless), 0);
}

static void look_up(struct instance *instance, const char *prefix, int count) {
    for (int first = 0; first < count; first += 250) {
        size_t mark = scope_mark();
        g_autoptr(GString) body = g_string_new("{\"ids\":[");
        for (int i = first; i < first + 250; i++)
            g_string_append_printf(body, "\"%s%d\"%s", prefix, i, i + 1 < first + 250 ? "," : "]}");
        eventually(api(instance, "POST", "/prices/lookup", .body = body->str, .token = NO_TOKEN)->status ==
                   200);
        scope_release(mark);
    }
}

static int64_t cached_prices(struct cache *cache) {
    return cache_number(cache, "EVAL %s 0", "return #redis.call('KEYS', 'priced:{default:p*}')");
}

TEST(markers_for_unknown_ids_do_not_push_prices_out) {
    struct cache *cache = cache_start(LIST("maxmemory 7mb", "maxmemory-policy volatile-lru"));
    struct stack s = stack_start_on(db_shared(), cache, 2, NULL);
    catalogue_fill(s.a, "", 1000, "5");
    look_up(s.a, "p", 1000);
    eventually(cached_prices(cache) == 1000);
    look_up(s.a, "unknown-", 50000);
    assert_int_equal(cached_prices(cache), 1000);
    expect(cache_entry(cache, "unknown-0") != NULL);
    expect_text(reply_source(expect_status(price_get(s.a, "unknown-49999"), 404)), "memory");
    expect_text(cache_entry(cache, "unknown-49999"), NULL);

    // Past the limit, a marker is still stored for another instance that waits for it.
    struct tap *load = proxy_hold_reply(s.a->mysql, "/* load */");
    struct call *first = price_get_begin(s.a, "wanted");
    tap_wait(load, 1);
    struct tap *waiter = proxy_hold_reply(s.b->redis, REDIS_STEP("read"));
    price_get_begin(s.b, "wanted");
    tap_wait(waiter, 1);
    bool waits =
        strstr(cache_command(cache, "EVAL %s 1 %s", "return redis.call('GET', KEYS[1]):match('wake') or ''",
                             cache_lock_key("wanted")),
               "wake");
    tap_release(load);
    expect_status(call_finish(first), 404);
    eventually(!waits ||
               cache_entry(cache, "wanted")); // On a busy machine, the first load's turn may be over.
    tap_release(waiter);
}
