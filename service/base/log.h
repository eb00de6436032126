/* JSON lines on stderr. Between log_start() and log_stop() a thread of its own writes them, so a full pipe
 * costs lines and never holds up the caller. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR };

/* The rate limit of one place in the code. */
struct log_site {
    _Atomic int64_t second;
    atomic_uint lines;
    atomic_uint suppressed;
};

/* LOG(LOG_WARN, "message", "name", "text value", ...) */
#define LOG(level, ...)                                 \
    do {                                                \
        static struct log_site site;                    \
        if (log_admits(&site, level))                   \
            log_write(&site, level, __VA_ARGS__, NULL); \
    } while (0)

/* A number as a LOG() value. */
#define LOG_NUMBER(number) log_format_number((char[24]){0}, (int64_t)(number))

void log_start(enum log_level least);
void log_stop(void);

bool log_admits(struct log_site *site, enum log_level level);
G_GNUC_NULL_TERMINATED void log_write(struct log_site *site, enum log_level level, const char *message, ...);
const char *log_format_number(char buffer[static 24], int64_t number);
