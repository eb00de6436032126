// The lab server: GET and PUT of /products/{id}/price by one of the usual caching recipes, with a
// thread per connection and pooled blocking clients, as such services are usually written.
// `make demo` races it and `make bench` measures against it. It is no part of priced.
#include "lab/recipes.h"

#include <arpa/inet.h>
#include <cJSON.h>
#include <microhttpd.h>
#include <signal.h>
#include <unistd.h>

struct lab {
    const struct recipe *recipe;
    struct store_addresses addresses;
    GAsyncQueue *idle_stores;
    GAsyncQueue *delayed_deletes;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, char *body, bool hit) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body ? strlen(body) : 0, body, MHD_RESPMEM_MUST_COPY);
    char etag[16];
    g_snprintf(etag, sizeof etag, "\"%x\"", body ? g_str_hash(body) : 0);
    MHD_add_response_header(response, "Content-Type", "application/json");
    MHD_add_response_header(response, "ETag", etag);
    MHD_add_response_header(response, "Cache-Control", "no-cache");
    MHD_add_response_header(response, "Cache-Status", hit ? "lab; hit; detail=redis" : "lab; fwd=miss");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

// A read when `price` is NULL. A broken pooled connection is replaced and the job tried once more.
static enum MHD_Result run_job(struct lab *lab, struct MHD_Connection *connection, const char *id,
                               const char *price) {
    struct job job = {g_async_queue_try_pop(lab->idle_stores), lab->delayed_deletes, id, price};
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!job.stores)
            job.stores = stores_open(&lab->addresses);
        g_autofree char *answer = price ? NULL : stores_get(job.stores, id);
        bool hit = answer != NULL;
        if (!hit)
            answer = price ? lab->recipe->write(&job) : lab->recipe->miss(&job);
        if (answer && !job.stores->failed) {
            g_async_queue_push(lab->idle_stores, job.stores);
            return respond(connection, *answer ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, answer, hit);
        }
        g_clear_pointer(&job.stores, stores_close);
    }
    return respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, NULL, false);
}

static enum MHD_Result route(struct lab *lab, struct MHD_Connection *connection, const char *method,
                             const char *url, const char *body) {
    if (g_str_equal(url, "/readyz"))
        return respond(connection, MHD_HTTP_OK, NULL, false);
    const char *start = g_str_has_prefix(url, "/products/") ? url + strlen("/products/") : "";
    if (!g_str_has_suffix(start, "/price"))
        return respond(connection, MHD_HTTP_NOT_FOUND, NULL, false);
    g_autofree char *id = g_strndup(start, strlen(start) - strlen("/price"));
    if (g_str_equal(method, "GET"))
        return run_job(lab, connection, id, NULL);

    cJSON *json = cJSON_Parse(body);
    g_autofree char *price = g_strdup(cJSON_GetStringValue(cJSON_GetObjectItem(json, "price")));
    cJSON_Delete(json);
    if (!g_str_equal(method, "PUT") || !price)
        return respond(connection, MHD_HTTP_BAD_REQUEST, NULL, false);
    return run_job(lab, connection, id, price);
}

static enum MHD_Result on_request(void *lab, struct MHD_Connection *connection, const char *url,
                                  const char *method, G_GNUC_UNUSED const char *version, const char *upload,
                                  size_t *upload_size, void **context) {
    GString *body = *context;
    if (body && *upload_size == 0)
        return route(lab, connection, method, url, body->str);
    *context = g_string_append_len(body ? body : g_string_new(NULL), upload, (gssize)*upload_size);
    *upload_size = 0;
    return MHD_YES;
}

static void on_completed(G_GNUC_UNUSED void *lab, G_GNUC_UNUSED struct MHD_Connection *connection,
                         void **context, G_GNUC_UNUSED enum MHD_RequestTerminationCode reason) {
    if (*context)
        g_string_free(*context, TRUE);
}

static GUri *url_from(const char *variable, const char *prefix) {
    g_autofree char *text = g_strconcat(prefix, g_getenv(variable), NULL);
    return g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD, NULL);
}

static void stop(G_GNUC_UNUSED int signal) {
    _exit(0);
}

int main(int argc, char **argv) {
    struct lab lab = {argc == 2 ? recipe_find(argv[1]) : NULL,
                      {url_from("PRICED_MYSQL_URL", ""), url_from("PRICED_REDIS_URL", "")},
                      g_async_queue_new(),
                      g_async_queue_new()};
    GUri *listen = url_from("PRICED_LISTEN", "http://");
    if (!lab.recipe || !lab.addresses.mysql || !lab.addresses.redis || !listen) {
        g_printerr("usage: lab cache-aside|delete-first|double-delete|mutex|read-write-lock\n"
                   "with PRICED_LISTEN, PRICED_MYSQL_URL and PRICED_REDIS_URL set as for priced\n");
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, stop);
    struct stores *stores = stores_open(&lab.addresses);
    stores_create_table(stores);
    if (stores->failed) {
        g_printerr("lab: cannot use the stores: %s%s\n", mysql_error(stores->mysql), stores->redis->errstr);
        return 1;
    }
    g_async_queue_push(lab.idle_stores, stores);

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)g_uri_get_port(listen)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (!MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ERROR_LOG, 0,
                          NULL, NULL, on_request, &lab, MHD_OPTION_SOCK_ADDR, &address,
                          MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END))
        return 1;
    recipe_run_delayed_deletes(lab.delayed_deletes, &lab.addresses);
}
