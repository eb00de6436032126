// Too much work, and clients that take without giving, under a cap on the instance's memory.
#include "support/stack.h"
#include "support/usage.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
enum { MEMORY_CAP_MB = 0 }; // the sanitizers reserve terabytes
#elif defined __SANITIZE_THREAD__
enum { MEMORY_CAP_MB = 0 };
#else
enum { MEMORY_CAP_MB = 512 }; // of writable address space, thread stacks included
#endif

static void limit(const struct instance *instance, int resource, rlim_t most) {
    expect(prlimit(instance->process->pid, (__rlimit_resource_t)resource, &(struct rlimit){most, most},
                   NULL) == 0);
}

static struct stack start_capped(const char *const *options) {
    struct stack s = stack_start(1, list_join(LIST("PRICED_MEMORY_CACHE_MB=8"), options));
    if (MEMORY_CAP_MB > 0)
        limit(s.a, RLIMIT_DATA, (rlim_t)MEMORY_CAP_MB << 20);
    price_set(s.a, "hot", "10");
    expect_price(price_get(s.a, "hot"), "10.00");
    return s;
}

static void expect_good_clients_served(struct instance *instance) {
    expect_text(reply_source(expect_price(price_get(instance, "hot"), "10.00")), "memory");
    const char *id = unique_id();
    price_set(instance, id, "20");
    expect_price(price_get(instance, id), "20.00");
}

static void allow_descriptors(rlim_t count) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < count)
        test_skip("the limit on open files is too low");
    files.rlim_cur = files.rlim_max;
    expect(setrlimit(RLIMIT_NOFILE, &files) == 0);
}

struct flood {
    struct instance *instance;
    bool writes;
    atomic_int next, served, shed, other;
};

static void flood_step(struct client *client, void *context) {
    struct flood *flood = context;
    int turn = flood->next++;
    g_autoptr(GString) body = g_string_new(flood->writes ? "{\"prices\":[" : "{\"ids\":[");
    for (int i = 0; i < 250; i++)
        g_string_append_printf(body,
                               flood->writes ? "%s{\"product_id\":\"%d-%d\",\"price\":1}" : "%s\"%d-%d\"",
                               i ? "," : "", turn, i);
    g_string_append(body, "]}");
    struct reply *reply = client_call(client, flood->instance,
                                      flood->writes ? REQUEST("PATCH", "/prices", .body = body->str)
                                                    : REQUEST("POST", "/prices/lookup", .body = body->str));
    if (reply->status == 200)
        flood->served++;
    else if (reply->status == 503 && reply_header(reply, "Retry-After"))
        flood->shed++;
    else
        flood->other++;
    if (reply->status != 200)
        sleep_ms(200);
}

// With 0.14 s for each round trip, MySQL takes some 15 or 30 of these requests a second. The clients offer
// about ten times that. At 0.2 s, two heartbeats would fill a lease.
static struct stack overload(bool writes, int *served) {
    struct stack s = start_capped(LIST("PRICED_MYSQL_READERS=1"));
    proxy_delay(s.a->mysql, 70);
    struct flood *flood = scope_alloc(sizeof *flood);
    *flood = (struct flood){.instance = s.a, .writes = writes};
    struct traffic *traffic = traffic_start(100, flood_step, flood);
    eventually(flood->shed >= 100);
    int served_before = flood->served;
    for (int64_t limit = now_ms() + 2 * PATIENCE_MS;
         flood->shed < 1500 || flood->served < served_before + 10;) {
        expect(now_ms() < limit);
        expect_price(price_get(s.a, "hot"), "10.00");
        expect(instance_metric(s.a, "priced_lease_valid") == 1);
        sleep_ms(50);
    }
    traffic_stop(traffic);
    expect(flood->other == 0);
    *served = flood->served;

    proxy_heal(s.a->mysql);
    expect(instance_metric(s.a, "priced_shed_total") > 0);
    expect_price(price_get(s.a, "hot"), "10.00");
    expect_good_clients_served(s.a);
    return s;
}

TEST(excess_misses_are_shed_while_hits_and_the_lease_go_on) {
    int served;
    overload(false, &served);
}

TEST(excess_writes_are_shed_and_change_nothing) {
    int served;
    struct stack s = overload(true, &served);
    expect(db_number(s.db, "SELECT COUNT(*) FROM prices WHERE price = 1") == served * 250LL);
}

TEST(ten_thousand_idle_connections_stop_nobody) {
    allow_descriptors(11000);
    struct stack s = start_capped(NULL);
    for (int i = 0; i < 10000; i++)
        expect(scope_own_fd(port_connect(s.a->port)) >= 0);
    instance_wait_metric(s.a, "priced_http_connections", 10000);
    expect_good_clients_served(s.a);
}

TEST(running_out_of_descriptors_costs_the_idlest_connections) {
    struct stack s = start_capped(NULL);
    limit(s.a, RLIMIT_NOFILE, 200);
    for (int i = 0; i < 400; i++)
        expect(scope_own_fd(port_connect(s.a->port)) >= 0);
    // They also leave descriptors for the stores.
    instance_wait_metric(s.a, "priced_http_connections_evicted_total", 300);
    eventually(usage_descriptors(s.a->process) < 180);
    // A session that could not connect meanwhile keeps others from trying until the next beat.
    double beats = instance_metric(s.a, "priced_beats_total");
    instance_wait_metric(s.a, "priced_beats_total", beats + 2);
    expect_good_clients_served(s.a);
}

TEST(uploads_that_stall_cannot_use_up_memory) {
    struct stack s = start_capped(NULL);
    const char *request = fmt("POST /prices/lookup HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n%s",
                              repeated(" ", 999999));
    for (int i = 0; i < 700; i++) {
        int client = scope_own_fd(port_connect(s.a->port));
        send(client, request, strlen(request), MSG_NOSIGNAL);
    }
    instance_wait_metric(s.a, "priced_http_connections_evicted_total", 600);
    expect_good_clients_served(s.a);
}

TEST(clients_that_never_read_stop_nobody) {
    struct stack s = start_capped(NULL);
    const char *body = fmt("{\"ids\":[%s\"hot\"]}", repeated("\"hot\",", 249));
    const char *requests = repeated(
        fmt("POST /prices/lookup HTTP/1.1\r\nHost: x\r\nContent-Length: %zu\r\n\r\n%s", strlen(body), body),
        200);
    for (int i = 0; i < 50; i++) {
        int client = scope_own_fd(port_connect(s.a->port));
        expect(send(client, requests, strlen(requests), MSG_NOSIGNAL | MSG_DONTWAIT) > 0);
    }
    // Every one of them is stuck once no more prices are being read.
    int64_t reads = -1;
    for (int64_t now; (now = (int64_t)instance_metric(s.a, "priced_reads_total")) != reads; reads = now)
        sleep_ms(300);
    expect(reads > 250 && reads < 50LL * 200 * 250);
    expect_good_clients_served(s.a);
}

TEST(abandoned_long_polls_leave_room) {
    struct stack s = start_capped(LIST("PRICED_MAX_CONNECTIONS=64"));
    for (int i = 0; i < 300; i++) {
        size_t mark = scope_mark();
        raw_send(s.a,
                 "GET /changes?after=now&wait=60 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " READ_TOKEN
                 "\r\n\r\n");
        expect_price(price_get(s.a, "hot"), "10.00");
        scope_release(mark);
    }
    expect(instance_metric(s.a, "priced_http_requests_parked") > 0);
    expect_good_clients_served(s.a);
}
