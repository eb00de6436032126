/* One asynchronous connection that logs in, watches for silence, and reconnects by itself. It belongs to one
 * loop, on which every callback runs. */
#pragma once

#include "base/loop.h"
#include "redis/config.h"

#include <stdbool.h>

struct redisReply;

/* `reply` is NULL when the connection was lost; the command may still have run. */
typedef void redis_reply_fn(void *context, const struct redisReply *reply);

struct link;

/* `login` is one of `config`'s. */
struct link *link_new(const struct redis_config *config, struct loop *loop,
                      const struct redis_address *address, const struct redis_login *login);

/* A link that subscribes to the channel, passes on what it hears, and takes no commands. */
struct link *link_new_subscriber(const struct redis_config *config, struct loop *loop,
                                 const struct redis_address *address, redis_reply_fn *on_message,
                                 void *context);

/* Fails what is under way. Not from one of the link's own callbacks. */
void link_free(struct link *link);

const struct redis_address *link_address(const struct link *link);
bool link_is_up(const struct link *link);

/* Not up yet, but no attempt has failed either. */
bool link_is_starting(const struct link *link);

/* `command` is in Redis's protocol. False, with no callback, while the link is down. `on_reply` may be NULL.
 */
G_GNUC_WARN_UNUSED_RESULT bool link_send(struct link *link, const GString *command, redis_reply_fn *on_reply,
                                         void *context);

/* Writes now instead of in the next turn. Not from one of the link's own callbacks. */
void link_flush(struct link *link);

void link_reconnect(struct link *link, const char *cause);
