// Who may do what, with tokens and without, and that secrets stay secret.
#include "support/stack.h"

#define PRICE "/products/42/price"

static const struct request writes[] = {
    {"PUT", PRICE, .body = "{\"price\":\"1\"}"},
    {"DELETE", .path = PRICE},
    {"PATCH", "/prices", .body = "{\"prices\":[{\"product_id\":\"42\",\"price\":\"1\"}]}"},
    {"POST", .path = "/batches/any/revert"},
    {"POST", "/prices/warm", .body = "{\"ids\":[\"42\"]}"},
    {0},
};
static const struct request private_reads[] = {
    {"GET", .path = PRICE "/history"},     {"GET", .path = PRICE "?sales=true"}, {"GET", .path = "/prices"},
    {"GET", .path = "/changes?after=now"}, {"GET", .path = "/status"},           {0},
};
static const struct request public_reads[] = {
    {"GET", .path = PRICE},
    {"HEAD", .path = PRICE},
    {"POST", "/prices/lookup", .body = "{\"ids\":[\"42\"]}"},
    {"GET", PRICE, .headers = {"Cache-Control: no-cache"}},
    {"POST", "/prices/lookup", .body = "{\"ids\":[\"42\"]}", .headers = {"Cache-Control: no-cache"}},
    {"GET", .path = "/metrics"},
    {0},
};
static const struct request probes[] = {{"GET", .path = "/healthz"}, {"GET", .path = "/readyz"}, {0}};

static void expect_all(const struct instance *instance, const struct request *requests, const char *token,
                       const char *header, int status) {
    for (; requests->method; requests++) {
        struct request request = *requests;
        request.token = token;
        request.headers[request.headers[0] ? 1 : 0] = header;
        const struct reply *reply = api_call(instance, &request);
        if (reply->status != status)
            test_fail("%s %s with token \"%s\" and %s: expected %d, got %d %s", request.method, request.path,
                      token, header ? header : "no header", status, reply->status, reply->body);
        if (status == 401)
            expect_contains(reply_header(reply, "WWW-Authenticate"), "Bearer");
    }
}

static struct stack start(const char *const *options) {
    struct stack s = stack_start(1, options);
    expect_success(api(s.a, "PUT", PRICE, .body = price_body("100"),
                       .token = options && g_str_equal(*options, "PRICED_TOKENS") ? NO_TOKEN : NULL));
    return s;
}

TEST(each_route_needs_its_kind_of_token) {
    struct stack s = start(NULL);
    expect_all(s.a, probes, NO_TOKEN, NULL, 200);
    expect_all(s.a, public_reads, NO_TOKEN, NULL, 200);
    expect_all(s.a, private_reads, NO_TOKEN, NULL, 401);
    expect_all(s.a, private_reads, READ_TOKEN, NULL, 200);
    expect_all(s.a, private_reads, WRITE_TOKEN, NULL, 200);
    expect_all(s.a, writes, NO_TOKEN, NULL, 401);
    expect_all(s.a, writes, READ_TOKEN, NULL, 403);
    for (const char *const *token = LIST("write-secret-for-test", fmt("%sx", WRITE_TOKEN), "tester", "x");
         *token; token++)
        expect_all(s.a, writes, *token, NULL, 401);
    expect_all(s.a, writes, NO_TOKEN, "Authorization: Basic " WRITE_TOKEN, 401);
    expect_all(s.a, writes, NO_TOKEN, "Authorization: Bearer", 401);
    expect_all(s.a, private_reads, NO_TOKEN, "Authorization: bearer " READ_TOKEN, 200);
    expect_price(price_get(s.a, "42"), "100.00");
    expect_field(api(s.a, "GET", PRICE "/history"), "/changes/0/actor", "tester");
}

TEST(a_future_sale_is_not_public) {
    struct stack s = start(NULL);
    const char *body = json_fmt("{'sales':[{'price':'77','starts_at':'2999-01-01T00:00:00Z'}]}");
    expect_contains(expect_success(api(s.a, "PUT", PRICE, .body = body))->body, "77.00");
    expect_contains(api(s.a, "GET", PRICE "?sales=true", .token = READ_TOKEN)->body, "77.00");
    expect_lacks(expect_price(price_get(s.a, "42"), "100.00")->body, "77.00");
    expect_lacks(api(s.a, "POST", "/prices/lookup", .body = "{\"ids\":[\"42\"]}", .token = NO_TOKEN)->body,
                 "77.00");
}

TEST(private_reads_leave_only_the_probes_open) {
    struct stack s = start(LIST("PRICED_PRIVATE_READS=true"));
    expect_all(s.a, public_reads, READ_TOKEN, NULL, 200);
    expect_all(s.a, public_reads, NO_TOKEN, NULL, 401);
    expect_all(s.a, probes, NO_TOKEN, NULL, 200);
}

TEST(without_tokens_only_requests_made_on_this_machine_may_write) {
    struct stack s = start(LIST("PRICED_TOKENS"));
    for (const char *const *header = LIST("Host: localhost", "Host: localhost:8080", "Host: [::1]:8080",
                                          "Host: 127.0.0.1", fmt("Origin: %s", s.a->url));
         *header; header++)
        expect_all(s.a, private_reads, NO_TOKEN, *header, 200);
    for (const char *const *header =
             LIST("Host: shop.example", "Host: localhost.example", "Host: 127.0.0.1.example",
                  "X-Forwarded-For: 192.0.2.1", "Forwarded: for=192.0.2.1", "X-Real-IP: 192.0.2.1",
                  "Origin: https://shop.example", "Origin: http://127.0.0.1:1", "Origin: null",
                  fmt("Origin: https://127.0.0.1:%d", s.a->port));
         *header; header++) {
        expect_all(s.a, writes, NO_TOKEN, *header, 403);
        expect_all(s.a, private_reads, NO_TOKEN, *header, 403);
        expect_all(s.a, public_reads, NO_TOKEN, *header, 200);
    }
    expect_price(price_get(s.a, "42"), "100.00");
}

TEST(without_tokens_it_starts_only_on_loopback) {
    struct stack s = stack_start(0, NULL);
    struct instance *instance = instance_new(s.db, s.cache, LIST("PRICED_TOKENS"));
    instance->options = list_join(instance->options, LIST(fmt("PRICED_LISTEN=0.0.0.0:%d", instance->port)));
    instance_launch(instance);
    eventually(!process_running(instance->process) || port_open(instance->port));
    expect(!process_running(instance->process) && instance->process->status != 0);
    expect_contains(instance_log(instance), "PRICED_TOKENS");
}

TEST(secrets_may_come_from_files_and_hold_any_character) {
    struct db *db = db_shared();
    struct cache *cache = cache_start(LIST("requirepass \"p@ss:w/rd%\""));
    const char *redis_url = fmt("redis://:p%%40ss%%3Aw%%2Frd%%25@127.0.0.1:%d/3\n", cache->port);
    struct instance *instance =
        instance_start(db, NULL,
                       LIST("PRICED_TOKENS", "PRICED_MYSQL_URL", "PRICED_LOG_LEVEL=debug",
                            fmt("PRICED_TOKENS_FILE=%s", temp_file("tokens", "ann:write:" WRITE_TOKEN "\n")),
                            fmt("PRICED_MYSQL_URL_FILE=%s", temp_file("mysql", db_url(db, db->port))),
                            fmt("--redis-url-file=%s", temp_file("redis", redis_url))));
    price_set(instance, "42", "10");
    expect_price(price_get(instance, "42"), "10.00");
    cache->password = "p@ss:w/rd%";
    expect_contains(cache_command(cache, "INFO keyspace"), "db3:");
    expect_lacks(cache_command(cache, "INFO keyspace"), "db0:");
    expect_lacks(api(instance, "GET", "/status")->body, DB_PASSWORD);
    instance_stop(instance);
    expect_lacks(instance_log(instance), "p@ss");
    expect_lacks(instance_log(instance), "p%40ss");
}

#define SECRET "do-not-tell-anyone"

TEST(no_complaint_repeats_a_secret) {
    struct stack s = stack_start(0, NULL);
    const char *const *mistakes = LIST(
        fmt("PRICED_MYSQL_URL=mysql://" DB_USER ":" SECRET "@127.0.0.1:%d/%s", s.db->port, s.db->name),
        "PRICED_MYSQL_URL=mysql://priced:" SECRET "@127.0.0.1:port/prices",
        "PRICED_MYSQL_URL=mysql://priced:" SECRET "/x@127.0.0.1/prices", "PRICED_MYSQL_URL=priced:" SECRET,
        fmt("PRICED_REDIS_URL=redis://:" SECRET "@127.0.0.1:%d", s.cache->port),
        "PRICED_REDIS_URL=redis://:" SECRET "%@127.0.0.1", "PRICED_TOKENS=" SECRET,
        "PRICED_TOKENS=ann:" SECRET ":write", "PRICED_TOKENS=ann:write:" SECRET ",bob:read:" SECRET,
        "--mysql-ulr=mysql://priced:" SECRET "@127.0.0.1/prices");
    for (; *mistakes; mistakes++) {
        struct instance *instance = instance_new(s.db, s.cache, LIST("PRICED_LOG_LEVEL=debug", *mistakes));
        instance_launch(instance);
        eventually(!process_running(instance->process) || port_open(instance->port) ||
                   strstr(instance_log(instance), "\"warn\""));
        process_signal(instance->process, SIGTERM);
        const char *log = process_finish(instance->process).err;
        expect(*log);
        expect_lacks(log, SECRET);
    }
    struct instance *instance = instance_start(s.db, s.cache, LIST("PRICED_LOG_LEVEL=debug"));
    expect_lacks(expect_status(api(instance, "DELETE", PRICE, .token = SECRET), 401)->body, SECRET);
    instance_stop(instance);
    expect_lacks(instance_log(instance), SECRET);
}
