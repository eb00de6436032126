#include "http/server/worker.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/util.h"
#include "http/server/body_stream.h"
#include "http/server/certificate.h"
#include "http/server/dispatch.h"
#include "http/server/policy.h"
#include "http/server/problem.h"

#include <microhttpd.h>
#include <unistd.h>

enum {
    MOST_BUFFERED_BYTES = 32 << 20, /* bodies being received and responses being sent */
    TIMEOUT_CHECK_MS = 1000,
    STOP_TIMEOUT_MS = 5000,
    RUNS_PER_TURN = 3,
};

struct client {
    GList link; /* in `clients`, unless it is evicted */
    int socket;
    const struct certificate *certificate; /* or NULL */
    bool evicted;
    int64_t last_finished_at;
    size_t received, buffered;
    struct request request;
};

struct worker {
    struct worker_context context;
    struct policy *policy;
    struct MHD_Daemon *daemon;
    struct event *ready, *timeout_check;
    GQueue clients; /* the one that has gone longest without finishing a request is first */
    size_t buffered, active;
    int64_t stop_by;
};

/* Shuts the socket down, with a reset if a request is under way. libmicrohttpd then closes the connection. */
static void evict(struct worker *worker, struct client *client) {
    g_queue_unlink(&worker->clients, &client->link);
    client->evicted = true;
    worker->buffered -= client->buffered;
    client->buffered = 0;
    setsockopt(client->socket, SOL_SOCKET, SO_LINGER,
               &(struct linger){.l_onoff = client->request.method != NULL}, sizeof(struct linger));
    shutdown(client->socket, SHUT_RDWR);
}

static bool evict_slowest(struct worker *worker, bool needs_buffer, const struct client *spared) {
    for (const GList *link = worker->clients.head; link; link = link->next) {
        struct client *client = link->data;
        if (!client->request.parked && client != spared && (client->buffered > 0 || !needs_buffer)) {
            evict(worker, client);
            metric_add(METRIC_CONNECTIONS_EVICTED, 1);
            return true;
        }
    }
    return false;
}

/* Counts `bytes` against the worker's buffer limit, evicting the slowest other clients if need be. */
static bool reserve_buffer(struct worker *worker, struct client *client, size_t bytes) {
    if (client->evicted)
        return false;
    client->buffered += bytes;
    worker->buffered += bytes;
    while (worker->buffered > MOST_BUFFERED_BYTES)
        if (!evict_slowest(worker, true, client))
            return false;
    return true;
}

/* Lowers `*size` by what it has taken. */
static enum MHD_Result take_body(struct worker *worker, struct client *client, const char *bytes,
                                 size_t *size) {
    struct request *request = &client->request;
    size_t offered = *size;
    if (!request->response && client->received + offered > request->route->most_body_bytes)
        refuse_body_size(request);
    if (!request->response && request->stream) {
        body_stream_write(request->stream, bytes, size);
        client->received += offered - *size;
        return MHD_YES;
    }
    *size = 0;
    client->received += offered;
    if (!request->response && !reserve_buffer(worker, client, offered))
        problem_reply(request, PROBLEM_OVERLOADED, "Too many large requests are under way; try again.");
    if (request->response) /* No response can be sent in the middle of an upload. */
        return client->received > MOST_BYTES_DISCARDED ? MHD_NO : MHD_YES;
    if (!request->body)
        request->body = g_string_sized_new(offered);
    g_string_append_len(request->body, bytes, (gssize)offered);
    return MHD_YES;
}

static enum MHD_Result send_response(struct worker *worker, struct client *client) {
    struct request *request = &client->request;
    if (request->response_is_cached)
        return MHD_YES;
    reserve_buffer(worker, client, request->response_size);
    return MHD_queue_response(request->connection, request->status, request->response);
}

/* Called once for the head, once for each piece of the body, once at its end, and once more after parking. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *size,
                                  void **state) {
    struct worker *worker = context;
    struct client *client = *state;
    if (!client) {
        *state = client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        struct request *request = &client->request;
        request->worker = &worker->context;
        request->connection = connection;
        request->method = method;
        request->path = path;
        request->version = version;
        request->started_at_us = clock_us();
        worker->active++;
        return dispatch(request) ? MHD_YES : send_response(worker, client);
    }
    struct request *request = &client->request;
    if (*size > 0)
        return take_body(worker, client, bytes, size);
    if (client->evicted)
        return MHD_NO;
    if (client->received > 0 && !request->response)
        request->started_at_us = clock_us(); /* However slowly the body came, the work starts now. */
    if (!request->response && request->stream)
        body_stream_write(request->stream, NULL, size);
    else if (!request->response)
        worker->context.server->admit(request);
    return request->response ? send_response(worker, client) : MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason) {
    (void)connection, (void)reason;
    struct worker *worker = context;
    struct client *client = g_steal_pointer(state);
    if (!client)
        return;
    struct request *request = &client->request;
    int64_t now_us = clock_us();
    if (request->status) {
        metric_add(METRIC_RESPONSES_2XX + request->status / 100 - 2, 1);
        metric_observe(request->route ? request->route->latency : METRIC_OTHER_SECONDS,
                       now_us - request->started_at_us);
        LOG(LOG_DEBUG, "request", "request_id", request_id(request), "method", request->method, "path",
            request->path, "status", LOG_NUMBER(request->status), "microseconds",
            LOG_NUMBER(now_us - request->started_at_us));
    }
    request_clear(request);
    worker->active--;
    worker->buffered -= client->buffered;
    client->buffered = client->received = 0;
    client->last_finished_at = now_us / 1000;
    if (!client->evicted) {
        g_queue_unlink(&worker->clients, &client->link);
        g_queue_push_tail_link(&worker->clients, &client->link);
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    struct worker *worker = context;
    struct client *client = *state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = client = g_new0(struct client, 1);
        client->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->last_finished_at = clock_ms();
        if (worker->context.server->certificate.current) {
            client->certificate = snapshot_get(&worker->context.server->certificate);
            certificate_use(client->certificate, connection);
        }
        queue_push(&worker->clients, &client->link, client);
        worker->context.server->connections++;
        metric_add(METRIC_CONNECTIONS, 1);
        return;
    }
    if (!client->evicted)
        g_queue_unlink(&worker->clients, &client->link);
    snapshot_unref(client->certificate);
    g_free(client);
    worker->context.server->connections--;
    metric_add(METRIC_CONNECTIONS, -1);
}

/* Decoding waits until after routing, or %2F would become a slash. */
static size_t keep_escapes(void *context, struct MHD_Connection *connection,
                           char *text) { // NOLINT(readability-non-const-parameter)
    (void)context, (void)connection;
    return strlen(text);
}

/* libmicrohttpd copies the first Cookie header in order to parse it, which halves the room for the head.
 * priced reads no cookies, so an empty header is put first. This runs before the real ones are read. */
static void *skip_cookies(void *context, const char *target, struct MHD_Connection *connection) {
    (void)context, (void)target;
    MHD_set_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_COOKIE, "");
    return NULL;
}

/* libmicrohttpd's own epoll loop stalls when exactly 128 connections are ready; MHD_run() does not. */
static void run_daemon(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct worker *worker = context;
    MHD_UNSIGNED_LONG_LONG timeout = 0;
    for (int run = 0; run < RUNS_PER_TURN; run++) {
        MHD_run(worker->daemon);
        if (MHD_get_timeout(worker->daemon, &timeout) != MHD_YES || timeout > 0)
            return;
    }
    timer_start(worker->context.run_daemon, 0);
}

/* The timeout covers a whole request, so a client cannot extend it by sending a byte at a time. */
static void evict_timed_out(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct worker *worker = context;
    int64_t overdue = clock_ms() - worker->context.server->settings->idle_timeout_seconds * 1000;
    for (const GList *link = worker->clients.head; link;) {
        struct client *client = link->data;
        link = link->next;
        if (client->last_finished_at > overdue)
            break;
        if (!client->request.parked)
            evict(worker, client);
    }
}

struct handover {
    struct task task;
    struct worker *worker;
    int socket;
};

static void on_handover(struct task *task) {
    g_autofree struct handover *handover = CONTAINER_OF(task, struct handover, task);
    struct worker *worker = handover->worker;
    size_t most = worker->context.server->most_connections;
    while (worker->clients.length > most && evict_slowest(worker, false, NULL)) {
    }
    bool full = worker->clients.length >= most;
    if (handover->socket < 0) {
        evict_slowest(worker, false, NULL);
        run_daemon(-1, 0, worker);
    } else if (full && !evict_slowest(worker, false, NULL)) {
        close(handover->socket);
    } else {
        struct sockaddr_storage peer = {0};
        socklen_t peer_size = sizeof peer;
        getpeername(handover->socket, (struct sockaddr *)&peer, &peer_size);
        MHD_add_connection(worker->daemon, handover->socket, (struct sockaddr *)&peer, peer_size);
        if (full)
            run_daemon(-1, 0, worker); /* frees the evicted descriptor */
        else
            timer_start(worker->context.run_daemon, 0);
    }
    worker->context.server->handovers--;
}

void worker_hand_over(struct worker *worker, int socket) {
    struct handover *handover = g_new(struct handover, 1);
    *handover = (struct handover){.worker = worker, .socket = socket};
    worker->context.server->handovers++;
    loop_post(worker->context.loop, &handover->task, on_handover);
}

static struct MHD_Daemon *start_daemon(struct worker *worker, const struct server_context *server) {
    const struct certificate *certificate = server->certificate.current; /* Only this thread replaces it. */
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, certificate ? certificate->chain : NULL},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, certificate ? certificate->key : NULL},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
                                   {MHD_OPTION_END, 0, NULL}};
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_TURBO | MHD_USE_NO_LISTEN_SOCKET |
                                MHD_ALLOW_SUSPEND_RESUME | (certificate ? MHD_USE_TLS : 0),
                            0, NULL, NULL, on_request, worker, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
                            worker, MHD_OPTION_NOTIFY_CONNECTION, on_connection, worker,
                            MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL, MHD_OPTION_CONNECTION_LIMIT,
                            (unsigned)G_MAXINT, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
                            MHD_OPTION_URI_LOG_CALLBACK, skip_cookies, NULL,
                            MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, MHD_OPTION_ARRAY,
                            certificate ? tls : &tls[G_N_ELEMENTS(tls) - 1], MHD_OPTION_END);
}

struct worker *worker_start(struct server_context *server) {
    struct worker *worker = g_new0(struct worker, 1);
    worker->daemon = start_daemon(worker, server);
    if (!worker->daemon) {
        g_free(worker);
        return NULL;
    }
    struct loop *loop = loop_new();
    worker->context = (struct worker_context){.server = server, .loop = loop, .policy = &worker->policy};
    worker->context.state = server->state_new(&worker->context, server->state_argument);
    int epoll = MHD_get_daemon_info(worker->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    worker->ready = event_new(loop_base(loop), epoll, EV_READ | EV_PERSIST, run_daemon, worker);
    event_add(worker->ready, NULL);
    worker->context.run_daemon = evtimer_new(loop_base(loop), run_daemon, worker);
    worker->timeout_check = timer_every(loop, TIMEOUT_CHECK_MS, evict_timed_out, worker);
    loop_start(loop, "http");
    return worker;
}

/* A parked request always ends by itself, so it is waited for. A slow client gets until `stop_by`. */
static gboolean is_idle(void *context) {
    const struct worker *worker = context;
    for (const GList *link = worker->clients.head; link; link = link->next)
        if (((const struct client *)link->data)->request.parked)
            return FALSE;
    return worker->active == 0 || clock_ms() > worker->stop_by;
}

void worker_stop(struct worker *worker) {
    worker->stop_by = clock_ms() + STOP_TIMEOUT_MS;
    loop_stop(worker->context.loop, is_idle, worker);
    event_free(worker->ready);
    event_free(worker->context.run_daemon);
    event_free(worker->timeout_check);
    MHD_stop_daemon(worker->daemon);
}

void worker_free(struct worker *worker) {
    worker->context.server->state_free(worker->context.state);
    policy_release(worker->policy);
    loop_free(worker->context.loop);
    g_free(worker);
}
