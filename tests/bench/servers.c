#include "bench/servers.h"

#include <sched.h>

#include "lab/launch.h"
#include "support/usage.h"

enum { PATCH_LIMIT = 1000, LOOKUP_LIMIT = 250 };

void pin_to(int core) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((size_t)core, &cores);
    expect(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

// Undoes the harness's shortcuts: every commit reaches the disk, in the redo log and in the binlog.
static struct db *durable_db(void) {
    return db_private(LIST("--innodb-flush-method=O_DIRECT", "--innodb-flush-log-at-trx-commit=1",
                           "--sync-binlog=1", "--innodb-doublewrite=1", "--loose-debug-no-sync=0",
                           "--innodb-buffer-pool-size=4G", "--loose-innodb-log-file-size=512M",
                           "--loose-innodb-redo-log-capacity=512M"));
}

static struct catalogue *empty_catalogue(const struct bench *bench, int products, enum id_style style) {
    struct catalogue *catalogue = scope_alloc(sizeof *catalogue);
    pin_to(bench->server_core);
    *catalogue = (struct catalogue){durable_db(), cache_start(NULL), NULL, style, products};
    pin_to(bench->load_core);
    return catalogue;
}

struct catalogue *catalogue_new(const struct bench *bench, int products, enum id_style style) {
    struct catalogue *catalogue = empty_catalogue(bench, products, style);
    size_t mark = scope_mark();
    struct instance *priced = serve(bench, catalogue, NULL);
    for (int first = 1; first <= products; first += PATCH_LIMIT) {
        size_t request = scope_mark();
        expect_success(api(priced, "PATCH", "/prices", .headers = {"Prefer: return=minimal"},
                           .body = catalogue_prices(catalogue, first, PATCH_LIMIT, 1)));
        scope_release(request);
    }
    scope_release(mark);
    return catalogue;
}

struct catalogue *catalogue_large(struct bench *bench, enum id_style style) {
    if (!bench->large[style]) {
        size_t mark = scope_mark();
        bench->large[style] = catalogue_new(bench, bench->products, style);
        scope_keep(mark);
    }
    cache_command(bench->large[style]->cache, "FLUSHALL");
    return bench->large[style];
}

struct catalogue *catalogue_for_lab(const struct bench *bench, int products) {
    struct catalogue *catalogue = empty_catalogue(bench, products, NUMERIC_IDS);
    catalogue->recipe = "read-write-lock";
    instance_stop(serve(bench, catalogue, NULL)); // it has created its table
    db_query(catalogue->db,
             "SET max_recursive_iterations = %d; INSERT INTO prices (product_id, price) "
             "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d) "
             "SELECT n, 1000 + n %% 1000 FROM numbers",
             products, products);
    return catalogue;
}

const char *catalogue_id_prefix(const struct catalogue *catalogue) {
    if (catalogue->style == SHORT_SKUS)
        return catalogue->products < 1000000 ? "SKU-0" : "SKU-";
    return catalogue->style == LONG_SKUS ? "OUTDOOR-JACKET-WATERPROOF-3L-MENS-FORESTGREEN-XXL-AW27-" : "";
}

const char *catalogue_id(const struct catalogue *catalogue, int product) {
    return fmt("%s%d", catalogue_id_prefix(catalogue), product);
}

int catalogue_price(int product, int generation) {
    return generation * 1000 + product % 1000;
}

static const char *close_array(GString *body) {
    g_string_append(g_string_truncate(body, body->len - 1), "]}");
    return scope_own(g_string_free(body, false), g_free);
}

const char *catalogue_ids(const struct catalogue *catalogue, int first, int count) {
    GString *body = g_string_new("{\"ids\":[");
    for (int n = first; n < first + count; n++)
        g_string_append_printf(body, "\"%s%d\",", catalogue_id_prefix(catalogue), n);
    return close_array(body);
}

const char *catalogue_prices(const struct catalogue *catalogue, int first, int count, int generation) {
    GString *body = g_string_new("{\"prices\":[");
    for (int n = first; n < first + count; n++)
        g_string_append_printf(body, "{\"product_id\":\"%s%d\",\"price\":\"%d.00\"},",
                               catalogue_id_prefix(catalogue), n, catalogue_price(n, generation));
    return close_array(body);
}

void catalogue_read(const struct catalogue *catalogue, const struct instance *server, int first, int count) {
    struct client *client = client_new();
    int step = catalogue->recipe ? 1 : LOOKUP_LIMIT;
    for (int n = first; n < first + count; n += step) {
        size_t mark = scope_mark();
        const struct request *request =
            catalogue->recipe ? REQUEST("GET", price_path(catalogue_id(catalogue, n)))
                              : REQUEST("POST", "/prices/lookup", .body = catalogue_ids(catalogue, n, step));
        expect_status(client_call(client, server, request), 200);
        scope_release(mark);
    }
}

struct instance *serve(const struct bench *bench, const struct catalogue *catalogue,
                       const char *const *options) {
    const char *const *direct = LIST(fmt("PRICED_MYSQL_URL=%s", db_url(catalogue->db, catalogue->db->port)),
                                     fmt("PRICED_REDIS_URL=redis://127.0.0.1:%d", catalogue->cache->port),
                                     "PRICED_THREADS", WITH_PRELOAD);
    pin_to(bench->server_core);
    struct instance *server =
        lab_start(catalogue->recipe, catalogue->db, catalogue->cache, list_join(direct, options));
    pin_to(bench->load_core);
    return server;
}

struct instance *serve_warm(const struct bench *bench, const struct catalogue *catalogue,
                            const char *const *options) {
    struct instance *server = serve(bench, catalogue, options);
    catalogue_read(catalogue, server, 1, catalogue->products);
    return server;
}

void await_metric(const struct instance *server, const char *series, double at_least) {
    enum { PAUSE_MS = 20, LONGEST_MS = 300000 };
    for (int waited = 0; instance_metric(server, series) < at_least; waited += PAUSE_MS) {
        expect(waited < LONGEST_MS);
        sleep_ms(PAUSE_MS);
    }
}

double resident_mb(const struct instance *server) {
    return (double)usage_resident_kb(server->process) / 1024;
}

void copy_answers(const struct catalogue *catalogue, const struct instance *priced, int count) {
    for (int n = 1; n <= count; n++) {
        size_t mark = scope_mark();
        const char *id = catalogue_id(catalogue, n);
        const char *answer = expect_status(price_get(priced, id), 200)->body;
        cache_command(catalogue->cache, "SET answer:%s %s", id, answer);
        scope_release(mark);
    }
}

static struct instance *serve_other(const struct bench *bench, int port, const char *const *argv) {
    struct instance *server = scope_alloc(sizeof *server);
    server->url = fmt("http://127.0.0.1:%d", port);
    pin_to(bench->server_core);
    server->process = process_start(argv, NULL, NULL);
    pin_to(bench->load_core);
    eventually(port_open(port));
    return server;
}

struct instance *serve_webdis(const struct bench *bench, const struct cache *cache) {
    int port = port_reserve();
    const char *config = json_fmt("{'redis_host':'127.0.0.1','redis_port':%d,'http_host':'127.0.0.1',"
                                  "'http_port':%d,'threads':1,'daemonize':false,'verbosity':0,"
                                  "'logfile':'/dev/null'}",
                                  cache->port, port);
    struct instance *webdis = serve_other(bench, port, LIST("webdis", temp_file("webdis.json", config)));
    eventually(api(webdis, "GET", "/PING")->status == 200);
    return webdis;
}

struct instance *serve_nginx(const struct bench *bench, const struct cache *cache, const char *constant) {
    int port = port_reserve();
    const char *folder = temp_folder();
    const char *config = fmt("%s/nginx.conf", folder);
    const char *site = fmt("listen 127.0.0.1:%d;\n"
                           "location /constant/ { return 200 '%s'; }\n"
                           "location /redis/ { set $redis_port %d; content_by_lua_file %s; }\n",
                           port, constant, cache->port, source_path("tests/bench/nginx.lua"));
    expect(g_file_set_contents(config, file_text(source_path("tests/bench/nginx.conf")), -1, NULL));
    expect(g_file_set_contents(fmt("%s/site.conf", folder), site, -1, NULL));
    return serve_other(bench, port, LIST("/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", config));
}
