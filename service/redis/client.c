#include "redis/client.h"

#include "base/log.h"
#include "redis/cluster.h"
#include "redis/command.h"
#include "redis/sentinel.h"

#include <hiredis/hiredis.h>

enum { FOLLOW_MS = 20 };

struct redis {
    const struct redis_config *config;
    struct loop *loop;
    struct cluster *cluster;
    struct sentinels *sentinels;
    struct connection *primary; /* NULL in a cluster, and until a Sentinel has answered */
    struct connection *subscriber;
    struct event *follow;
    void (*on_message)(void *context, const char *text);
    void *context;
};

/* Where messages are sent and heard, or NULL. */
static struct connection *pubsub_server(const struct redis *redis) {
    return redis->cluster ? slots_first_up(cluster_slots(redis->cluster)) : redis->primary;
}

static void on_push(void *context, const redisReply *reply) {
    struct redis *redis = context;
    if (reply->type == REDIS_REPLY_ARRAY && reply->elements == 3 &&
        reply->element[2]->type == REDIS_REPLY_STRING)
        redis->on_message(redis->context, reply->element[2]->str);
}

static bool is_connected_to(const struct connection *connection, const struct redis_address *address) {
    return connection && redis_address_equal(connection_address(connection), address);
}

static void place_subscriber(struct redis *redis) {
    const struct connection *server = pubsub_server(redis);
    if (!redis->on_message || !server || is_connected_to(redis->subscriber, connection_address(server)))
        return;
    g_clear_pointer(&redis->subscriber, connection_free);
    redis->subscriber =
        connection_new_subscriber(redis->config, redis->loop, connection_address(server), on_push, redis);
}

static void follow_sentinels(struct redis *redis) {
    const struct redis_address *address = sentinels_primary(redis->sentinels);
    if (!address)
        return;
    if (!is_connected_to(redis->primary, address)) {
        if (redis->on_message) /* so that only the core loop logs it */
            LOG(LOG_INFO, "the Sentinels name a Redis primary", "host", address->host, "port",
                LOG_NUMBER(address->port));
        g_clear_pointer(&redis->primary, connection_free);
        redis->primary = connection_new(redis->config, redis->loop, address, &redis->config->login);
    } else if (!connection_is_up(redis->primary) && !connection_is_starting(redis->primary)) {
        sentinels_reset(redis->sentinels);
    }
}

/* Connections are replaced from a timer, which is never inside one of their callbacks. */
static void follow(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct redis *redis = context;
    if (redis->sentinels)
        follow_sentinels(redis);
    place_subscriber(redis);
}

struct redis *redis_new(const struct redis_config *config, struct loop *loop) {
    struct redis *redis = g_new(struct redis, 1);
    *redis = (struct redis){.config = config, .loop = loop};
    if (config->topology == REDIS_SINGLE) {
        redis->primary = connection_new(config, loop, config->seeds, &config->login);
        return redis;
    }
    if (config->topology == REDIS_SENTINEL)
        redis->sentinels = sentinels_new(config, loop);
    else
        redis->cluster = cluster_new(config, loop);
    redis->follow = timer_every(loop, FOLLOW_MS, follow, redis);
    return redis;
}

void redis_free(struct redis *redis) {
    g_clear_pointer(&redis->follow, event_free);
    g_clear_pointer(&redis->subscriber, connection_free);
    g_clear_pointer(&redis->primary, connection_free);
    g_clear_pointer(&redis->cluster, cluster_free);
    g_clear_pointer(&redis->sentinels, sentinels_free);
    g_free(redis);
}

unsigned redis_slot(const struct redis *redis, const char *tag, size_t length) {
    return redis->cluster ? slots_hash(tag, length) : 0;
}

void redis_list_primaries(const struct redis *redis, GPtrArray *tags) {
    if (redis->cluster)
        slots_list_primaries(cluster_slots(redis->cluster), tags);
    else
        g_ptr_array_add(tags, g_strdup(":0"));
}

bool redis_send(struct redis *redis, unsigned slot, const GString *command, redis_reply_fn *on_reply,
                void *context) {
    if (redis->cluster)
        return cluster_send(redis->cluster, slot, command, on_reply, context);
    return redis->primary && connection_send(redis->primary, command, on_reply, context);
}

void redis_flush(struct redis *redis) {
    if (redis->cluster)
        slots_flush(cluster_slots(redis->cluster));
    else if (redis->primary)
        connection_flush(redis->primary);
}

/* Reconnecting looks the host name up again, and that may lead to the new primary by now. */
void redis_note_demotion(struct redis *redis) {
    if (redis->sentinels)
        sentinels_reset(redis->sentinels);
    if (redis->cluster)
        slots_refresh_soon(cluster_slots(redis->cluster));
    else
        connection_reconnect(redis->primary, "the server is a replica");
}

void redis_subscribe(struct redis *redis, void (*on_message)(void *context, const char *text),
                     void *context) {
    redis->on_message = on_message;
    redis->context = context;
    place_subscriber(redis);
}

bool redis_is_subscribed(const struct redis *redis) {
    return redis->subscriber && connection_is_up(redis->subscriber);
}

void redis_publish(struct redis *redis, const char *text) {
    struct connection *server = pubsub_server(redis);
    g_autoptr(GString) command = command_new(3, "PUBLISH");
    command_add_text(command, redis->config->channel);
    command_add_text(command, text);
    if (!server || !connection_send(server, command, NULL, NULL))
        return; /* Lost, as any message may be. */
}
