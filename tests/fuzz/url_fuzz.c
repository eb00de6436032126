// The bytes are a request's head. They go through libmicrohttpd and then through routing, as on a worker.
#include "fuzz/fuzz.h"
#include "http/routes/routes.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <unistd.h>

// NOLINTBEGIN(readability-non-const-parameter)
static enum MHD_Result on_head(void *worker, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes, size_t *size,
                               void **state) {
    (void)bytes, (void)size, (void)state;
    struct request request = {
        .worker = worker, .connection = connection, .method = method, .path = path, .version = version};
    if (!dispatch(&request) || request.response) {
        must(request.response && request.status / 100 == 4);
    } else if (strstr(request.route->path, "{id}")) {
        must(!product_id_fault(key_id(request.key), strlen(key_id(request.key))));
        must(g_str_has_prefix(request.key.text, request.list_name));
    }
    request_clear(&request);
    return MHD_NO;
}

static size_t undecoded(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}
// NOLINTEND(readability-non-const-parameter)

static void check_only(struct request *request) {
    access_check(request);
}

static struct MHD_Daemon *start_daemon(void) {
    static struct settings settings = {.tls_cert = ""};
    static struct snapshot_slot lists;
    static struct policy *policy;
    static struct server_context server = {
        .settings = &settings, .lists = &lists, .routes = routes, .admit = check_only};
    static struct worker_context worker = {.server = &server, .policy = &policy};
    server.origins = g_strsplit("https://shop.example.com", ",", -1);
    snapshot_set(&lists, price_lists_parse("CNY", "de:EUR", NULL));
    snapshot_set(&server.tokens, tokens_parse("", NULL));
    return MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_head, &worker,
                            MHD_OPTION_UNESCAPE_CALLBACK, undecoded, NULL, MHD_OPTION_END);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct MHD_Daemon *daemon;
    if (!daemon)
        daemon = start_daemon();
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    must(write(ends[0], data, size) == (ssize_t)size && write(ends[0], "\r\n\r\n", 4) == 4);
    shutdown(ends[0], SHUT_WR);
    struct sockaddr_in peer = {.sin_family = AF_INET};
    must(MHD_add_connection(daemon, ends[1], (struct sockaddr *)&peer, sizeof peer) == MHD_YES);
    while (MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections > 0)
        MHD_run(daemon);
    close(ends[0]);
    return 0;
}
