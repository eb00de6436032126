#include "redis/connection.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "redis/command.h"
#include "redis/resolver.h"
#include "redis/tls_tunnel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <hiredis/adapters/libevent.h>
#include <hiredis/async.h>
#include <string.h>

enum {
    FIRST_RETRY_MS = 20,
    LAST_RETRY_MS = 500,
    CHECK_MS = 100,
    KEEP_ALIVE_MS = 1000, /* Load balancers drop idle connections without a word. */
    SUBSCRIBER_SILENCE_MS = 2500,
};

struct connection {
    const struct redis_config *config;
    struct loop *loop;
    struct redis_address address;
    const struct redis_login *login;
    redis_reply_fn *on_message;
    void *context;

    struct resolver *resolver;
    redisAsyncContext *async;
    struct tls_tunnel *tunnel;
    struct event *retry, *check;
    bool up;
    unsigned failures, unanswered, cause_hash;
    int64_t heard_at;
};

struct call {
    struct connection *connection;
    redis_reply_fn *on_reply;
    void *context;
};

/* hiredis frees a connection that failed, so this only forgets it. */
static void note_lost(struct connection *connection, const char *cause) {
    if (connection->tunnel && tls_tunnel_failure(connection->tunnel))
        cause = tls_tunnel_failure(connection->tunnel);
    else if (connection->tunnel && !connection->up &&
             connection->heard_at + connection->config->timeout_ms < clock_ms())
        cause = "no answer in time; does the server speak TLS?";
    /* Each new cause is logged, so that a refused login is not hidden behind an earlier outage. */
    if (connection->failures == 0 || g_str_hash(cause) != connection->cause_hash)
        LOG(LOG_WARN, "Redis is out of reach", "host", connection->address.host, "port",
            LOG_NUMBER(connection->address.port), "cause", cause);
    connection->cause_hash = g_str_hash(cause);
    g_clear_pointer(&connection->tunnel, tls_tunnel_free);
    connection->async = NULL;
    connection->up = false;
    connection->unanswered = 0;
    int64_t delay = backoff_ms(connection->failures++, FIRST_RETRY_MS, LAST_RETRY_MS);
    timer_start(connection->retry, delay / 2 + random_up_to(delay / 2));
}

void connection_reconnect(struct connection *connection, const char *cause) {
    redisAsyncContext *async = connection->async;
    if (!async)
        return;
    note_lost(connection, cause);
    redisAsyncFree(async);
}

/* False for a late callback from a socket that has been given up. */
static bool note_reply(struct connection *connection, const redisAsyncContext *async,
                       const redisReply *reply) {
    if (async != connection->async)
        return false;
    if (!reply)
        note_lost(connection, async->errstr);
    connection->heard_at = clock_ms();
    return reply != NULL;
}

static void on_disconnect(const redisAsyncContext *async, int status) {
    (void)status;
    note_reply(async->data, async, NULL);
}

static void note_up(struct connection *connection) {
    if (connection->failures > 0)
        LOG(LOG_INFO, "Redis is reachable again", "host", connection->address.host, "port",
            LOG_NUMBER(connection->address.port));
    connection->up = true;
    connection->failures = 0;
}

static bool accept_login_reply(struct connection *connection, const redisAsyncContext *async,
                               const redisReply *reply) {
    if (!note_reply(connection, async, reply))
        return false;
    if (reply->type == REDIS_REPLY_ERROR) {
        /* An "unknown command" error would repeat the password. */
        g_autofree char *cause = g_strndup(reply->str, strcspn(reply->str, "'`"));
        connection_reconnect(connection, cause);
    }
    return connection->async != NULL;
}

static void on_login_step(redisAsyncContext *async, void *reply, void *connection) {
    accept_login_reply(connection, async, reply);
}

static void on_subscription(redisAsyncContext *async, void *reply, void *context) {
    struct connection *connection = context;
    if (!accept_login_reply(connection, async, reply))
        return;
    if (!connection->up)
        note_up(connection);
    connection->on_message(connection->context, reply);
}

static void on_logged_in(redisAsyncContext *async, void *reply, void *context) {
    struct connection *connection = context;
    if (!accept_login_reply(connection, async, reply))
        return;
    if (connection->on_message)
        redisAsyncCommand(async, on_subscription, connection, "SUBSCRIBE %s", connection->config->channel);
    else
        note_up(connection);
}

static bool secure(struct connection *connection, redisAsyncContext *async) {
    connection->tunnel =
        tls_tunnel_new(connection->config->tls, connection->loop, async->c.fd, connection->address.host);
    async->c.flags |= REDIS_CONNECTED; /* as a socket pair is from the start */
    return connection->tunnel != NULL;
}

static void connect_to(struct connection *connection, const char *address) {
    const struct redis_login *login = connection->login;
    redisAsyncContext *async = redisAsyncConnect(address, connection->address.port);
    if (async->err || (connection->config->tls && !secure(connection, async))) {
        note_lost(connection, async->err ? async->errstr : g_strerror(errno));
        redisAsyncFree(async);
        return;
    }
    async->data = connection;
    connection->async = async;
    connection->heard_at = clock_ms();
    redisLibeventAttach(async, loop_base(connection->loop));
    redisAsyncSetDisconnectCallback(async, on_disconnect);
    if (login->user && login->password)
        redisAsyncCommand(async, on_login_step, connection, "AUTH %s %s", login->user, login->password);
    else if (login->password)
        redisAsyncCommand(async, on_login_step, connection, "AUTH %s", login->password);
    if (login->database)
        redisAsyncCommand(async, on_login_step, connection, "SELECT %u", login->database);
    redisAsyncCommand(async, on_logged_in, connection, "PING");
}

/* Each failure moves on to the name's next address. */
static void on_resolved(void *context, int error, const struct addrinfo *addresses) {
    struct connection *connection = context;
    connection->resolver = NULL;
    if (error) {
        note_lost(connection, gai_strerror(error));
        return;
    }
    const struct addrinfo *chosen = addresses;
    for (unsigned i = connection->failures % 12; i > 0; i--)
        chosen = chosen->ai_next ? chosen->ai_next : addresses;
    char address[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    connect_to(connection, address);
}

static void on_retry(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct connection *connection = context;
    if (g_hostname_is_ip_address(connection->address.host)) {
        connect_to(connection, connection->address.host);
        return;
    }
    connection->resolver =
        resolver_start(connection->loop, connection->address.host, on_resolved, connection);
    if (!connection->resolver)
        note_lost(connection, g_strerror(errno));
}

static void keep_alive(struct connection *connection) {
    g_autoptr(GString) ping = command_new(1, "PING");
    if (!connection_send(connection, ping, NULL, NULL))
        connection_reconnect(connection, "cannot send");
}

/* A subscriber always has something to hear, since its own instance publishes twice a second. */
static void check_silence(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct connection *connection = context;
    int64_t silence = clock_ms() - connection->heard_at;
    if (connection->up && connection->on_message
            ? silence > SUBSCRIBER_SILENCE_MS
            : (!connection->up || connection->unanswered > 0) && silence > connection->config->timeout_ms)
        connection_reconnect(connection, "no answer in time");
    else if (connection->up && !connection->on_message && connection->unanswered == 0 &&
             silence >= KEEP_ALIVE_MS)
        keep_alive(connection);
}

struct connection *connection_new(const struct redis_config *config, struct loop *loop,
                                  const struct redis_address *address, const struct redis_login *login) {
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){.config = config, .loop = loop, .address = *address, .login = login};
    connection->retry = evtimer_new(loop_base(loop), on_retry, connection);
    connection->check = timer_every(loop, CHECK_MS, check_silence, connection);
    timer_start(connection->retry, 0);
    return connection;
}

struct connection *connection_new_subscriber(const struct redis_config *config, struct loop *loop,
                                             const struct redis_address *address, redis_reply_fn *on_message,
                                             void *context) {
    struct connection *connection = connection_new(config, loop, address, &config->login);
    connection->on_message = on_message;
    connection->context = context;
    return connection;
}

void connection_free(struct connection *connection) {
    connection->up = false;
    if (connection->async)
        redisAsyncFree(g_steal_pointer(&connection->async));
    g_clear_pointer(&connection->tunnel, tls_tunnel_free);
    g_clear_pointer(&connection->resolver, resolver_cancel);
    event_free(connection->retry);
    event_free(connection->check);
    g_free(connection);
}

const struct redis_address *connection_address(const struct connection *connection) {
    return &connection->address;
}

bool connection_is_starting(const struct connection *connection) {
    return !connection->up && connection->failures == 0;
}

bool connection_is_up(const struct connection *connection) {
    return connection->up;
}

static void on_call_reply(redisAsyncContext *async, void *reply, void *context) {
    g_autofree struct call *call = context;
    if (note_reply(call->connection, async, reply))
        call->connection->unanswered--;
    if (call->on_reply)
        call->on_reply(call->context, reply);
}

bool connection_send(struct connection *connection, const GString *command, redis_reply_fn *on_reply,
                     void *context) {
    if (!connection->up)
        return false;
    struct call *call = g_new(struct call, 1);
    *call = (struct call){connection, on_reply, context};
    if (redisAsyncFormattedCommand(connection->async, on_call_reply, call, command->str, command->len) !=
        REDIS_OK) {
        g_free(call);
        return false;
    }
    if (connection->unanswered++ == 0)
        connection->heard_at = clock_ms();
    return true;
}

void connection_flush(struct connection *connection) {
    if (connection->up && connection->unanswered > 0)
        redisAsyncHandleWrite(connection->async);
}
