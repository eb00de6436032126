/* Reads PRICED_MYSQL_URL and PRICED_MYSQL_CA into a `struct db_server`. */
#include "base/settings.h"
#include "mysql/client/connection.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_PORT = 3306 };

static bool read_options(const char *query, struct db_server *server) {
    g_auto(GStrv) options = g_strsplit(query ? query : "", "&", -1);
    for (char **option = options; *option; option++) {
        if (strcmp(*option, "verify=ca") == 0)
            server->any_host_name = true;
        else if (strcmp(*option, "replication=expected") == 0)
            server->shared = server->may_replicate = true;
        else
            return false;
    }
    return true;
}

struct db_server *db_server_new(const char *url, const char *ca_file, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    bool tls = strcmp(scheme, "mysqls") == 0;
    if ((!tls && strcmp(scheme, "mysql") != 0) || !g_uri_get_host(uri) || strlen(g_uri_get_path(uri)) < 2 ||
        g_uri_get_fragment(uri)) {
        settings_refuse(error, "PRICED_MYSQL_URL must look like mysql://user:password@host:port/database "
                               "(mysqls:// for TLS), with any @ / ? # %% in the password percent-encoded");
        return NULL;
    }
    struct db_server options = {0};
    if (!read_options(g_uri_get_query(uri), &options)) {
        settings_refuse(error,
                        "PRICED_MYSQL_URL takes only verify=ca and replication=expected after a ?, and "
                        "any @ / ? # %% in the password must be percent-encoded");
        return NULL;
    }
    if (options.any_host_name && !*ca_file) { /* A public authority signs for anybody. */
        settings_refuse(error, "verify=ca in PRICED_MYSQL_URL needs mysqls:// and PRICED_MYSQL_CA");
        return NULL;
    }
    if (*ca_file && !tls) {
        settings_refuse(error, "PRICED_MYSQL_CA is set, but PRICED_MYSQL_URL does not start with mysqls://");
        return NULL;
    }
    if (*ca_file && access(ca_file, R_OK) != 0) {
        settings_refuse(error, "PRICED_MYSQL_CA: cannot read %s: %s", ca_file, g_strerror(errno));
        return NULL;
    }
    mysql_library_init(0, NULL, NULL);
    struct db_server *server = g_memdup2(&options, sizeof options);
    server->host = g_strdup(g_uri_get_host(uri));
    server->user = g_strdup(g_uri_get_user(uri));
    server->password = g_strdup(g_uri_get_password(uri));
    server->database = g_strdup(g_uri_get_path(uri) + 1);
    server->ca_file = g_strdup(*ca_file ? ca_file : "/etc/ssl/certs/ca-certificates.crt");
    server->port = g_uri_get_port(uri) > 0 ? (unsigned)g_uri_get_port(uri) : DEFAULT_PORT;
    server->tls = tls;
    return server;
}

void db_server_free(struct db_server *server) {
    g_free(server->host);
    g_free(server->user);
    g_free(server->password);
    g_free(server->database);
    g_free(server->ca_file);
    g_free(server);
    mysql_library_end();
}
