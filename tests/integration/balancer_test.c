// The recipes in deploy/nginx and deploy/haproxy, in the real programs.
#include <stdatomic.h>

#include "support/stack.h"

typedef struct instance *start_fn(int port_a, int port_b);

static void stop_balancer(void *process) {
    process_signal(process, SIGTERM);
    process_finish(process);
}

static struct instance *await_balancer(int port, const char *const *argv, const char *const *environment) {
    struct instance *front = scope_alloc(sizeof *front);
    *front = (struct instance){.url = fmt("http://127.0.0.1:%d", port), .token = WRITE_TOKEN, .port = port};
    front->process = scope_own(
        process_start(argv, list_join(environment, LIST("PATH=/usr/sbin:/usr/bin")), NULL), stop_balancer);
    eventually(!process_running(front->process) || api(front, "GET", "/readyz")->status == 200);
    expect(process_running(front->process));
    return front;
}

// Copies one of the two files that users edit, with the test's ports for 8000, 8080 and 8081.
static void copy_with_ports(const char *folder, const char *name, const int ports[static 3]) {
    g_autoptr(GString) text = g_string_new(file_text(source_path(fmt("deploy/nginx/%s", name))));
    g_string_replace(text, ":8000;", fmt(":%d;", ports[0]), 0);
    g_string_replace(text, ":8080 ", fmt(":%d ", ports[1]), 0);
    g_string_replace(text, ":8081 ", fmt(":%d ", ports[2]), 0);
    expect(g_file_set_contents(fmt("%s/%s", folder, name), text->str, -1, NULL));
}

static struct instance *start_nginx(int port_a, int port_b) {
    const int ports[] = {port_reserve(), port_a, port_b};
    const char *main = temp_file(
        "nginx.conf", fmt("daemon off; master_process off; pid pid; error_log stderr; events {}\n"
                          "http { access_log off; client_body_temp_path body; proxy_temp_path proxy;\n"
                          "fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;\n"
                          "gzip on; gzip_types *; include %s; }\n",
                          source_path("deploy/nginx/priced.conf")));
    const char *folder = scope_own(g_path_get_dirname(main), g_free);
    copy_with_ports(folder, "priced-instances.conf", ports);
    copy_with_ports(folder, "priced-listen.conf", ports);
    return await_balancer(ports[0], LIST("env", "nginx", "-e", "stderr", "-p", folder, "-c", main), NULL);
}

static struct instance *start_haproxy(int port_a, int port_b) {
    int port = port_reserve();
    return await_balancer(port,
                          LIST("env", "haproxy", "-db", "-f", source_path("deploy/haproxy/haproxy.cfg")),
                          LIST(fmt("PROXY_LISTEN=127.0.0.1:%d", port), fmt("INSTANCE_A=127.0.0.1:%d", port_a),
                               fmt("INSTANCE_B=127.0.0.1:%d", port_b), "PROXY_KEEP_USER=1"));
}

struct load {
    const struct instance *front;
    atomic_int started, finished, failed;
    char first_failure[512];
};

static void call(struct load *load, struct client *client, const struct request *request, int status) {
    const struct reply *reply = client_call(client, load->front, request);
    if (reply->status != status && load->failed++ == 0)
        g_snprintf(load->first_failure, sizeof load->first_failure, "%s %s: %d %s", request->method,
                   request->path, reply->status, reply->body);
}

// The writes are conditional, so one that is applied twice fails too.
static void live_one_product(struct client *client, void *context) {
    struct load *load = context;
    int n = load->started++;
    g_autofree char *path = g_strdup_printf("/products/a%%2F%d/price", n);
    g_autofree char *ids = g_strdup_printf("{\"ids\":[\"a/%d\"]}", n);
    g_autofree char *bulk =
        g_strdup_printf("{\"prices\":[{\"product_id\":%d,\"price\":1,\"if_version\":0}]}", n);
    call(load, client, REQUEST("PUT", path, .body = "{\"price\":1}", .headers = {"If-None-Match: *"}), 201);
    call(load, client, REQUEST("GET", path), 200);
    call(load, client, REQUEST("POST", "/prices/lookup", .body = ids), 200);
    call(load, client, REQUEST("PATCH", "/prices", .body = bulk), 200);
    call(load, client, REQUEST("DELETE", path, .headers = {"If-Match: *"}), 204);
    call(load, client, REQUEST("GET", path), 404);
    load->finished++;
}

static void await_more(const struct load *load) {
    int before = load->finished;
    eventually(load->finished >= before + 8);
}

static void expect_a_clean_rolling_restart(start_fn *start, const char *const *options) {
    struct stack s = stack_start(2, options);
    struct load *load = scope_alloc(sizeof *load);
    load->front = start(s.a->port, s.b->port);
    struct traffic *traffic = traffic_start(4, live_one_product, load);
    await_more(load);
    for (int i = 0; i < 3; i++) {
        struct instance *instance = i % 2 ? s.b : s.a;
        instance_stop(instance);
        await_more(load);
        instance_restart(instance);
    }
    await_more(load);
    traffic_stop(traffic);
    if (load->failed)
        test_fail("%d requests failed, first %s", load->failed, load->first_failure);
}

TEST(a_rolling_restart_behind_nginx_fails_no_request) {
    expect_a_clean_rolling_restart(start_nginx, NULL);
}

TEST(a_rolling_restart_behind_haproxy_fails_no_request) {
    expect_a_clean_rolling_restart(start_haproxy, LIST("PRICED_DRAIN_DELAY_MS=2000"));
}

// The first instance to get a write applies it, another write follows, and the first one's answer is lost.
static struct reply *lose_an_answer(start_fn *start) {
    struct stack s = stack_start(1, NULL);
    struct proxy *path = proxy_start(s.a->port);
    struct instance *front = start(proxy_port(path), proxy_port(path));
    struct tap *answer = proxy_hold_reply(path, "PUT /products/42");
    struct call *put = price_put_begin(front, "42", "10");
    tap_wait(answer, 1);
    price_set(s.a, "42", "20");
    tap_drop(answer);
    struct reply *reply = call_finish(put);
    expect_price(api(front, "GET", price_path("42"), .headers = {fmt("Cookie: a=%s", repeated("x", 15000))}),
                 "20.00");
    expect_lacks(
        reply_header(api(front, "GET", price_path("42"), .headers = {"Accept-Encoding: gzip"}), "ETag"),
        "W/");
    return reply;
}

TEST(neither_applies_a_write_twice) {
    expect_status(lose_an_answer(start_nginx), 201);
    expect_status(lose_an_answer(start_haproxy), 502);
}

TEST(neither_lends_its_loopback_address_to_a_writer) {
    struct stack s = stack_start(1, LIST("PRICED_TOKENS"));
    expect_status(price_put(start_nginx(s.a->port, s.a->port), "42", "10"), 403);
    expect_status(price_put(start_haproxy(s.a->port, s.a->port), "42", "10"), 403);
}

TEST(haproxy_still_asks_an_instance_when_none_is_ready) {
    struct stack s = stack_start(1, LIST("PRICED_DRAIN_DELAY_MS=60000"));
    struct instance *front = start_haproxy(s.a->port, s.a->port);
    process_signal(s.a->process, SIGTERM);
    for (const char *const *server = LIST("a", "b"); *server; server++)
        eventually(strstr(file_text(front->process->err_path), fmt("priced_writes/%s is DOWN", *server)));
    expect_status(price_put(front, "42", "10"), 201);
    expect_price(price_get(front, "42"), "10.00");
    instance_kill(s.a);
}
