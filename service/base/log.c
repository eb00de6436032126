#include "base/log.h"

#include "base/clock.h"
#include "base/loop.h"
#include "base/metrics.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum { LINES_PER_SITE_AND_SECOND = 10, BACKLOG_BYTES = 1 << 20, FLUSH_WAIT_S = 1 };

/* One per process, like the stderr that it feeds. */
static struct {
    pthread_mutex_t mutex; /* guards `backlog` and `stopping` */
    pthread_cond_t changed;
    GString *backlog; /* NULL: write directly */
    bool stopping;
    pthread_t thread;
    enum log_level least;
} logger = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .least = LOG_INFO};

static void *write_backlog(void *unused) {
    (void)unused;
    pthread_mutex_lock(&logger.mutex);
    while (logger.backlog->len > 0 || !logger.stopping) {
        if (logger.backlog->len == 0) {
            pthread_cond_wait(&logger.changed, &logger.mutex);
            continue;
        }
        g_autoptr(GString) lines = logger.backlog;
        logger.backlog = g_string_new(NULL);
        pthread_mutex_unlock(&logger.mutex);
        (void)fputs(lines->str, stderr);
        pthread_mutex_lock(&logger.mutex);
    }
    g_string_free(g_steal_pointer(&logger.backlog), TRUE);
    pthread_mutex_unlock(&logger.mutex);
    return NULL;
}

void log_start(enum log_level least) {
    logger.least = least;
    logger.backlog = g_string_new(NULL);
    logger.thread = thread_start("log", write_backlog, NULL);
}

void log_stop(void) {
    pthread_mutex_lock(&logger.mutex);
    logger.stopping = true;
    pthread_cond_signal(&logger.changed);
    pthread_mutex_unlock(&logger.mutex);
    struct timespec deadline = {.tv_sec = time(NULL) + 1 + FLUSH_WAIT_S};
    pthread_timedjoin_np(logger.thread, NULL, &deadline);
}

bool log_admits(struct log_site *site, enum log_level level) {
    if (level < logger.least)
        return false;
    int64_t second = clock_ms() / 1000;
    if (atomic_exchange(&site->second, second) != second)
        site->lines = 0;
    if (site->lines++ < LINES_PER_SITE_AND_SECOND)
        return true;
    site->suppressed++;
    metric_add(METRIC_LOG_DROPPED, 1);
    return false;
}

static void append_field(GString *line, const char *name, const char *value) {
    g_autofree char *valid = g_utf8_make_valid(value ? value : "", -1);
    g_string_append_printf(line, ",\"%s\":", name);
    text_append_json(line, valid);
}

void log_write(struct log_site *site, enum log_level level, const char *message, ...) {
    static const char *const level_names[] = {"debug", "info", "warn", "error"};
    g_autoptr(GString) line = g_string_new("{\"time\":\"");
    text_append_time(line, clock_wall_ms());
    g_string_append_c(line, '"');
    append_field(line, "level", level_names[level]);
    append_field(line, "message", message);
    va_list fields;
    va_start(fields, message);
    for (const char *name; (name = va_arg(fields, const char *));)
        append_field(line, name, va_arg(fields, const char *));
    va_end(fields);
    unsigned suppressed = atomic_exchange(&site->suppressed, 0);
    if (suppressed)
        append_field(line, "suppressed", LOG_NUMBER(suppressed));
    TEXT_APPEND(line, "}\n");

    pthread_mutex_lock(&logger.mutex);
    if (!logger.backlog)
        (void)fputs(line->str, stderr);
    else if (logger.backlog->len < BACKLOG_BYTES)
        g_string_append(logger.backlog, line->str);
    else
        metric_add(METRIC_LOG_DROPPED, 1);
    pthread_cond_signal(&logger.changed);
    pthread_mutex_unlock(&logger.mutex);
}

const char *log_format_number(char buffer[static 24], int64_t number) {
    g_snprintf(buffer, 24, "%" PRId64, number);
    return buffer;
}
