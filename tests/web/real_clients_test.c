// priced behind a real nginx cache, and read by Chromium and by Node's fetch.
#include "support/lists.h"

#include <unistd.h>

static void stop(void *process) {
    process_signal(process, SIGTERM);
    process_finish(process);
}

// An nginx with one server, whose block is `server`.
static struct instance *start_nginx(int port, const char *server) {
    const char *file = temp_file(
        "nginx.conf", fmt("daemon off; worker_processes 1; %s pid pid; error_log stderr; events {}\n"
                          "http { access_log off; client_body_temp_path body; proxy_temp_path proxy;\n"
                          "fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;\n"
                          "proxy_cache_path cache keys_zone=prices:1m; default_type text/html;\n"
                          "server { listen 127.0.0.1:%d; %s } }\n",
                          geteuid() == 0 ? "user root;" : "", port, server));
    const char *folder = scope_own(g_path_get_dirname(file), g_free);
    struct instance *nginx = scope_alloc(sizeof *nginx);
    *nginx = (struct instance){.url = fmt("http://127.0.0.1:%d", port), .token = NO_TOKEN, .port = port};
    nginx->process = scope_own(process_start(LIST("env", "nginx", "-e", "stderr", "-p", folder, "-c", file),
                                             LIST("PATH=/usr/sbin:/usr/bin"), NULL),
                               stop);
    eventually(!process_running(nginx->process) || api(nginx, "GET", "/healthz")->status != 0);
    expect(process_running(nginx->process));
    return nginx;
}

static struct instance *start_cache(const struct instance *priced) {
    return start_nginx(port_reserve(),
                       fmt("location / { proxy_pass %s; proxy_http_version 1.1; proxy_cache prices;"
                           "proxy_cache_revalidate on; add_header X-Cache $upstream_cache_status always; }",
                           priced->url));
}

static bool is_hit(const struct reply *reply) {
    return g_strcmp0(reply_header(reply, "X-Cache"), "HIT") == 0;
}

// Product 42 costs 10 in `default`, and 7 in the private list `b2b`.
static struct stack start(const char *origins) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, fmt("PRICED_CORS_ORIGINS=%s", origins)));
    list_set(s.a, "b2b", "'currency':'CNY','private':true,'cache_seconds':600,'fallback':'default'");
    price_set(s.a, "42", "10");
    price_set_in(s.a, "b2b", "42", "7");
    return s;
}

TEST(nginx_keeps_public_answers_once_it_is_allowed_to_and_never_private_ones) {
    struct stack s = start("https://a.example,https://b.example");
    struct instance *cdn = start_cache(s.a);
    expect_price(price_get(cdn, "42"), "10.00");
    price_set(s.a, "42", "11");
    expect_price(price_get(cdn, "42"), "11.00");

    list_set(s.a, "default", "'cache_seconds':600");
    eventually(is_hit(price_get(cdn, "42")));
    eventually(is_hit(api(cdn, "GET", "/prices/lookup?ids=42,43")));
    for (const char *const *origin = LIST("https://a.example", "https://b.example", "https://a.example");
         *origin; origin++)
        expect_text(reply_header(api(cdn, "GET", price_path("42"), .headers = {fmt("Origin: %s", *origin)}),
                                 "Access-Control-Allow-Origin"),
                    *origin);
    for (const char *const *path = LIST("/products/42/price?list=b2b", "/prices/lookup?list=b2b&ids=42",
                                        "/products/42/price?sales=true");
         *path; path++) {
        for (int i = 0; i < 3; i++)
            expect_status(api(cdn, "GET", *path, .token = READ_TOKEN), 200);
        expect_status(api(cdn, "GET", *path), 401);
    }
}

TEST(nginx_has_let_go_of_a_price_when_its_sale_starts) {
    struct stack s = start("*");
    struct instance *cdn = start_cache(s.a);
    list_set(s.a, "default", "'cache_seconds':600");
    int64_t starts_at = g_get_real_time() / G_USEC_PER_SEC + 5;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(starts_at);
    expect_success(api(s.a, "PUT", price_path("42"),
                       .body = json_fmt("{'sales':[{'price':1,'starts_at':'%s'}]}",
                                        (char *)scope_own(g_date_time_format_iso8601(time), g_free))));
    // A cache counts from when it gets an answer, so only quick ones are held to this.
    bool were_quick = true;
    while (g_get_real_time() < starts_at * G_USEC_PER_SEC) {
        were_quick &= price_get(cdn, "42")->elapsed_ms < 200;
        sleep_ms(100);
    }
    if (!were_quick)
        test_skip("the machine is too busy");
    expect_price(price_get(cdn, "42"), "1.00");
}

static const char *visit(int port, const struct instance *priced) {
    const char *const *chromium =
        LIST("env", "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
             fmt("--user-data-dir=%s", temp_folder()), "--virtual-time-budget=60000", "--dump-dom",
             fmt("http://127.0.0.1:%d/page.html?api=%s&token=" WRITE_TOKEN, port, priced->url));
    return process_output(list_join(chromium, geteuid() == 0 ? LIST("--no-sandbox") : NULL));
}

TEST(chromium_reads_from_a_named_origin_and_writes_from_none) {
    int shop = port_reserve();
    int stranger = port_reserve();
    struct stack s = start(fmt("http://127.0.0.1:%d", shop));
    start_nginx(shop, fmt("listen 127.0.0.1:%d; root %s;", stranger, source_path("tests/web")));
    expect_contains(visit(shop, s.a),
                    "get=10.00 again=304 post=10.00 closed=401 token=7.00 put=blocked upload=blocked");
    expect_contains(
        visit(stranger, s.a),
        "get=blocked again=blocked post=blocked closed=blocked token=blocked put=blocked upload=blocked");
    struct instance *tokenless =
        instance_start(s.db, s.cache, LIST("PRICED_TOKENS", "PRICED_CORS_ORIGINS=*"));
    expect_contains(visit(stranger, tokenless),
                    "get=10.00 again=304 post=10.00 closed=403 token=undefined put=blocked upload=blocked");
    expect_price(price_get(s.a, "42"), "10.00");
}

// Node does not exit while a connection waits for a body, and this instance would not close one in time.
TEST(nodes_fetch_looks_prices_up_and_revalidates) {
    struct stack s = stack_start(1, LIST("PRICED_IDLE_TIMEOUT_SECONDS=3600"));
    price_set(s.a, "42", "10");
    price_set(s.a, "a,b +ü", "3");
    expect_text(process_output(LIST("env", "node", source_path("tests/web/fetch.mjs"), s.a->url, "42", "none",
                                    "a,b +ü")),
                json_fmt("[['10.00','3.00'],['none'],[],304]\n"));
}
