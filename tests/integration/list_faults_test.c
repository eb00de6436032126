// A change to a list holds on an instance that is frozen or cut off.
#include "support/lists.h"
#include "support/stage.h"

#include <unistd.h>

#define EURO "'currency':'EUR'"
#define get_stale(instance, list, with) \
    api(instance, "GET", price_path_in(list, "42"), .token = (with), .headers = {"Cache-Control: max-stale"})

static bool is_cached(struct stack s, const char *list) {
    price_get_in(s.a, list, "42");
    return g_str_equal(reply_source(price_get_in(s.b, list, "42")), "memory") &&
           cache_number(s.cache, "EXISTS %s", fmt("priced:{%s:42}", list));
}

// Product 42 costs 10 in `default`, `b2b` and `de`, and is in Redis and in b's memory.
static struct stack start(void) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN, "PRICED_LISTS=b2b:EUR,de:EUR"));
    for (const char *const *list = LIST("default", "b2b", "de"); *list; list++) {
        price_set_in(s.a, *list, "42", "10");
        eventually(is_cached(s, *list));
    }
    return s;
}

static bool note_is_whole(struct stack s) {
    const char *note = cache_command(s.cache, "HGET priced:witness lists");
    return note && *note == '1';
}

static void expect_closed(struct reply *reply) {
    if (reply->status != 401)
        expect_problem(reply, 503, "store_unavailable");
}

TEST(a_frozen_instance_wakes_to_the_new_lists) {
    struct stack s = start();
    instance_freeze(s.b);
    list_set(s.a, "b2b", "'private':true");
    list_set(s.a, "at", EURO);
    struct call *read = api_begin(s.b, "GET", price_path_in("b2b", "42"), .token = NO_TOKEN);
    struct call *write = api_begin(s.b, "PUT", price_path_in("at", "42"), .body = price_body("1"));
    instance_thaw(s.b);
    expect_closed(call_finish(read));
    expect(call_finish(write)->status != 400);
    eventually(price_get_in(s.b, "b2b", "42")->status == 401);
}

TEST(an_instance_without_mysql_refuses_a_changed_list_and_serves_the_others) {
    struct stack s = start();
    list_set(s.a, "at", EURO ",'fallback':'de'");
    stage_lose_mysql(s.b, PROXY_REFUSE);
    eventually(price_get_in(s.a, "at", "42")->status == 200 && price_get_in(s.b, "at", "42")->status == 200);
    expect_price(price_get_in(s.b, "b2b", "42"), "10.00");
    expect_problem(price_get_in(s.b, "fr", "42"), 400, "unknown_list");

    list_set(s.a, "b2b", "'private':true");
    list_set(s.a, "fr", EURO);
    expect_status(price_get_in(s.b, "b2b", "42"), 503);
    expect_status(get_stale(s.b, "b2b", NO_TOKEN), 503);
    expect_status(
        api(s.b, "POST", "/prices/lookup?list=b2b", .body = json_fmt("{'ids':['42']}"), .token = NO_TOKEN),
        503);
    expect_status(price_get_in(s.b, "fr", "42"), 503);
    expect_status(api(s.b, "GET", "/lists"), 503);
    expect_status(api(s.b, "GET", "/status"), 200);
    expect_price(price_get_in(s.b, "at", "42"), "10.00");

    list_set(s.a, "de", "'cache_seconds':1"); // A fallback's fields matter too.
    expect_status(price_get_in(s.b, "at", "42"), 503);
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(a_flush_of_redis_does_not_open_the_list_again) {
    struct stack s = start();
    stage_lose_mysql(s.b, PROXY_REFUSE);
    cache_command(s.cache, "DEL priced:witness");
    eventually(note_is_whole(s));
    expect_price(price_get_in(s.b, "b2b", "42"), "10.00");

    list_set(s.a, "b2b", "'private':true");
    instance_freeze(s.a); // Only b, which cannot know of the change, is left to write the note.
    proxy_set(s.a->redis, PROXY_BLACK_HOLE);
    cache_command(s.cache, "DEL priced:witness");
    struct tap *probes = proxy_count(s.b->redis, REDIS_STEP("witness"));
    tap_wait(probes, 3);
    expect_status(price_get_in(s.b, "b2b", "42"), 503);
    proxy_heal(s.a->redis);
    instance_thaw(s.a);
    eventually(note_is_whole(s));
    expect_status(price_get_in(s.b, "b2b", "42"), 503);
}

TEST(nor_does_a_redis_that_goes_back_to_before_the_change) {
    struct stack s = start();
    stage_lose_mysql(s.b, PROXY_REFUSE);
    eventually(note_is_whole(s));
    cache_command(s.cache, "SAVE");
    list_set(s.a, "default", "'private':true");
    cache_restart(s.cache);
    struct tap *probes = proxy_count(s.b->redis, REDIS_STEP("probe"));
    tap_wait(probes, 2);
    expect_status(api(s.b, "GET", "/lists/default"), 503);
    expect_status(price_get(s.b, "42"), 503);
}

TEST(nor_do_so_many_later_changes_that_the_note_drops_it) {
    struct stack s = start();
    stage_lose_mysql(s.b, PROXY_REFUSE);
    list_set(s.a, "b2b", "'private':true");
    for (int i = 0; i < 32; i++)
        list_set(s.a, fmt("%032d", i), EURO);
    expect_lacks(cache_command(s.cache, "HGET priced:witness lists"), "b2b");
    expect_status(price_get_in(s.b, "b2b", "42"), 503);
}

TEST(an_instance_that_reads_the_primary_without_a_lease_asks_it_about_the_lists) {
    struct stack s = start();
    proxy_set(s.b->redis, PROXY_REFUSE);
    proxy_rewrite(s.b->mysql, "/* beat */", "nonsense");
    eventually(instance_metric(s.b, "priced_lease_valid") == 0);
    expect_price(price_get_in(s.b, "b2b", "42"), "10.00");
    list_set(s.a, "b2b", "'private':true");
    expect_status(price_get_in(s.b, "b2b", "42"), 503);

    // With neither store, a stale copy of a named list takes a token.
    proxy_set(s.b->mysql, PROXY_REFUSE);
    expect_status(get_stale(s.b, "b2b", NO_TOKEN), 503);
    expect_field(get_stale(s.b, "b2b", READ_TOKEN), "/stale", "true");
    expect_field(get_stale(s.b, "default", NO_TOKEN), "/stale", "true");
}

TEST(a_read_that_began_while_the_list_was_public_gets_no_later_price) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN, "PRICED_LISTS=b2b:EUR"));
    int slow = raw_send(s.b, "POST /prices/lookup?list=b2b HTTP/1.1\r\nHost: x\r\nConnection: close\r\n"
                             "Content-Length: 14\r\n\r\n{\"ids\":");
    struct tap *load = proxy_hold_request(s.b->mysql, "/* load */");
    struct call *read = api_begin(s.b, "GET", price_path_in("b2b", "42"), .token = NO_TOKEN);
    tap_wait(load, 1);
    list_set(s.a, "b2b", "'private':true");
    price_set_in(s.a, "b2b", "42", "10");
    tap_release(load);
    expect_closed(call_finish(read));
    expect(write(slow, "[\"42\"]}", 7) == 7);
    expect(g_regex_match_simple("^HTTP/1.1 (401|503)", raw_receive(slow), 0, 0));
}
