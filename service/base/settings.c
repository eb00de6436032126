#include "base/settings.h"

#include <stddef.h>
#include <string.h>

#define TEXT(field, fallback) SETTING_TEXT, offsetof(struct settings, field), fallback, 0, 0
#define SECRET(field, fallback) SETTING_SECRET, offsetof(struct settings, field), fallback, 0, 0
#define NUMBER(field, fallback, min, max) \
    SETTING_NUMBER, offsetof(struct settings, field), #fallback, min, max
#define SWITCH(field, fallback) SETTING_SWITCH, offsetof(struct settings, field), fallback, 0, 0

const struct setting settings_table[] = {
    {"listen", TEXT(listen, "127.0.0.1:8080"), "Address to serve HTTP on, as host:port"},
    {"mysql-url", SECRET(mysql_url, ""),
     "The MySQL primary, as mysql://user:password@host:port/database; mysqls:// for TLS"},
    {"redis-url", SECRET(redis_url, "redis://127.0.0.1:6379"),
     "Redis, as redis://[user:password@]host:port[/db]; also redis+sentinel://, redis+cluster://, and "
     "rediss for TLS"},
    {"tokens", SECRET(tokens, ""),
     "Bearer tokens, as name:write:secret,name:read@de+at:secret; without any, priced starts only on "
     "loopback"},
    {"private-reads", SWITCH(private_reads, "false"), "Require a token to read current prices and metrics"},
    {"cors-origins", TEXT(cors_origins, ""),
     "Origins whose web pages may read, as https://shop.example.com,... or *"},
    {"currency", TEXT(currency, ""), "Currency of a new price in the list `default` that names none"},
    {"lists", TEXT(lists, ""), "Price lists to add at start, and their currencies, as de:EUR,us:USD"},
    {"threads", NUMBER(threads, 0, 0, 256), "HTTP workers; 0 is one for each CPU that the process may use"},
    {"memory-cache-mb", NUMBER(memory_cache_mb, 256, 0, 1048576),
     "Budget of the memory tier and of the ready-made responses; 0 turns both off"},
    {"preload", SWITCH(preload, "true"),
     "Keep every price in memory, as far as the budget goes; otherwise only those that are read"},
    {"ttl-seconds", NUMBER(ttl_seconds, 3600, 1, 2592000), "Least lifetime of a price in Redis"},
    {"ttl-jitter-seconds", NUMBER(ttl_jitter_seconds, 600, 0, 2592000), "Most that is added to it at random"},
    {"null-ttl-seconds", NUMBER(null_ttl_seconds, 60, 1, 86400),
     "Least lifetime of the marker for a product that has no price"},
    {"redis-prefix", TEXT(redis_prefix, "priced:"), "Start of every Redis key; use one for each database"},
    {"redis-timeout-ms", NUMBER(redis_timeout_ms, 1000, 50, 10000),
     "Silence after which Redis counts as down"},
    {"mysql-readers", NUMBER(mysql_readers, 4, 1, 64), "MySQL connections that load prices"},
    {"console", SWITCH(console, "true"), "Serve the web console at /console/"},
    {"migrate", SWITCH(migrate, "true"), "Bring the schema up to date at start"},
    {"binlog", SWITCH(binlog, "true"),
     "Follow the binlog for outside edits; otherwise only the sweep finds them"},
    {"sweep-rows-per-second", NUMBER(sweep_rows_per_second, 5000, 100, 10000000),
     "Pace of the background sweep"},
    {"history-days", NUMBER(history_days, 0, 0, 36500), "Days of history to keep; 0 keeps it for ever"},
    {"max-connections", NUMBER(max_connections, 16384, 16, 1000000),
     "Client connections; beyond them, the one idle for longest is closed"},
    {"idle-timeout-seconds", NUMBER(idle_timeout_seconds, 75, 1, 3600),
     "Time that a client has to send its next whole request, or to read a response"},
    {"drain-delay-ms", NUMBER(drain_delay_ms, 0, 0, 60000),
     "Time between failing /readyz and closing the port, on SIGTERM"},
    {"tls-cert", TEXT(tls_cert, ""), "PEM file with the certificate chain; turns HTTPS on"},
    {"tls-key", TEXT(tls_key, ""), "PEM file with its private key"},
    {"mysql-ca", TEXT(mysql_ca, ""), "PEM file of authorities for mysqls://, in place of the system's"},
    {"redis-ca", TEXT(redis_ca, ""), "PEM file of authorities for rediss://, in place of the system's"},
    {"name", TEXT(name, ""), "What `priced status` calls this instance; empty is the host name and port"},
    {"log-level", TEXT(log_level, "info"), "debug, info, warn or error"},
    {0},
};

enum { SETTING_COUNT = G_N_ELEMENTS(settings_table) - 1 };

bool settings_refuse(GError **error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_propagate_error(error, g_error_new_valist(SETTINGS_ERROR, 0, format, values));
    va_end(values);
    return false;
}

char *settings_variable(const char *name) {
    g_autofree char *joined = g_strconcat("PRICED_", name, NULL);
    return g_strdelimit(g_ascii_strup(joined, -1), "-", '_');
}

/* An empty variable counts as unset, which is how Compose and systemd pass on one that is. */
static const char *from_environment(const char *name) {
    g_autofree char *variable = settings_variable(name);
    const char *value = g_getenv(variable);
    return value && *value ? value : NULL;
}

static char *choose_text(struct settings *settings, const struct setting *setting, const char *flag,
                         const char *file, GError **error) {
    g_autofree char *file_name = g_strconcat(setting->name, "-file", NULL);
    if (!flag && !file) {
        flag = from_environment(setting->name);
        file = setting->type == SETTING_SECRET ? from_environment(file_name) : NULL;
    }
    if (!file)
        return g_strdup(flag ? flag : setting->fallback);
    if (setting->offset == offsetof(struct settings, tokens))
        settings->tokens_file = g_strdup(file);
    char *text = NULL;
    if (flag)
        settings_refuse(error, "it is given both directly and in a file; give one");
    else if (g_file_get_contents(file, &text, NULL, error))
        g_strstrip(text);
    return text;
}

static bool store_switch(bool *field, const char *text, GError **error) {
    g_autofree char *word = g_ascii_strdown(text, -1);
    *field = g_strv_contains((const char *const[]){"true", "yes", "on", "1", NULL}, word);
    return *field || g_strv_contains((const char *const[]){"false", "no", "off", "0", NULL}, word) ||
           settings_refuse(error, "give true or false");
}

static bool store(struct settings *settings, const struct setting *setting, const char *text,
                  GError **error) {
    void *field = (char *)settings + setting->offset;
    if (setting->type == SETTING_NUMBER)
        return g_ascii_string_to_signed(text, 10, setting->min, setting->max, field, error);
    if (setting->type == SETTING_SWITCH)
        return store_switch(field, text, error);
    *(char **)field = g_strdup(text);
    return true;
}

static void add_option(GOptionContext *options, GStringChunk *texts, const struct setting *setting,
                       char **flag, char **file) {
    static const char *const placeholders[] = {"TEXT", "TEXT", "N", "true|false"};
    g_autofree char *variable = settings_variable(setting->name);
    g_autofree char *help = g_strdup_printf("%s [%s%s%s]", setting->help, variable,
                                            *setting->fallback ? "=" : "", setting->fallback);
    GOptionEntry entries[3] = {{setting->name, 0, 0, G_OPTION_ARG_FILENAME, flag,
                                g_string_chunk_insert(texts, help), placeholders[setting->type]}};
    if (setting->type == SETTING_SECRET) {
        g_autofree char *name = g_strconcat(setting->name, "-file", NULL);
        g_autofree char *file_help = g_strdup_printf("The same, read from a file [%s_FILE]", variable);
        entries[1] =
            (GOptionEntry){g_string_chunk_insert(texts, name),      0,     0, G_OPTION_ARG_FILENAME, file,
                           g_string_chunk_insert(texts, file_help), "FILE"};
    }
    g_option_context_add_main_entries(options, entries, NULL);
}

bool settings_read(struct settings *settings, const char *summary, int argc, char **argv, GError **error) {
    *settings = (struct settings){0};
    char *flags[SETTING_COUNT] = {0};
    char *files[SETTING_COUNT] = {0};
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autoptr(GOptionContext) options = g_option_context_new(argv[0]);
    g_option_context_set_summary(options, summary);
    /* GLib's own complaint would repeat the value of a misspelt flag, which may be a secret. */
    g_option_context_set_ignore_unknown_options(options, TRUE);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        add_option(options, texts, &settings_table[i], &flags[i], &files[i]);

    bool ok = g_option_context_parse(options, &argc, &argv, error);
    if (ok && argc > 1)
        ok =
            settings_refuse(error, "unknown argument %.*s; see --help", (int)strcspn(argv[1], "=:"), argv[1]);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (ok) {
            const struct setting *setting = &settings_table[i];
            g_autofree char *text = choose_text(settings, setting, flags[i], files[i], error);
            g_autofree char *variable = settings_variable(setting->name);
            ok = text && store(settings, setting, text, error);
            if (!ok)
                g_prefix_error(error, "--%s (%s): ", setting->name, variable);
        }
        g_free(flags[i]);
        g_free(files[i]);
    }
    return ok;
}

void settings_clear(struct settings *settings) {
    for (const struct setting *setting = settings_table; setting->name; setting++)
        if (setting->type == SETTING_TEXT || setting->type == SETTING_SECRET)
            g_free(G_STRUCT_MEMBER(char *, settings, setting->offset));
    g_free(settings->tokens_file);
    *settings = (struct settings){0};
}
