#include "redis/config.h"

#include "base/settings.h"
#include "base/text.h"
#include "redis/tls_tunnel.h"

#include <openssl/ssl.h>
#include <string.h>

enum { DEFAULT_PORT = 6379, DEFAULT_SENTINEL_PORT = 26379 };

/* GUri cannot take the whole URL, since it knows no lists of hosts. */
#define URL_PATTERN \
    "^redis(s?)(|\\+sentinel|\\+cluster)://(?:([^:@/?#]*):([^@/?#]*)@)?([^@/?#]+)/?([^?#]*)[?]?([^#]*)$"
enum part { TLS = 1, TOPOLOGY, USER, PASSWORD, HOSTS, PATH, QUERY };

static const char *const url_forms[] = {
    [REDIS_SINGLE] = "redis://[user:password@]host:port[/db] (or start with redis+sentinel:// or "
                     "redis+cluster://)",
    [REDIS_SENTINEL] = "redis+sentinel://[user:password@]host:port,host:port/name[/db]"
                       "[?sentinel_user=user&sentinel_password=password]",
    [REDIS_CLUSTER] = "redis+cluster://[user:password@]host:port,host:port",
};

bool redis_address_set(struct redis_address *address, const char *host, int64_t port) {
    address->port = (int)port;
    return *host && port > 0 && port <= G_MAXUINT16 &&
           g_strlcpy(address->host, host, sizeof address->host) < sizeof address->host;
}

bool redis_address_equal(const struct redis_address *left, const struct redis_address *right) {
    return left->port == right->port && strcmp(left->host, right->host) == 0;
}

static bool read_seeds(struct redis_config *config, const char *list) {
    g_auto(GStrv) members = g_strsplit(list, ",", -1);
    config->seed_count = g_strv_length(members);
    config->seeds = g_new(struct redis_address, config->seed_count);
    for (size_t i = 0; i < config->seed_count; i++) {
        g_autofree char *url = g_strconcat("//", members[i], NULL);
        g_autofree char *host = NULL;
        int port;
        if (strchr(url, ' ') || !g_uri_split(url, 0, NULL, NULL, &host, &port, NULL, NULL, NULL, NULL))
            return false;
        if (port < 0)
            port = config->topology == REDIS_SENTINEL ? DEFAULT_SENTINEL_PORT : DEFAULT_PORT;
        if (!redis_address_set(&config->seeds[i], host, port))
            return false;
    }
    return config->seed_count == 1 || config->topology != REDIS_SINGLE;
}

static bool read_login(struct redis_login *login, const char *user, const char *password) {
    if (*user)
        login->user = g_uri_unescape_string(user, NULL);
    if (*user || *password)
        login->password = g_uri_unescape_string(password, NULL);
    return (!*user || login->user) && (!*password || login->password);
}

static bool read_path(struct redis_config *config, const char *path) {
    if (config->topology == REDIS_SENTINEL) {
        const char *end = strchrnul(path, '/');
        config->primary_name = g_uri_unescape_segment(path, end, NULL);
        if (!config->primary_name || end == path)
            return false;
        path = end + (*end == '/');
    }
    guint64 database = 0;
    guint64 most = config->topology == REDIS_CLUSTER ? 0 : G_MAXUINT16;
    bool valid = !*path || g_ascii_string_to_unsigned(path, 10, 0, most, &database, NULL);
    config->login.database = (unsigned)database;
    return valid;
}

static bool read_query(struct redis_config *config, const char *query) {
    if (!*query)
        return true;
    g_autoptr(GHashTable) values = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    if (!values || config->topology != REDIS_SENTINEL)
        return false;
    struct redis_login *login = &config->sentinel_login;
    login->user = g_strdup(g_hash_table_lookup(values, "sentinel_user"));
    login->password = g_strdup(g_hash_table_lookup(values, "sentinel_password"));
    return login->password && g_hash_table_size(values) == (login->user ? 2 : 1);
}

/* No complaint repeats the URL, which holds passwords. */
static bool read_url(struct redis_config *config, const struct settings *settings, GError **error) {
    g_auto(GStrv) parts = g_regex_split_simple(URL_PATTERN, settings->redis_url, G_REGEX_RAW, 0);
    const char *part[QUERY + 1];
    size_t count = g_strv_length(parts);
    for (size_t i = 0; i <= QUERY; i++)
        part[i] = i < count ? parts[i] : "";
    if (*part[TOPOLOGY])
        config->topology = strcmp(part[TOPOLOGY], "+cluster") == 0 ? REDIS_CLUSTER : REDIS_SENTINEL;
    if (!*part[HOSTS] || !read_seeds(config, part[HOSTS]) ||
        !read_login(&config->login, part[USER], part[PASSWORD]) || !read_path(config, part[PATH]) ||
        !read_query(config, part[QUERY]))
        return settings_refuse(
            error,
            "PRICED_REDIS_URL must look like %s, with rediss for TLS, and any @ / ? # & %% "
            "in a password percent-encoded",
            url_forms[config->topology]);
    if (!*part[TLS])
        return !*settings->redis_ca ||
               settings_refuse(error,
                               "PRICED_REDIS_CA is set, but PRICED_REDIS_URL does not start with rediss");
    config->tls = tls_tunnel_context_new(settings->redis_ca);
    return config->tls || settings_refuse(error, "PRICED_REDIS_CA: cannot read PEM certificates from %s",
                                          settings->redis_ca);
}

struct redis_config *redis_config_new(const struct settings *settings, GError **error) {
    if (strpbrk(settings->redis_prefix, "{}")) {
        settings_refuse(error,
                        "PRICED_REDIS_PREFIX must not contain braces, which choose a key's cluster slot");
        return NULL;
    }
    struct redis_config *config = g_new(struct redis_config, 1);
    *config = (struct redis_config){.prefix = g_strdup(settings->redis_prefix),
                                    .channel = g_strconcat(settings->redis_prefix, "events", NULL),
                                    .witness_key = g_strconcat(settings->redis_prefix, "witness", NULL),
                                    .timeout_ms = settings->redis_timeout_ms};
    if (!read_url(config, settings, error))
        g_clear_pointer(&config, redis_config_free);
    return config;
}

uint64_t redis_config_fingerprint(const struct redis_config *config) {
    g_autofree char *names = g_strdup_printf("%s %u %s", config->prefix, config->login.database,
                                             config->primary_name ? config->primary_name : "");
    uint64_t fingerprint = text_fingerprint(names);
    for (const struct redis_address *seed = config->seeds; seed < config->seeds + config->seed_count;
         seed++) {
        bool local = g_str_has_prefix(seed->host, "127.") || g_str_equal(seed->host, "::1") ||
                     g_ascii_strcasecmp(seed->host, "localhost") == 0;
        g_autofree char *address =
            g_strdup_printf("%s %d", local ? g_get_host_name() : seed->host, seed->port);
        fingerprint ^= text_fingerprint(address); /* in any order */
    }
    return fingerprint;
}

void redis_config_free(struct redis_config *config) {
    SSL_CTX_free(config->tls);
    g_free(config->seeds);
    g_free(config->primary_name);
    g_free(config->login.user);
    g_free(config->login.password);
    g_free(config->sentinel_login.user);
    g_free(config->sentinel_login.password);
    g_free(config->prefix);
    g_free(config->channel);
    g_free(config->witness_key);
    g_free(config);
}
