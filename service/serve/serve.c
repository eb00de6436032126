#include "serve/serve.h"

#include "base/log.h"
#include "http/common/admission.h"
#include "http/common/response_cache.h"
#include "http/routes/routes.h"
#include "http/server/server.h"
#include "mysql/schema.h"
#include "serve/core.h"
#include "serve/list_settings.h"

#include <openssl/x509_vfy.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static bool read_log_level(const char *name, enum log_level *level, GError **error) {
    static const char *const names[] = {"debug", "info", "warn", "error"};
    for (*level = LOG_DEBUG; *level <= LOG_ERROR; (*level)++)
        if (g_ascii_strcasecmp(name, names[*level]) == 0)
            return true;
    return settings_refuse(error, "PRICED_LOG_LEVEL must be debug, info, warn or error");
}

/* Other daemons reload or reopen their logs on these, so tools such as logrotate send them. */
static const int reload_signals[] = {SIGHUP, SIGUSR1, SIGUSR2, 0};
static const int stop_signals[] = {SIGTERM, SIGINT, 0};

/* Threads inherit the mask, so this comes before any is started. */
static void mask_signals(int how, const int *numbers) {
    sigset_t signals;
    sigemptyset(&signals);
    for (; *numbers; numbers++)
        sigaddset(&signals, *numbers);
    pthread_sigmask(how, &signals, NULL);
}

/* The first stop signal drains. Unblocking lets a second one end the process. */
static void await_stop(struct server *server) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int received; sigwait(&blocked, &received) == 0 && received != SIGTERM && received != SIGINT;)
        if (received != SIGHUP || !server_reload(server))
            LOG(LOG_WARN, "ignoring a signal; settings are read only at start", "signal",
                g_strsignal(received));
    LOG(LOG_INFO, "draining");
    mask_signals(SIG_UNBLOCK, stop_signals);
}

/* Checks the CA file too: the MySQL library reads it on connecting, when a bad one looks like an outage. */
static struct db_server *read_mysql(const struct settings *settings, GError **error) {
    struct db_server *mysql = db_server_new(settings->mysql_url, settings->mysql_ca, error);
    X509_STORE *authorities = X509_STORE_new();
    if (mysql && *settings->mysql_ca && !X509_STORE_load_file(authorities, settings->mysql_ca)) {
        settings_refuse(error, "PRICED_MYSQL_CA: cannot read PEM certificates from %s", settings->mysql_ca);
        g_clear_pointer(&mysql, db_server_free);
    }
    X509_STORE_free(authorities);
    return mysql;
}

/* False if this instance's settings conflict with those of the others on the database. */
static bool settings_agree(struct core *core, GError **error) {
    g_autofree char *conflict = notice_get(&core->coherence.settings_conflict);
    return !conflict || settings_refuse(error, "%s", conflict);
}

static bool run_until_stopped(struct server *server, struct server_context *http, struct api *api,
                              struct db_server *mysql, const struct price_lists *lists, GError **error) {
    const struct settings *settings = http->settings;
    g_autofree char *name = *settings->name
                                ? g_strdup(settings->name)
                                : g_strdup_printf("%s:%u", g_get_host_name(), server_port(server));
    struct settings core_settings = *settings;
    core_settings.threads = server_thread_count(settings);
    core_settings.memory_cache_mb -= response_cache_total_mb(settings);
    struct core *core = core_start(&core_settings, lists, mysql, api->redis, name);
    http->lists = &core->coherence.lists;
    api->coherence = &core->coherence;
    api->reads = &core->reads;
    api->writer = core->writes.writer;
    api->outside = core->outside;
    api->queries = core->writes.queries;
    bool ok = settings_agree(core, error) && server_start(server, error);
    if (ok) {
        await_stop(server);
        ok = settings_agree(core, error);
    }
    server_drain(server);
    core_stop(core);
    return ok;
}

int serve_run(const struct settings *settings, GError **error) {
    mask_signals(SIG_BLOCK, reload_signals);
    enum log_level level;
    if (!read_log_level(settings->log_level, &level, error))
        return EXIT_USAGE;
    g_autoptr(price_lists_ref) lists = price_lists_parse(settings->currency, settings->lists, error);
    const struct tokens *tokens = lists ? tokens_parse(settings->tokens, error) : NULL;
    struct redis_config *redis = tokens ? redis_config_new(settings, error) : NULL;
    struct db_server *mysql = redis ? read_mysql(settings, error) : NULL;
    atomic_bool importing = false;
    struct api api = {.importing = &importing, .redis = redis};
    struct server_context http = {.settings = settings,
                                  .tokens = {.current = tokens},
                                  .routes = routes,
                                  .admit = admit,
                                  .state_new = routes_state_new,
                                  .state_free = routes_state_free,
                                  .state_argument = &api};
    struct server *server = mysql ? server_new(&http, error) : NULL;
    enum bind_result binding = server ? server_bind(server, error) : BIND_NEVER;
    int status = binding == BIND_NEVER ? EXIT_USAGE : EXIT_FAILURE;
    const struct price_lists *stored = binding == BIND_DONE && schema_prepare(mysql, settings->migrate, error)
                                           ? list_settings_apply(mysql, lists, error)
                                           : NULL;
    if (stored) {
        mask_signals(SIG_BLOCK, stop_signals);
        log_start(level);
        status = run_until_stopped(server, &http, &api, mysql, stored, error) ? EXIT_SUCCESS : EXIT_FAILURE;
        log_stop();
    }
    g_clear_pointer(&server, server_free);
    snapshot_set(&http.tokens, NULL);
    g_clear_pointer(&mysql, db_server_free);
    g_clear_pointer(&redis, redis_config_free);
    return status;
}

static bool start_epoch(struct db_server *mysql, GError **error) {
    struct db *db = db_new(mysql, 30, 0);
    bool ok = changelog_start_epoch(db, 0, 0) == DB_OK;
    if (ok)
        g_usleep(LEASE_MS * 1000UL); /* until no instance can still be serving the old one */
    ok = (ok && instances_forget_silent(db, LEASE_MS) == DB_OK) ||
         settings_refuse(error, "MySQL: %s", db_error(db));
    db_free(db);
    return ok;
}

static int administer(const struct settings *settings, bool new_epoch, GError **error) {
    struct db_server *mysql = read_mysql(settings, error);
    if (!mysql)
        return EXIT_USAGE;
    bool ok = schema_prepare(mysql, !new_epoch, error) && (!new_epoch || start_epoch(mysql, error));
    db_server_free(mysql);
    if (ok)
        puts(new_epoch ? "A new epoch has begun: every cached price is void." : "The schema is up to date.");
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int serve_migrate(const struct settings *settings, GError **error) {
    return administer(settings, false, error);
}

int serve_start_epoch(const struct settings *settings, GError **error) {
    return administer(settings, true, error);
}
