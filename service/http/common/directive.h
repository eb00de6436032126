/* The items of a header such as Cache-Control or Prefer: name, name=token or name="quoted text". */
#pragma once

#include <stdbool.h>

/* Both are in lower case, and cut short if they are longer than any that priced knows. */
struct directive {
    char name[32], value[32];
    bool has_value;
};

/* Reads the next item of `*list` and moves past it, dropping any parameters after a semicolon. False at the
 * end. */
bool directive_next(const char **list, struct directive *directive);
