/* Numbers, times and JSON strings on the hot paths, where printf would be most of the cost. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* As g_string_append_len(), whose call costs more than a short copy before GLib 2.76. */
static inline GString *text_append(GString *out, const char *text, size_t length) {
    if (out->len + length >= out->allocated_len)
        return g_string_append_len(out, text, (gssize)length);
    *(char *)mempcpy(out->str + out->len, text, length) = '\0';
    out->len += length;
    return out;
}

#define TEXT_APPEND(out, literal) text_append(out, "" literal, sizeof(literal) - 1)

void text_append_number(GString *out, uint64_t number);
void text_append_padded(GString *out, uint64_t number, unsigned width);

/* RFC 3339 in UTC, with milliseconds and without quotes. */
void text_append_time(GString *out, int64_t unix_ms);

/* `text` must be UTF-8. */
void text_append_json(GString *out, const char *text);

/* Reads a number below 2^63 and the `separator` after it, and moves `*text` past both (not past a NUL). */
G_GNUC_WARN_UNUSED_RESULT bool text_take_number(const char **text, char separator, uint64_t *number);

/* Reads a time as its number of milliseconds, and moves `*text` past the digits. */
G_GNUC_WARN_UNUSED_RESULT bool text_take_time(const char **text, int64_t *unix_ms);

/* Moves `*text` past its first character, if that is `expected`. */
static inline bool text_skip(const char **text, char expected) {
    bool found = **text == expected;
    *text += found;
    return found;
}

/* RFC 3339 with an offset, in the years 1970 to 9999. */
G_GNUC_WARN_UNUSED_RESULT bool text_parse_time(const char *text, int64_t *unix_ms);

/* A hash that is the same in every process, and from 1 to 2^60. */
uint64_t text_fingerprint(const char *text);

/* 1 to `max` letters, digits, dots, dashes or underscores. */
bool text_is_name(const char *text, size_t max);
