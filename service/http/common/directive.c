#include "http/common/directive.h"

#include <glib.h>
#include <string.h>

/* Reads up to the first of `stops` that is outside quotes, and returns where that is. */
static const char *read_word(const char *at, const char *stops, char *word, size_t size) {
    size_t length = 0;
    for (bool quoted = false; *at && (quoted || !strchr(stops, *at)); at++) {
        if (*at == '"') {
            quoted = !quoted;
            continue;
        }
        at += quoted && *at == '\\' && at[1];
        if (length + 1 < size && (length > 0 || !g_ascii_isspace(*at)))
            word[length++] = g_ascii_tolower(*at);
    }
    word[length] = '\0';
    g_strchomp(word);
    return at;
}

bool directive_next(const char **list, struct directive *directive) {
    const char *at = *list + strspn(*list, ", \t");
    if (!*at)
        return false;
    *directive = (struct directive){0};
    at = read_word(at, "=;,", directive->name, sizeof directive->name);
    directive->has_value = *at == '=';
    if (directive->has_value)
        at = read_word(at + 1, ";,", directive->value, sizeof directive->value);
    *list = read_word(at, ",", (char[1]){0}, 1);
    return true;
}
