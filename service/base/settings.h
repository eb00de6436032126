/* Settings of `serve`, `migrate` and `epoch`. A flag wins over its variable, and that over the default. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Texts are never NULL; one that was not given is empty. */
struct settings {
    char *listen, *tls_cert, *tls_key;
    char *mysql_url, *mysql_ca, *redis_url, *redis_ca, *redis_prefix;
    char *currency, *lists, *tokens, *cors_origins, *name, *log_level;
    char *tokens_file; /* where `tokens` came from, or NULL */
    int64_t threads, memory_cache_mb, mysql_readers, redis_timeout_ms;
    int64_t ttl_seconds, ttl_jitter_seconds, null_ttl_seconds;
    int64_t max_connections, idle_timeout_seconds, drain_delay_ms;
    int64_t history_days, sweep_rows_per_second;
    bool private_reads, preload, migrate, binlog, console;
};

enum setting_type { SETTING_TEXT, SETTING_SECRET, SETTING_NUMBER, SETTING_SWITCH };

struct setting {
    const char *name; /* the flag without its dashes */
    enum setting_type type;
    size_t offset;
    const char *fallback;
    int64_t min, max;
    const char *help;
};

/* Ends with a row that has no name. */
extern const struct setting settings_table[];

#define SETTINGS_ERROR g_quark_from_static_string("priced-settings")

/* `argv[0]` is the subcommand. Prints the help and exits on --help. Errors never quote a secret.
 * Call settings_clear() whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool settings_read(struct settings *settings, const char *summary, int argc,
                                             char **argv, GError **error);
void settings_clear(struct settings *settings);

/* "mysql-url" gives "PRICED_MYSQL_URL". Free with g_free(). */
char *settings_variable(const char *name);

/* Sets `error` and returns false. */
G_GNUC_PRINTF(2, 3) bool settings_refuse(GError **error, const char *format, ...);
