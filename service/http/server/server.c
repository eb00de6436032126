#include "http/server/server.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "base/log.h"
#include "http/server/worker.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BACKLOG = 4096,
    MOST_IN_TRANSIT = 128,
    RESERVED_FILES = 64,            /* for the stores, so that clients can never take their descriptors */
    RESERVED_FILES_PER_WORKER = 48, /* in a cluster, it connects to every primary */
    PAUSE_MS = 1,
    LAST_REQUESTS_MS = 250,
    RESPONSE_CACHE_SHARE = 16, /* ready-made responses get one part in so many of the memory budget */
    MOST_RESPONSE_CACHE_MB_EACH = 16,
};

struct server {
    int socket;
    unsigned port;
    char *tls_cert, *tls_key;
    struct api *api;
    GPtrArray *workers;
    unsigned threads, next_worker;
    size_t connections_each;
    atomic_uint in_transit;
    struct loop *loop;
    struct event *readable, *pause;
};

static bool refuse_address(const char *address, GError **error) {
    return settings_refuse(error, "cannot listen on %s: %s. Choose another address with PRICED_LISTEN",
                           address, errno == EADDRINUSE ? "the port is taken" : g_strerror(errno));
}

enum binding server_bind(struct server *server, const char *address, GError **error) {
    g_autofree char *url = g_strconcat("//", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    struct addrinfo *found = NULL;
    int failure = EAI_NONAME;
    if (g_uri_split(url, 0, NULL, NULL, &host, &port, NULL, NULL, NULL, NULL) && port >= 0)
        failure = getaddrinfo(host, LOG_NUMBER(port), &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure) {
        settings_refuse(error, "PRICED_LISTEN must be host:port, such as 127.0.0.1:8080 or 0.0.0.0:8080 (%s)",
                        gai_strerror(failure));
        return failure == EAI_AGAIN ? BIND_NOT_NOW : BIND_NEVER;
    }
    server->port = (unsigned)port;
    server->socket = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    enum binding binding = BIND_DONE;
    if (server->socket < 0 || evutil_make_listen_socket_reuseable(server->socket) != 0 ||
        bind(server->socket, found->ai_addr, found->ai_addrlen) != 0) {
        binding = errno == EADDRINUSE || errno == EADDRNOTAVAIL ? BIND_NOT_NOW : BIND_NEVER;
        refuse_address(address, error);
    }
    freeaddrinfo(found);
    return binding;
}

static bool read_tls(struct server *server, const struct settings *settings, GError **error) {
    if (!*settings->tls_cert != !*settings->tls_key)
        return settings_refuse(error, "give both PRICED_TLS_CERT and PRICED_TLS_KEY, or neither");
    if (!*settings->tls_cert)
        return true;
    if (!g_file_get_contents(settings->tls_cert, &server->tls_cert, NULL, error) ||
        !g_file_get_contents(settings->tls_key, &server->tls_key, NULL, error)) {
        g_prefix_error(error, "%s: ", server->tls_cert ? "PRICED_TLS_KEY" : "PRICED_TLS_CERT");
        return false;
    }
    return worker_accepts((struct worker_shape){.tls_cert = server->tls_cert, .tls_key = server->tls_key}) ||
           settings_refuse(error,
                           "PRICED_TLS_CERT and PRICED_TLS_KEY must be a PEM pair, with no passphrase");
}

struct server *server_new(const struct settings *settings, const struct tokens *tokens, GError **error) {
    if (!tokens_are_set(tokens) && !host_is_loopback(settings->listen)) {
        settings_refuse(error,
                        "without PRICED_TOKENS anybody could change prices, so priced listens only on "
                        "loopback, not on %s",
                        settings->listen);
        return NULL;
    }
    struct server *server = g_new(struct server, 1);
    *server = (struct server){.socket = -1, .workers = g_ptr_array_new()};
    if (!read_tls(server, settings, error))
        g_clear_pointer(&server, server_free);
    return server;
}

static unsigned thread_count(const struct settings *settings) {
    return settings->threads ? (unsigned)settings->threads : cpus_available();
}

int64_t server_memory_mb(const struct settings *settings) {
    return MIN(settings->memory_cache_mb / RESPONSE_CACHE_SHARE,
               (int64_t)thread_count(settings) * MOST_RESPONSE_CACHE_MB_EACH);
}

/* For each worker. */
static size_t affordable_connections(const struct server *server) {
    const struct settings *settings = server->api->settings;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    int64_t limit = (int64_t)MIN(files.rlim_cur, G_MAXINT);
    int64_t reserved = RESERVED_FILES + MOST_IN_TRANSIT + settings->mysql_readers +
                       (int64_t)server->threads * RESERVED_FILES_PER_WORKER;
    int64_t spare = limit - MIN(reserved, limit / 2);
    if (spare < settings->max_connections)
        LOG(LOG_INFO, "the limit on open files lowers max-connections", "to", LOG_NUMBER(spare));
    return (size_t)MAX(MIN(spare, settings->max_connections) / server->threads, 1);
}

/* True when nobody is left waiting. */
static bool accept_some(struct server *server) {
    while (server->in_transit < MOST_IN_TRANSIT) {
        int client = accept4(server->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        int failure = client < 0 ? errno : 0;
        if (failure && failure != EAGAIN)
            LOG(LOG_WARN, "cannot accept a connection", "cause", g_strerror(failure));
        if (failure && failure != EMFILE)
            return failure == EAGAIN;
        if (failure) /* The limit may have been lowered since the start. */
            server->connections_each = affordable_connections(server);
        server->in_transit++;
        worker_adopt(server->workers->pdata[server->next_worker++ % server->workers->len], client,
                     server->connections_each, &server->in_transit);
        if (failure)
            break;
    }
    return false;
}

static void on_readable(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct server *server = context;
    if (accept_some(server))
        event_add(server->readable, NULL);
    else
        timer_start(server->pause, PAUSE_MS);
}

bool server_start(struct server *server, struct api *api, GError **error) {
    const struct settings *settings = api->settings;
    unsigned threads = thread_count(settings);
    server->api = api;
    server->threads = threads;
    server->connections_each = affordable_connections(server);
    struct worker_shape shape = {server->tls_cert, server->tls_key,
                                 ((size_t)server_memory_mb(settings) << 20) / threads};
    while (server->workers->len < threads) {
        struct worker *worker = worker_start(api, shape);
        if (!worker)
            return settings_refuse(error, "cannot start the HTTP server");
        g_ptr_array_add(server->workers, worker);
    }
    if (listen(server->socket, BACKLOG) != 0)
        return refuse_address(settings->listen, error);
    server->loop = loop_new();
    server->readable = event_new(loop_base(server->loop), server->socket, EV_READ, on_readable, server);
    server->pause = evtimer_new(loop_base(server->loop), on_readable, server);
    event_add(server->readable, NULL);
    loop_start(server->loop, "accept");
    LOG(LOG_INFO, "listening", "address", settings->listen, "threads", LOG_NUMBER(threads), "version",
        PRICED_VERSION);
    return true;
}

/* A client that reuses a connection just as it is closed loses its request. So busy clients first get the
 * time to be told, in a response, that the connection is closing. */
static void stop_listening(struct server *server) {
    g_usleep((gulong)server->api->settings->drain_delay_ms * 1000);
    loop_stop(server->loop, NULL, NULL);
    event_free(server->readable);
    event_free(server->pause);
    loop_free(server->loop);
    int64_t until = clock_ms() + LAST_REQUESTS_MS;
    while (!accept_some(server) && clock_ms() < until)
        g_usleep(PAUSE_MS * 1000UL);
    shutdown(server->socket, SHUT_RDWR);
    until = clock_ms() + LAST_REQUESTS_MS;
    while (server->in_transit > 0 || (metric_value(METRIC_CONNECTIONS) > 0 && clock_ms() < until))
        g_usleep(PAUSE_MS * 1000UL);
}

void server_drain(struct server *server) {
    if (server->api)
        server->api->draining = true;
    if (server->loop)
        stop_listening(server);
    for (unsigned i = 0; i < server->workers->len; i++)
        worker_stop(server->workers->pdata[i]);
}

void server_free(struct server *server) {
    for (unsigned i = 0; i < server->workers->len; i++)
        worker_free(server->workers->pdata[i]);
    g_ptr_array_unref(server->workers);
    if (server->socket >= 0)
        close(server->socket);
    g_free(server->tls_cert);
    g_free(server->tls_key);
    g_free(server);
}

unsigned server_port(const struct server *server) {
    return server->port;
}
