/* Builds commands in Redis's protocol. hiredis's own formatter calls sprintf for each argument, which is slow
 * with hundreds of them. */
#pragma once

#include "base/text.h"

#include <string.h>

/* Follow it with `length` bytes and command_end(). */
static inline void command_begin(GString *command, size_t length) {
    g_string_append_c(command, '$');
    text_append_number(command, length);
    TEXT_APPEND(command, "\r\n");
}

static inline void command_end(GString *command) {
    TEXT_APPEND(command, "\r\n");
}

static inline void command_add_text(GString *command, const char *text) {
    command_begin(command, strlen(text));
    g_string_append(command, text);
    command_end(command);
}

static inline void command_add_number(GString *command, uint64_t number) {
    size_t digits = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        digits++;
    command_begin(command, digits);
    text_append_number(command, number);
    command_end(command);
}

/* `words` counts the name too. */
static inline GString *command_new(size_t words, const char *name) {
    GString *command = g_string_sized_new(words * 32);
    g_string_append_c(command, '*');
    text_append_number(command, words);
    command_end(command);
    command_add_text(command, name);
    return command;
}
