/* One loop's view of the Redis deployment: it knows which server a command goes to. */
#pragma once

#include "redis/connection.h"

struct redis;

struct redis *redis_new(const struct redis_config *config, struct loop *loop);
void redis_free(struct redis *redis);

/* Keys may share a command only if they have the same slot. `tag` is the part of a key that decides it. */
unsigned redis_slot(const struct redis *redis, const char *tag, size_t length);

/* Appends to `tags`, which frees them, one tag whose slot is on each primary. */
void redis_list_primaries(const struct redis *redis, GPtrArray *tags);

/* As connection_send(), to the primary of `slot`. A cluster's redirections are followed, so commands may
 * overtake one another. `command` must live until the callback. */
G_GNUC_WARN_UNUSED_RESULT bool redis_send(struct redis *redis, unsigned slot, const GString *command,
                                          redis_reply_fn *on_reply, void *context);
void redis_flush(struct redis *redis);

/* A primary answered that it is a replica now. */
void redis_note_demotion(struct redis *redis);

/* Messages can be lost, so whoever waits for one also polls. */
void redis_subscribe(struct redis *redis, void (*on_message)(void *context, const char *text), void *context);
bool redis_is_subscribed(const struct redis *redis);
void redis_publish(struct redis *redis, const char *text);
