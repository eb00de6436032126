#include "redis/cluster.h"

#include "base/clock.h"
#include "base/util.h"
#include "redis/command.h"

#include <hiredis/hiredis.h>

enum {
    PAUSE_MS = 5,
    MOST_HOPS = 3,     /* without a pause: two nodes can point at each other while a slot changes hands */
    DOWN_RETRY_MS = 20 /* A cluster is down for seconds, and meanwhile reads are better off with MySQL. */
};

struct cluster {
    struct slots *slots;
    int64_t retry_ms;
    GString *asking;
    GQueue paused;
    struct event *resume;
};

/* A command on its way. */
struct cluster_request {
    GList link;
    struct cluster *cluster;
    unsigned slot, hops;
    const GString *command;
    redis_reply_fn *on_reply;
    void *context;
    int64_t started_at;
    const struct connection *sent_on;
};

static void finish(struct cluster_request *request, const redisReply *reply) {
    request->on_reply(request->context, reply);
    g_free(request);
}

/* It starts over at the slot's owner. False if its time is up. */
static bool postpone(struct cluster_request *request, int64_t retry_ms) {
    struct cluster *cluster = request->cluster;
    if (clock_ms() - request->started_at >= retry_ms)
        return false;
    if (cluster->paused.length == 0)
        timer_start(cluster->resume, PAUSE_MS);
    request->hops = 0;
    queue_push(&cluster->paused, &request->link, request);
    return true;
}

static void on_answer(void *context, const redisReply *reply);

static bool send_on(struct cluster_request *request, struct connection *connection, bool asking) {
    if (!connection)
        return false;
    if (connection_is_starting(connection))
        return postpone(request, request->cluster->retry_ms);
    request->sent_on = connection;
    return (!asking || connection_send(connection, request->cluster->asking, NULL, NULL)) &&
           connection_send(connection, request->command, on_answer, request);
}

static bool send_to_owner(struct cluster_request *request) {
    return send_on(request, slots_owner(request->cluster->slots, request->slot), false);
}

/* "MOVED <slot> <host>:<port>", or ASK. No host stands for the one that answered. */
static bool read_redirection(const struct cluster_request *request, const char *text,
                             struct redis_address *address) {
    const char *start = strrchr(text, ' ') + 1;
    const char *colon = strrchr(start, ':');
    if (!colon)
        return false;
    g_autofree char *host = g_strndup(start, (size_t)(colon - start));
    return redis_address_set(address, *host ? host : connection_address(request->sent_on)->host,
                             g_ascii_strtoll(colon + 1, NULL, 10));
}

static bool follow(struct cluster_request *request, const char *text, bool permanent) {
    struct cluster *cluster = request->cluster;
    struct redis_address address;
    if (!read_redirection(request, text, &address))
        return false;
    if (permanent)
        slots_note_move(cluster->slots, request->slot, &address);
    if (++request->hops > MOST_HOPS)
        return postpone(request, cluster->retry_ms);
    return send_on(request, slots_reach(cluster->slots, &address), !permanent);
}

static bool try_again(struct cluster_request *request, const char *error) {
    bool moved = g_str_has_prefix(error, "MOVED ");
    if (moved || g_str_has_prefix(error, "ASK "))
        return follow(request, error, moved);
    /* A script names an entry and its lock, and a slot that is being moved runs it only where both exist. */
    if (g_str_has_prefix(error, "TRYAGAIN"))
        return postpone(request, request->cluster->retry_ms);
    if (!g_str_has_prefix(error, "CLUSTERDOWN"))
        return false;
    slots_refresh_soon(request->cluster->slots);
    return postpone(request, DOWN_RETRY_MS);
}

static void on_answer(void *context, const redisReply *reply) {
    if (!reply || reply->type != REDIS_REPLY_ERROR || !try_again(context, reply->str))
        finish(context, reply);
}

static void resume(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct cluster *cluster = context;
    GQueue paused = queue_take(&cluster->paused);
    for (struct cluster_request *request; (request = queue_pop(&paused));)
        if (!send_to_owner(request))
            finish(request, NULL);
}

bool cluster_send(struct cluster *cluster, unsigned slot, const GString *command, redis_reply_fn *on_reply,
                  void *context) {
    struct cluster_request *request = g_new(struct cluster_request, 1);
    *request = (struct cluster_request){.cluster = cluster,
                                        .slot = slot,
                                        .command = command,
                                        .on_reply = on_reply,
                                        .context = context,
                                        .started_at = clock_ms()};
    if (send_to_owner(request))
        return true;
    g_free(request);
    return false;
}

struct cluster *cluster_new(const struct redis_config *config, struct loop *loop) {
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){.slots = slots_new(config, loop),
                                .retry_ms = config->timeout_ms / 2,
                                .asking = command_new(1, "ASKING"),
                                .resume = evtimer_new(loop_base(loop), resume, cluster)};
    return cluster;
}

void cluster_free(struct cluster *cluster) {
    for (struct cluster_request *request; (request = queue_pop(&cluster->paused));)
        finish(request, NULL);
    slots_free(cluster->slots);
    event_free(cluster->resume);
    g_string_free(cluster->asking, TRUE);
    g_free(cluster);
}

struct slots *cluster_slots(const struct cluster *cluster) {
    return cluster->slots;
}
