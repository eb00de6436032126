/* The listening socket, and the workers that it hands connections to in turn. */
#pragma once

#include "http/server/context.h"

/* NULL if the settings are wrong. `context` must outlive the server. */
struct server *server_new(struct server_context *context, GError **error);

enum bind_result {
    BIND_DONE,
    BIND_NOT_NOW, /* the port is taken, or the machine does not have the address yet */
    BIND_NEVER,   /* the setting is wrong */
};

/* Binds without listening, so that a taken port is reported before anything else starts. */
G_GNUC_WARN_UNUSED_RESULT enum bind_result server_bind(struct server *server, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool server_start(struct server *server, GError **error);

/* Reads the files of tokens and of the certificate again, and logs how that went. False if there are none. */
bool server_reload(struct server *server);

/* Fails /readyz, stops listening, and waits for the requests under way. */
void server_drain(struct server *server);

/* Only once no other thread can be handing the workers anything. */
void server_free(struct server *server);

unsigned server_port(const struct server *server);
unsigned server_thread_count(const struct settings *settings);
