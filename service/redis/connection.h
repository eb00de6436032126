/* One asynchronous connection that logs in, watches for silence, and reconnects by itself. It belongs to one
 * loop, on which every callback runs. */
#pragma once

#include "base/loop.h"
#include "redis/config.h"

#include <stdbool.h>

struct redisReply;

/* `reply` is NULL when the connection was lost; the command may still have run. */
typedef void redis_reply_fn(void *context, const struct redisReply *reply);

struct connection;

/* `login` is one of `config`'s. */
struct connection *connection_new(const struct redis_config *config, struct loop *loop,
                                  const struct redis_address *address, const struct redis_login *login);

/* A connection that subscribes to the channel, passes on what it hears, and takes no commands. */
struct connection *connection_new_subscriber(const struct redis_config *config, struct loop *loop,
                                             const struct redis_address *address, redis_reply_fn *on_message,
                                             void *context);

/* Fails what is under way. Not from one of the connection's own callbacks. */
void connection_free(struct connection *connection);

const struct redis_address *connection_address(const struct connection *connection);
bool connection_is_up(const struct connection *connection);

/* Not up yet, but no attempt has failed either. */
bool connection_is_starting(const struct connection *connection);

/* `command` is in Redis's protocol. False, with no callback, while the connection is down. `on_reply` may be
 * NULL.
 */
G_GNUC_WARN_UNUSED_RESULT bool connection_send(struct connection *connection, const GString *command,
                                               redis_reply_fn *on_reply, void *context);

/* Writes now instead of in the next turn. Not from one of the connection's own callbacks. */
void connection_flush(struct connection *connection);

void connection_reconnect(struct connection *connection, const char *cause);
