/* Where Redis is. Constant after start, and shared by every loop's client. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct settings;
struct ssl_ctx_st;

enum redis_topology { REDIS_SINGLE, REDIS_SENTINEL, REDIS_CLUSTER };

struct redis_address {
    char host[256];
    int port;
};

struct redis_login {
    char *user, *password; /* either may be NULL */
    unsigned database;
};

struct redis_config {
    enum redis_topology topology;
    struct redis_address *seeds; /* the server, the Sentinels, or some nodes of the cluster */
    size_t seed_count;
    char *primary_name; /* as the Sentinels know it */
    struct redis_login login, sentinel_login;
    struct ssl_ctx_st *tls; /* NULL for plain text */
    char *prefix, *channel, *witness_key;
    int64_t timeout_ms;
};

struct redis_config *redis_config_new(const struct settings *settings, GError **error);
void redis_config_free(struct redis_config *config);

/* A fingerprint of where the keys are, by the settings. A loopback address counts with this machine's name.
 */
uint64_t redis_config_fingerprint(const struct redis_config *config);

/* False if these cannot be an address. */
bool redis_address_set(struct redis_address *address, const char *host, int64_t port);
bool redis_address_equal(const struct redis_address *left, const struct redis_address *right);
