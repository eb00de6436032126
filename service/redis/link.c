#include "redis/link.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "redis/command.h"
#include "redis/lookup.h"
#include "redis/tunnel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <hiredis/adapters/libevent.h>
#include <hiredis/async.h>
#include <string.h>

enum {
    FIRST_RETRY_MS = 20,
    LAST_RETRY_MS = 500,
    WATCH_MS = 100,
    KEEP_ALIVE_MS = 1000, /* Load balancers drop idle connections without a word. */
    SUBSCRIBER_SILENCE_MS = 2500,
};

struct link {
    const struct redis_config *config;
    struct loop *loop;
    struct redis_address address;
    const struct redis_login *login;
    redis_reply_fn *on_message;
    void *context;

    struct lookup *lookup;
    redisAsyncContext *connection;
    struct tunnel *tunnel;
    struct event *retry, *watch;
    bool up;
    unsigned failures, unanswered, cause_hash;
    int64_t heard_at;
};

struct call {
    struct link *link;
    redis_reply_fn *on_reply;
    void *context;
};

/* hiredis frees a connection that failed, so this only forgets it. */
static void note_lost(struct link *link, const char *cause) {
    if (link->tunnel && tunnel_failure(link->tunnel))
        cause = tunnel_failure(link->tunnel);
    else if (link->tunnel && !link->up && link->heard_at + link->config->timeout_ms < clock_ms())
        cause = "no answer in time; does the server speak TLS?";
    /* A server that is back but refuses the login must not pass for one that is still away. */
    if (link->failures == 0 || g_str_hash(cause) != link->cause_hash)
        LOG(LOG_WARN, "Redis is out of reach", "host", link->address.host, "port",
            LOG_NUMBER(link->address.port), "cause", cause);
    link->cause_hash = g_str_hash(cause);
    g_clear_pointer(&link->tunnel, tunnel_free);
    link->connection = NULL;
    link->up = false;
    link->unanswered = 0;
    int64_t delay = MIN((int64_t)FIRST_RETRY_MS << MIN(link->failures, 8), LAST_RETRY_MS);
    link->failures++;
    timer_start(link->retry, delay / 2 + random_up_to(delay / 2));
}

void link_reconnect(struct link *link, const char *cause) {
    redisAsyncContext *connection = link->connection;
    if (!connection)
        return;
    note_lost(link, cause);
    redisAsyncFree(connection);
}

/* False for an echo from a connection that has been given up. */
static bool note_reply(struct link *link, const redisAsyncContext *connection, const redisReply *reply) {
    if (connection != link->connection)
        return false;
    if (!reply)
        note_lost(link, connection->errstr);
    link->heard_at = clock_ms();
    return reply != NULL;
}

static void on_disconnect(const redisAsyncContext *connection, int status) {
    (void)status;
    note_reply(connection->data, connection, NULL);
}

static void note_up(struct link *link) {
    if (link->failures > 0)
        LOG(LOG_INFO, "Redis is reachable again", "host", link->address.host, "port",
            LOG_NUMBER(link->address.port));
    link->up = true;
    link->failures = 0;
}

static bool accept_greeting(struct link *link, const redisAsyncContext *connection, const redisReply *reply) {
    if (!note_reply(link, connection, reply))
        return false;
    if (reply->type == REDIS_REPLY_ERROR) {
        /* An "unknown command" error would repeat the password. */
        g_autofree char *cause = g_strndup(reply->str, strcspn(reply->str, "'`"));
        link_reconnect(link, cause);
    }
    return link->connection != NULL;
}

static void on_login_step(redisAsyncContext *connection, void *reply, void *link) {
    accept_greeting(link, connection, reply);
}

static void on_subscription(redisAsyncContext *connection, void *reply, void *context) {
    struct link *link = context;
    if (!accept_greeting(link, connection, reply))
        return;
    if (!link->up)
        note_up(link);
    link->on_message(link->context, reply);
}

static void on_logged_in(redisAsyncContext *connection, void *reply, void *context) {
    struct link *link = context;
    if (!accept_greeting(link, connection, reply))
        return;
    if (link->on_message)
        redisAsyncCommand(connection, on_subscription, link, "SUBSCRIBE %s", link->config->channel);
    else
        note_up(link);
}

static bool secure(struct link *link, redisAsyncContext *connection) {
    link->tunnel = tunnel_new(link->config->tls, link->loop, connection->c.fd, link->address.host);
    connection->c.flags |= REDIS_CONNECTED; /* as a socket pair is from the start */
    return link->tunnel != NULL;
}

static void connect_to(struct link *link, const char *address) {
    const struct redis_login *login = link->login;
    redisAsyncContext *connection = redisAsyncConnect(address, link->address.port);
    if (connection->err || (link->config->tls && !secure(link, connection))) {
        note_lost(link, connection->err ? connection->errstr : g_strerror(errno));
        redisAsyncFree(connection);
        return;
    }
    connection->data = link;
    link->connection = connection;
    link->heard_at = clock_ms();
    redisLibeventAttach(connection, loop_base(link->loop));
    redisAsyncSetDisconnectCallback(connection, on_disconnect);
    if (login->user && login->password)
        redisAsyncCommand(connection, on_login_step, link, "AUTH %s %s", login->user, login->password);
    else if (login->password)
        redisAsyncCommand(connection, on_login_step, link, "AUTH %s", login->password);
    if (login->database)
        redisAsyncCommand(connection, on_login_step, link, "SELECT %u", login->database);
    redisAsyncCommand(connection, on_logged_in, link, "PING");
}

/* Each failure moves on to the name's next address. */
static void on_resolved(void *context, int error, const struct addrinfo *addresses) {
    struct link *link = context;
    link->lookup = NULL;
    if (error) {
        note_lost(link, gai_strerror(error));
        return;
    }
    const struct addrinfo *chosen = addresses;
    for (unsigned i = link->failures % 12; i > 0; i--)
        chosen = chosen->ai_next ? chosen->ai_next : addresses;
    char address[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    connect_to(link, address);
}

static void on_retry(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct link *link = context;
    if (g_hostname_is_ip_address(link->address.host)) {
        connect_to(link, link->address.host);
        return;
    }
    link->lookup = lookup_start(link->loop, link->address.host, on_resolved, link);
    if (!link->lookup)
        note_lost(link, g_strerror(errno));
}

static void keep_alive(struct link *link) {
    g_autoptr(GString) ping = command_new(1, "PING");
    if (!link_send(link, ping, NULL, NULL))
        link_reconnect(link, "cannot send");
}

/* A subscriber always has something to hear, since its own instance publishes twice a second. */
static void on_watch(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct link *link = context;
    int64_t silence = clock_ms() - link->heard_at;
    if (link->up && link->on_message
            ? silence > SUBSCRIBER_SILENCE_MS
            : (!link->up || link->unanswered > 0) && silence > link->config->timeout_ms)
        link_reconnect(link, "no answer in time");
    else if (link->up && !link->on_message && link->unanswered == 0 && silence >= KEEP_ALIVE_MS)
        keep_alive(link);
}

struct link *link_new(const struct redis_config *config, struct loop *loop,
                      const struct redis_address *address, const struct redis_login *login) {
    struct link *link = g_new(struct link, 1);
    *link = (struct link){.config = config, .loop = loop, .address = *address, .login = login};
    link->retry = evtimer_new(loop_base(loop), on_retry, link);
    link->watch = timer_every(loop, WATCH_MS, on_watch, link);
    timer_start(link->retry, 0);
    return link;
}

struct link *link_new_subscriber(const struct redis_config *config, struct loop *loop,
                                 const struct redis_address *address, redis_reply_fn *on_message,
                                 void *context) {
    struct link *link = link_new(config, loop, address, &config->login);
    link->on_message = on_message;
    link->context = context;
    return link;
}

void link_free(struct link *link) {
    link->up = false;
    if (link->connection)
        redisAsyncFree(g_steal_pointer(&link->connection));
    g_clear_pointer(&link->tunnel, tunnel_free);
    g_clear_pointer(&link->lookup, lookup_cancel);
    event_free(link->retry);
    event_free(link->watch);
    g_free(link);
}

const struct redis_address *link_address(const struct link *link) {
    return &link->address;
}

bool link_is_starting(const struct link *link) {
    return !link->up && link->failures == 0;
}

bool link_is_up(const struct link *link) {
    return link->up;
}

static void on_call_reply(redisAsyncContext *connection, void *reply, void *context) {
    g_autofree struct call *call = context;
    if (note_reply(call->link, connection, reply))
        call->link->unanswered--;
    if (call->on_reply)
        call->on_reply(call->context, reply);
}

bool link_send(struct link *link, const GString *command, redis_reply_fn *on_reply, void *context) {
    if (!link->up)
        return false;
    struct call *call = g_new(struct call, 1);
    *call = (struct call){link, on_reply, context};
    if (redisAsyncFormattedCommand(link->connection, on_call_reply, call, command->str, command->len) !=
        REDIS_OK) {
        g_free(call);
        return false;
    }
    if (link->unanswered++ == 0)
        link->heard_at = clock_ms();
    return true;
}

void link_flush(struct link *link) {
    if (link->up && link->unanswered > 0)
        redisAsyncHandleWrite(link->connection);
}
