#include "redis/client.h"

#include "redis/command.h"

#include <hiredis/hiredis.h>

struct redis {
    const struct redis_config *config;
    struct loop *loop;
    struct link *primary, *subscriber;
    void (*on_message)(void *context, const char *text);
    void *context;
};

struct redis *redis_new(const struct redis_config *config, struct loop *loop) {
    struct redis *redis = g_new(struct redis, 1);
    *redis = (struct redis){.config = config,
                            .loop = loop,
                            .primary = link_new(config, loop, config->host, config->port, NULL, NULL)};
    return redis;
}

void redis_free(struct redis *redis) {
    g_clear_pointer(&redis->subscriber, link_free);
    link_free(redis->primary);
    g_free(redis);
}

unsigned redis_slot(const struct redis *redis, const char *tag, size_t length) {
    (void)redis, (void)tag, (void)length;
    return 0;
}

void redis_list_primaries(const struct redis *redis, GArray *slots) {
    (void)redis;
    g_array_append_vals(slots, &(unsigned){0}, 1);
}

bool redis_send(struct redis *redis, unsigned slot, const GString *command, redis_reply_fn *on_reply,
                void *context) {
    (void)slot;
    return link_send(redis->primary, command, on_reply, context);
}

void redis_flush(struct redis *redis) {
    link_flush(redis->primary);
}

/* The name may lead to the new primary by now. */
void redis_note_demotion(struct redis *redis, unsigned slot) {
    (void)slot;
    link_reconnect(redis->primary, "the server is a replica");
}

static void on_push(void *context, const redisReply *reply) {
    struct redis *redis = context;
    if (reply->type == REDIS_REPLY_ARRAY && reply->elements == 3 &&
        reply->element[2]->type == REDIS_REPLY_STRING)
        redis->on_message(redis->context, reply->element[2]->str);
}

void redis_subscribe(struct redis *redis, void (*on_message)(void *context, const char *text),
                     void *context) {
    redis->on_message = on_message;
    redis->context = context;
    redis->subscriber =
        link_new(redis->config, redis->loop, redis->config->host, redis->config->port, on_push, redis);
}

bool redis_is_subscribed(const struct redis *redis) {
    return redis->subscriber && link_is_up(redis->subscriber);
}

void redis_publish(struct redis *redis, const char *text) {
    g_autoptr(GString) command = command_new(3, "PUBLISH");
    command_add_text(command, redis->config->channel);
    command_add_text(command, text);
    if (!link_send(redis->primary, command, NULL, NULL))
        return; /* Lost, as any message may be. */
}
