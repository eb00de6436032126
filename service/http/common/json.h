/* Parses with cJSON, but accepts only RFC 8259, and keeps the text of numbers so that amounts stay exact. */
#pragma once

#include <cJSON.h>
#include <glib.h>

enum { JSON_MOST_DEPTH = 16, JSON_MOST_VALUES = 100000 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

struct json_error {
    const char *cause;
    size_t offset;
};

/* `text[length]` must be NUL. A number's `valuestring` is its text as written. Repeated keys are kept.
 * The tree is one block: do not change it, and free it with g_free(). */
cJSON *json_parse(const char *text, size_t length, struct json_error *error);
