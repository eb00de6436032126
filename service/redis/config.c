#include "redis/config.h"

#include "base/settings.h"

#include <string.h>

enum { DEFAULT_PORT = 6379 };

struct redis_config *redis_config_new(const struct settings *settings, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(settings->redis_url, G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *path = uri ? g_uri_get_path(uri) : "";
    guint64 database = 0;
    if (!uri || strcmp(g_uri_get_scheme(uri), "redis") != 0 || !g_uri_get_host(uri) || g_uri_get_query(uri) ||
        g_uri_get_fragment(uri) ||
        (strlen(path) > 1 && !g_ascii_string_to_unsigned(path + 1, 10, 0, G_MAXUINT16, &database, NULL))) {
        settings_refuse(error,
                        "PRICED_REDIS_URL must look like redis://[user:password@]host:port[/db], with any "
                        "@ / ? # %% in the password percent-encoded");
        return NULL;
    }
    if (strpbrk(settings->redis_prefix, "{}")) {
        settings_refuse(error,
                        "PRICED_REDIS_PREFIX must not contain braces, which choose a key's cluster slot");
        return NULL;
    }
    const char *user = g_uri_get_user(uri);
    struct redis_config *config = g_new(struct redis_config, 1);
    *config = (struct redis_config){.host = g_strdup(g_uri_get_host(uri)),
                                    .user = user && *user ? g_strdup(user) : NULL,
                                    .password = g_strdup(g_uri_get_password(uri)),
                                    .port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : DEFAULT_PORT,
                                    .database = (unsigned)database,
                                    .prefix = g_strdup(settings->redis_prefix),
                                    .channel = g_strconcat(settings->redis_prefix, "events", NULL),
                                    .witness_key = g_strconcat(settings->redis_prefix, "witness", NULL),
                                    .timeout_ms = settings->redis_timeout_ms};
    return config;
}

void redis_config_free(struct redis_config *config) {
    g_free(config->host);
    g_free(config->user);
    g_free(config->password);
    g_free(config->prefix);
    g_free(config->channel);
    g_free(config->witness_key);
    g_free(config);
}
