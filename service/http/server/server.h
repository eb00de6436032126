/* The listening socket, and the workers among which it deals out connections. */
#pragma once

#include "http/api.h"

/* NULL if the settings are wrong. */
struct server *server_new(const struct settings *settings, const struct tokens *tokens, GError **error);

enum binding {
    BIND_DONE,
    BIND_NOT_NOW, /* the port is taken, or the machine does not have the address yet */
    BIND_NEVER,   /* the setting is wrong */
};

/* Binds without listening, so that a taken port is reported before anything else starts. */
G_GNUC_WARN_UNUSED_RESULT enum binding server_bind(struct server *server, const char *address,
                                                   GError **error);

/* The part of the memory budget that goes to the workers' ready-made responses. */
int64_t server_memory_mb(const struct settings *settings);

G_GNUC_WARN_UNUSED_RESULT bool server_start(struct server *server, struct api *api, GError **error);

/* Fails /readyz, stops listening, and waits for the requests under way. */
void server_drain(struct server *server);

/* Only once no other thread can be handing the workers anything. */
void server_free(struct server *server);

unsigned server_port(const struct server *server);
