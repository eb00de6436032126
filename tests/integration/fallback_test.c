// Lists that fall back to others.
#include "support/lists.h"
#include "support/stage.h"

#define EURO "'currency':'EUR'"

// acme, then b2b, then de. Product 42 costs 30 in de.
static struct stack start(int instances) {
    struct stack s =
        stack_start(instances, LIST(WITH_ADMIN ",acme:read@acme:acme-token", "PRICED_LISTS=de:EUR"));
    list_set(s.a, "b2b", EURO ",'fallback':'de'");
    list_set(s.a, "acme", EURO ",'fallback':'b2b'");
    price_set_in(s.a, "de", "42", "30");
    return s;
}

static void expect_from(const struct instance *instance, const char *list, const char *price) {
    for (int i = 0; i < 3; i++) // The last is a ready-made response.
        expect_field(expect_price(price_get_in(instance, "acme", "42"), price), "/list", list);
}

TEST(the_first_list_with_a_price_answers_and_every_change_along_the_chain_is_seen_at_once) {
    struct stack s = start(2);
    expect_from(s.b, "de", "30.00");
    price_set_in(s.a, "de", "42", "31");
    expect_from(s.b, "de", "31.00");
    price_set_in(s.a, "b2b", "42", "20");
    expect_from(s.b, "b2b", "20.00");
    price_set_in(s.a, "acme", "42", "10");
    expect_from(s.b, "acme", "10.00");
    expect_success(api(s.a, "DELETE", price_path_in("acme", "42")));
    expect_from(s.b, "b2b", "20.00");
    list_set(s.a, "acme", "'fallback':'de'");
    expect_from(s.b, "de", "31.00");
    expect_field(api(s.b, "GET", price_path_in("acme", "42"), .headers = {"Cache-Control: no-cache"}),
                 "/list", "de");
    expect_field(api(s.b, "GET", price_path_in("acme&at=2999-01-01T00:00:00Z", "42")), "/list", "de");
    list_set(s.a, "acme", "'fallback':''");
    expect_problem(price_get_in(s.b, "acme", "42"), 404, "price_not_found");
}

TEST(a_lookup_falls_back_for_each_product_and_never_to_another_currency) {
    struct stack s = start(1);
    price_set_in(s.a, "acme", "own", "1");
    price_set_in(s.a, "b2b", "trade", "2");
    db_query(s.db, "INSERT INTO prices VALUES ('42', 5, 'CHF', 'b2b'), ('dollars', 5, 'USD', 'de'), "
                   "('francs', 5, 'CHF', 'acme')");
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_states") == 6);
    stage_await_heartbeat(s.a);
    struct reply *found = api(s.a, "POST", "/prices/lookup?list=acme",
                              .body = json_fmt("{'ids':['42','none','own','dollars','trade','francs']}"));
    const char *const *lists = LIST("de", "acme", "b2b", "acme");
    for (int i = 0; lists[i]; i++)
        expect_field(found, fmt("/prices/%d/list", i), lists[i]);
    expect_field(found, "/missing", json_fmt("['none','dollars']"));
}

TEST(a_store_that_fails_is_not_taken_for_no_price) {
    struct stack s = start(1);
    price_set_in(s.a, "b2b", "42", "20");
    eventually(price_get_in(s.a, "de", "42")->status == 200 &&
               cache_number(s.cache, "EXISTS priced:{de:42}"));
    stage_lose_mysql(s.a, PROXY_REFUSE);
    expect_price(price_get_in(s.a, "de", "42"), "30.00");
    expect_problem(price_get_in(s.a, "acme", "42"), 503, "store_unavailable");
    expect_status(api(s.a, "GET", price_path_in("acme", "42"), .headers = {"Cache-Control: max-stale"}), 503);
}

TEST(a_chain_has_one_currency_no_cycle_four_steps_and_no_private_list_behind_a_public_one) {
    struct stack s = start(1);
    for (const char *const *bad =
             LIST("'fallback':'acme'", "'fallback':'de'", "'fallback':'default'", "'fallback':'nowhere'");
         *bad; bad++)
        expect_problem(list_put(s.a, "de", *bad), 422, "invalid_fallback");
    list_set(s.a, "l3", EURO ",'fallback':'acme'");
    list_set(s.a, "l4", EURO ",'fallback':'l3'");
    expect_price(price_get_in(s.a, "l4", "42"), "30.00");
    expect_problem(list_put(s.a, "l5", EURO ",'fallback':'l4'"), 422, "invalid_fallback");
    list_set(s.a, "eu", EURO);
    expect_problem(list_put(s.a, "de", "'fallback':'eu'"), 422, "invalid_fallback");

    expect_problem(list_put(s.a, "l3", "'private':true"), 409, "list_in_use");
    expect_problem(list_delete(s.a, "l3"), 409, "list_in_use");
    expect_problem(list_put(s.a, "l3", "'currency':'USD','fallback':''"), 409, "list_in_use");
    list_set(s.a, "l4", "'private':true");
    list_set(s.a, "l3", "'private':true");
    expect_problem(list_put(s.a, "l4", "'private':false"), 422, "invalid_fallback");
    expect_problem(list_put(s.a, "eu", "'fallback':'l3'"), 422, "invalid_fallback");
}

TEST(a_customers_token_gets_the_price_of_a_private_fallback_and_no_more_of_that_list) {
    struct stack s = start(1);
    list_set(s.a, "acme", "'private':true");
    list_set(s.a, "b2b", "'private':true");
    expect_success(api(
        s.a, "PUT", price_path_in("b2b", "42"),
        .body = json_fmt("{'regular_price':20,'sales':[{'price':17,'starts_at':'2999-01-01T00:00:00Z'}]}")));
    expect_status(price_get_in(s.a, "acme", "42"), 401);
    expect_status(api(s.a, "GET", price_path_in("b2b", "42"), .token = "acme-token"), 403);
    const char *with_sales = price_path_in("acme&sales=true", "42");
    expect_lacks(expect_price(api(s.a, "GET", with_sales, .token = "acme-token"), "20.00")->body, "17.00");
    expect_contains(api(s.a, "GET", with_sales)->body, "17.00");
    expect_status(api(s.a, "GET", price_path_in("acme&at=2999-06-01T00:00:00Z", "42"), .token = "acme-token"),
                  403);
}

TEST(writes_the_listing_and_the_feed_are_about_a_lists_own_prices) {
    struct stack s = start(1);
    const char *path = price_path_in("acme", "42");
    const char *etag = reply_header(price_get_in(s.a, "acme", "42"), "ETag");
    expect(reply_count(api(s.a, "GET", "/prices?list=acme"), "/prices") == 0);
    expect(reply_count(api(s.a, "GET", "/changes?list=acme"), "/changes") == 0);
    expect_status(api(s.a, "GET", path, .headers = {fmt("If-None-Match: %s", etag)}), 304);
    expect_status(api(s.a, "PUT", path, .body = price_body("30"), .headers = {fmt("If-Match: %s", etag)}),
                  412);
    expect_status(api(s.a, "PUT", path, .body = price_body("30"), .headers = {"If-None-Match: *"}), 201);
    expect_status(api(s.a, "GET", path, .headers = {fmt("If-None-Match: %s", etag)}), 200);
}

TEST(a_read_that_waits_while_its_fallback_is_detached_and_closed_gets_nothing_from_it) {
    struct stack s = start(2);
    struct tap *load = proxy_hold_request(s.b->mysql, "/* load */");
    struct call *read = api_begin(s.b, "GET", price_path_in("acme", "42"), .token = NO_TOKEN);
    tap_wait(load, 1);
    list_set(s.a, "acme", "'fallback':''");
    list_set(s.a, "b2b", "'private':true");
    price_set_in(s.a, "b2b", "42", "20");
    tap_release(load);
    expect(call_finish(read)->status >= 404);
}
