#include "serve/serve.h"

#include "base/log.h"
#include "http/server.h"
#include "mysql/schema.h"
#include "serve/core.h"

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

static sigset_t stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

/* The first signal drains. Unblocking lets a second one end the process. */
static void await_stop(void) {
    sigset_t signals = stop_signals();
    int received;
    sigwait(&signals, &received);
    LOG(LOG_INFO, "draining");
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static bool run_until_stopped(struct server *server, struct api *api, struct db_server *mysql,
                              GError **error) {
    const struct settings *settings = api->settings;
    g_autofree char *name = *settings->name
                                ? g_strdup(settings->name)
                                : g_strdup_printf("%s:%u", g_get_host_name(), server_port(server));
    struct core *core = core_start(settings, mysql, api->redis, name);
    api->coherence = &core->coherence;
    api->reads = &core->reads;
    api->writer = core->writes.writer;
    api->queries = core->writes.queries;
    bool started = server_start(server, api, error);
    if (started)
        await_stop();
    server_drain(server);
    core_stop(core);
    return started;
}

bool serve_run(const struct settings *settings, GError **error) {
    enum log_level level;
    if (!read_log_level(settings->log_level, &level, error))
        return false;
    g_autofree struct price_lists *lists = price_lists_parse(settings->currency, settings->lists, error);
    g_autofree struct tokens *tokens = lists ? tokens_parse(settings->tokens, error) : NULL;
    struct redis_config *redis = tokens ? redis_config_new(settings, error) : NULL;
    struct db_server *mysql = redis ? db_server_new(settings->mysql_url, settings->mysql_ca, error) : NULL;
    struct server *server = mysql ? server_bind(settings, tokens, error) : NULL;
    struct api api = {.settings = settings, .lists = lists, .tokens = tokens, .redis = redis};
    bool ok = server && schema_prepare(mysql, settings->migrate, error);
    if (ok) {
        sigset_t signals = stop_signals();
        pthread_sigmask(SIG_BLOCK, &signals, NULL); /* before any thread, since they inherit it */
        log_start(level);
        ok = run_until_stopped(server, &api, mysql, error);
        log_stop();
    }
    g_clear_pointer(&server, server_free);
    g_clear_pointer(&mysql, db_server_free);
    g_clear_pointer(&redis, redis_config_free);
    return ok;
}

static bool start_epoch(struct db_server *mysql, GError **error) {
    struct db *db = db_new(mysql, 30, 0);
    bool ok = changelog_start_epoch(db, 0, 0) == DB_OK || settings_refuse(error, "MySQL: %s", db_error(db));
    db_free(db);
    if (ok)
        g_usleep(LEASE_MS * 1000UL); /* until no instance can still be serving the old one */
    return ok;
}

static bool administer(const struct settings *settings, bool new_epoch, GError **error) {
    struct db_server *mysql = db_server_new(settings->mysql_url, settings->mysql_ca, error);
    bool ok = mysql && schema_prepare(mysql, !new_epoch, error) && (!new_epoch || start_epoch(mysql, error));
    g_clear_pointer(&mysql, db_server_free);
    if (ok)
        puts(new_epoch ? "A new epoch has begun: every cached price is void." : "The schema is up to date.");
    return ok;
}

bool serve_migrate(const struct settings *settings, GError **error) {
    return administer(settings, false, error);
}

bool serve_start_epoch(const struct settings *settings, GError **error) {
    return administer(settings, true, error);
}
