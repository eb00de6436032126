#include "http/server/server.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "base/log.h"
#include "http/server/access.h"
#include "http/server/certificate.h"
#include "http/server/sharing.h"
#include "http/server/worker.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BACKLOG = 4096,
    MOST_HANDOVERS = 128,
    RESERVED_FILES = 64,            /* for the stores, so that clients can never take their descriptors */
    RESERVED_FILES_PER_WORKER = 48, /* a worker connects to every primary of a Redis Cluster */
    PAUSE_MS = 1,
    LAST_REQUESTS_MS = 250,
};

struct server {
    int socket;
    unsigned port;
    struct server_context *context;
    GPtrArray *workers;
    unsigned threads, next_worker;
    struct loop *loop;
    struct event *readable, *pause;
};

static bool refuse_address(const char *address, GError **error) {
    return settings_refuse(error, "cannot listen on %s: %s. Choose another address with PRICED_LISTEN",
                           address, errno == EADDRINUSE ? "the port is taken" : g_strerror(errno));
}

enum bind_result server_bind(struct server *server, GError **error) {
    const char *address = server->context->settings->listen;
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
    enum bind_result result = BIND_DONE;
    if (server->socket < 0 || evutil_make_listen_socket_reuseable(server->socket) != 0 ||
        bind(server->socket, found->ai_addr, found->ai_addrlen) != 0) {
        result = errno == EADDRINUSE || errno == EADDRNOTAVAIL ? BIND_NOT_NOW : BIND_NEVER;
        refuse_address(address, error);
    }
    freeaddrinfo(found);
    return result;
}

static bool read_tls(struct server_context *context, GError **error) {
    const struct settings *settings = context->settings;
    if (!*settings->tls_cert != !*settings->tls_key)
        return settings_refuse(error, "give both PRICED_TLS_CERT and PRICED_TLS_KEY, or neither");
    if (!*settings->tls_cert)
        return true;
    const struct certificate *certificate = certificate_read(settings, error);
    if (certificate)
        snapshot_set(&context->certificate, certificate);
    return certificate != NULL;
}

/* With no tokens left, any local request would be an admin's. */
static bool reload_tokens(struct server_context *context, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(context->settings->tokens_file, &text, NULL, error))
        return false;
    const struct tokens *tokens = tokens_parse(text, error);
    if (tokens && tokens_count(tokens) > 0) {
        snapshot_set(&context->tokens, tokens);
        return true;
    }
    snapshot_unref(tokens);
    return tokens && settings_refuse(error, "the file has no tokens");
}

static void reload(struct server_context *context, const char *what,
                   bool (*read_again)(struct server_context *context, GError **error)) {
    g_autoptr(GError) error = NULL;
    if (read_again(context, &error))
        LOG(LOG_INFO, "reloaded", "what", what);
    else
        LOG(LOG_ERROR, "cannot reload; what was loaded before stays in use", "what", what, "cause",
            error->message);
}

bool server_reload(struct server *server) {
    const struct settings *settings = server->context->settings;
    if (settings->tokens_file)
        reload(server->context, "tokens", reload_tokens);
    if (*settings->tls_cert)
        reload(server->context, "certificate", read_tls);
    return settings->tokens_file || *settings->tls_cert;
}

struct server *server_new(struct server_context *context, GError **error) {
    struct server *server = g_new(struct server, 1);
    *server = (struct server){.socket = -1, .context = context, .workers = g_ptr_array_new()};
    context->origins = sharing_parse_origins(context->settings->cors_origins, error);
    if (!context->origins ||
        !access_allows_listening(context->tokens.current, context->settings->listen, error) ||
        !read_tls(context, error))
        g_clear_pointer(&server, server_free);
    return server;
}

unsigned server_thread_count(const struct settings *settings) {
    return settings->threads ? (unsigned)settings->threads : cpus_available();
}

/* Raises the limit on open files as far as allowed, and returns how many connections a worker may have. */
static size_t affordable_connections(const struct server *server) {
    const struct settings *settings = server->context->settings;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    int64_t limit = (int64_t)MIN(files.rlim_cur, G_MAXINT);
    int64_t reserved = RESERVED_FILES + MOST_HANDOVERS + settings->mysql_readers +
                       (int64_t)server->threads * RESERVED_FILES_PER_WORKER;
    int64_t spare = limit - MIN(reserved, limit / 2);
    if (spare < settings->max_connections)
        LOG(LOG_INFO, "the limit on open files lowers max-connections", "to", LOG_NUMBER(spare));
    return (size_t)MAX(MIN(spare, settings->max_connections) / server->threads, 1);
}

/* True if it emptied the kernel's accept queue. Otherwise the caller should pause and try again. */
static bool accept_some(struct server *server) {
    while (server->context->handovers < MOST_HANDOVERS) {
        int client = accept4(server->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        int failure = client < 0 ? errno : 0;
        if (failure && failure != EAGAIN)
            LOG(LOG_WARN, "cannot accept a connection", "cause", g_strerror(failure));
        if (failure && failure != EMFILE)
            return failure == EAGAIN;
        if (failure) /* The limit may have been lowered since the start. */
            server->context->most_connections = affordable_connections(server);
        worker_hand_over(server->workers->pdata[server->next_worker++ % server->workers->len], client);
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

bool server_start(struct server *server, GError **error) {
    const struct settings *settings = server->context->settings;
    server->threads = server_thread_count(settings);
    server->context->most_connections = affordable_connections(server);
    while (server->workers->len < server->threads) {
        struct worker *worker = worker_start(server->context);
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
    LOG(LOG_INFO, "listening", "address", settings->listen, "threads", LOG_NUMBER(server->threads), "version",
        PRICED_VERSION);
    return true;
}

/* A client that reuses a connection just as it is closed loses its request. So connections stay open
 * a little longer, while every response carries "Connection: close". */
static void stop_listening(struct server *server) {
    g_usleep((gulong)server->context->settings->drain_delay_ms * 1000);
    loop_stop(server->loop, NULL, NULL);
    event_free(server->readable);
    event_free(server->pause);
    loop_free(server->loop);
    int64_t until = clock_ms() + LAST_REQUESTS_MS;
    while (!accept_some(server) && clock_ms() < until)
        g_usleep(PAUSE_MS * 1000UL);
    shutdown(server->socket, SHUT_RDWR);
    until = clock_ms() + LAST_REQUESTS_MS;
    while (server->context->handovers > 0 || (server->context->connections > 0 && clock_ms() < until))
        g_usleep(PAUSE_MS * 1000UL);
}

void server_drain(struct server *server) {
    server->context->draining = true;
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
    g_strfreev(server->context->origins);
    snapshot_set(&server->context->certificate, NULL);
    g_free(server);
}

unsigned server_port(const struct server *server) {
    return server->port;
}
