/* The listening socket, and the workers among which it deals out connections. */
#pragma once

#include "http/api.h"

/* Binds without listening, so that a taken port is reported before anything else starts. */
struct server *server_bind(const struct settings *settings, const struct tokens *tokens, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool server_start(struct server *server, struct api *api, GError **error);

/* Fails /readyz, stops listening, and waits for the requests under way. */
void server_drain(struct server *server);

/* Only once no other thread can be handing the workers anything. */
void server_free(struct server *server);

unsigned server_port(const struct server *server);
