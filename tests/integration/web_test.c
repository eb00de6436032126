// What browsers and shared caches are told. tests/web has the same in real ones.
#include "support/lists.h"
#include "support/stage.h"

#include <string.h>

#define SHOP "https://shop.example.com"
#define FROM(origin) .token = NO_TOKEN, .headers = {"Origin: " origin}
#define ALLOWED "Access-Control-Allow-Origin"
#define lookup(instance, query) api(instance, "GET", "/prices/lookup?" query, .token = NO_TOKEN)

static struct reply *preflight(const struct instance *instance, const char *origin, const char *method,
                               const char *path) {
    return api(instance, "OPTIONS", path, .token = NO_TOKEN,
               .headers = {fmt("Origin: %s", origin), fmt("Access-Control-Request-Method: %s", method)});
}

TEST(only_the_named_origins_may_read_and_none_may_write) {
    struct stack s =
        stack_start(1, LIST("PRICED_CORS_ORIGINS=HTTPS://Shop.example.com:443/, http://[::1]:3000"));
    price_set(s.a, "42", "10");
    for (int i = 0; i < 3; i++) { // The later ones are ready-made responses.
        expect_text(reply_header(api(s.a, "GET", price_path("42"), FROM(SHOP)), ALLOWED), SHOP);
        expect_text(reply_header(api(s.a, "GET", price_path("42"), FROM(SHOP ".example.net")), ALLOWED),
                    NULL);
        expect_text(reply_header(price_get(s.a, "42"), "Vary"), "Origin");
    }
    expect_text(reply_header(api(s.a, "GET", "/prices", FROM("http://[::1]:3000")), ALLOWED),
                "http://[::1]:3000");
    expect_text(reply_header(api(s.a, "GET", price_path("none"), FROM(SHOP)), ALLOWED), SHOP);
    expect_text(reply_header(expect_status(preflight(s.a, SHOP, "POST", "/prices/lookup"), 204), ALLOWED),
                SHOP);
    expect_status(preflight(s.a, "null", "GET", price_path("42")), 405);
    expect_status(preflight(s.a, SHOP, "PUT", price_path("42")), 405);
    expect_status(preflight(s.a, SHOP, "POST", "/imports"), 405);
}

TEST(no_origin_may_read_by_default_and_a_star_opens_nothing_that_needs_a_token) {
    struct stack s = stack_start(1, LIST("PRICED_TOKENS"));
    price_set(s.a, "42", "10");
    expect_text(reply_header(api(s.a, "GET", price_path("42"), FROM(SHOP)), ALLOWED), NULL);
    expect_status(preflight(s.a, SHOP, "GET", price_path("42")), 405);
    struct instance *open = instance_start(s.db, s.cache, LIST("PRICED_TOKENS", "PRICED_CORS_ORIGINS=*"));
    expect_text(reply_header(price_get(open, "42"), ALLOWED), "*");
    expect_status(api(open, "POST", "/imports", .body = "sku,price\n42,11\n", FROM(SHOP)), 403);
    expect_status(api(open, "GET", "/prices", FROM(SHOP)), 403);
}

TEST(a_get_lookup_answers_as_a_post_does_and_its_etag_follows_every_price) {
    struct stack s = stack_start(2, NULL);
    price_set(s.a, "42", "10");
    price_set(s.a, "a,b+c", "20");
    const char *path = "/prices/lookup?ids=a%2Cb%2Bc,43,42";
    struct reply *first = expect_status(api(s.a, "GET", path), 200);
    expect_text(first->body,
                api(s.a, "POST", "/prices/lookup", .body = json_fmt("{'ids':['a,b+c',43,42]}"))->body);
    const char *condition = fmt("If-None-Match: %s", reply_header(first, "ETag"));
    expect_status(api(s.b, "GET", path, .headers = {condition}), 304);
    price_set(s.a, "43", "1");
    expect_status(api(s.b, "GET", path, .headers = {condition}), 200);
    expect_status(api(s.b, "GET", path, .headers = {fmt("If-Match: %s", reply_header(first, "ETag"))}), 412);

    expect_field(lookup(s.a, "ids="), "/prices", "[]");
    expect_problem(lookup(s.a, "list=default"), 400, "bad_parameter");
    expect_problem(lookup(s.a, "ids=42,"), 400, "bad_product_id");
    expect_problem(lookup(s.a, "ids=4%002"), 400, "bad_product_id");
    expect_status(api(s.a, "GET", fmt("/prices/lookup?ids=%s1", repeated("1,", 249))), 200);
    expect_problem(api(s.a, "GET", fmt("/prices/lookup?ids=%s1", repeated("1,", 250))), 413, "too_large");
}

static unsigned shared_seconds(const struct reply *reply) {
    const char *seconds = strstr(reply_header(reply, "Cache-Control"), "s-maxage=");
    return seconds ? (unsigned)g_ascii_strtoull(seconds + strlen("s-maxage="), NULL, 10) : 0;
}

TEST(a_partial_lookup_names_what_it_cannot_load_and_is_not_kept) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, "PRICED_LISTS=at:CNY"));
    list_set(s.a, "at", "'fallback':'default','cache_seconds':60");
    price_set(s.a, "42", "10");
    price_set_in(s.a, "at", "cold", "5");
    eventually(lookup(s.a, "list=at&ids=42,none")->status == 200 &&
               cache_number(
                   s.cache,
                   "EXISTS priced:{at:42} priced:{at:none} priced:{default:42} priced:{default:none}") == 4);
    expect_field(lookup(s.a, "list=at&ids=42&partial=true"), "/unavailable", "[]");
    stage_lose_mysql(s.a, PROXY_REFUSE);
    expect_status(lookup(s.a, "list=at&ids=cold,42,none"), 503);
    struct reply *partial = expect_status(lookup(s.a, "list=at&ids=cold,42,none&partial=true"), 200);
    expect_field(expect_field(partial, "/prices/0/price", "10.00"), "/missing", "[\"none\"]");
    expect_field(partial, "/unavailable", "[\"cold\"]");
    expect(shared_seconds(partial) == 0 && !reply_header(partial, "ETag"));
    expect_field(api(s.a, "POST", "/prices/lookup?partial=true", .body = "{\"ids\":[7]}"), "/unavailable",
                 "[\"7\"]");
}

TEST(a_shared_cache_may_keep_only_a_public_price_and_never_past_a_planned_change) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, "PRICED_LISTS=at:CNY"));
    price_set(s.a, "42", "10");
    list_set(s.a, "default", "'cache_seconds':7200");
    list_set(s.a, "at", "'fallback':'default'");
    for (int i = 0; i < 3; i++) {
        expect_text(reply_header(price_get(s.a, "42"), "Cache-Control"), "public, max-age=0, s-maxage=7200");
        expect_text(reply_header(price_get_in(s.a, "at", "42"), "Cache-Control"), "no-cache");
    }
    const char *etag = reply_header(price_get(s.a, "42"), "ETag");
    expect(shared_seconds(api(s.a, "GET", price_path("42"), .headers = {fmt("If-None-Match: %s", etag)})) ==
           7200);
    expect(shared_seconds(api(s.a, "GET", price_path("42"), .headers = {"If-Match: \"1\""})) == 0);
    expect(shared_seconds(api(s.a, "GET", "/products/42/price?sales=true")) == 0);
    expect(shared_seconds(api(s.a, "GET", "/prices")) == 0);
    expect(shared_seconds(lookup(s.a, "ids=42,43")) == 7200);

    g_autoptr(GDateTime) soon = g_date_time_new_from_unix_utc(g_get_real_time() / G_USEC_PER_SEC + 600);
    const char *time = scope_own(g_date_time_format_iso8601(soon), g_free);
    const char *const *plans =
        LIST("'sales':[{'price':1,'starts_at':'%s'}]", "'sales':[{'price':1,'ends_at':'%s'}]",
             "'sales':[],'scheduled':[{'regular_price':1,'starts_at':'%s'}]");
    for (const char *const *plan = plans; *plan; plan++) {
        g_autoptr(GString) body = g_string_new(json_fmt("{'regular_price':10,%s}", *plan));
        g_string_replace(body, "%s", time, 0);
        expect_success(api(s.a, "PUT", price_path("43"), .body = body->str));
        for (int i = 0; i < 4; i++)
            assert_in_range(shared_seconds(i % 3 ? price_get(s.a, "43") : lookup(s.a, "ids=42,43")), 300,
                            599);
    }

    list_set(s.a, "at", "'private':true,'cache_seconds':60");
    for (int i = 0; i < 3; i++)
        expect_text(reply_header(api(s.a, "GET", price_path_in("at", "42")), "Cache-Control"),
                    "private, no-cache");
    expect(shared_seconds(api(s.a, "GET", "/prices/lookup?list=at&ids=42")) == 0);
    struct instance *locked = instance_start(s.db, s.cache, LIST("PRICED_PRIVATE_READS=true"));
    expect(shared_seconds(expect_price(api(locked, "GET", price_path("42")), "10.00")) == 0);
}
