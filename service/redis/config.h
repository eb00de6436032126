/* Where Redis is. Constant after start, and shared by every loop's client. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct settings;

struct redis_config {
    char *host, *user, *password; /* the last two may be NULL */
    int port;
    unsigned database;
    char *prefix, *channel, *witness_key;
    int64_t timeout_ms;
};

struct redis_config *redis_config_new(const struct settings *settings, GError **error);
void redis_config_free(struct redis_config *config);
