// What the fuzz targets share. Each checks a property of what it parsed, not only that nothing crashed.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT(readability-identifier-naming)

#define must(condition) ((condition) ? (void)0 : g_error("%s:%d: %s", __FILE__, __LINE__, #condition))

// All the bytes, and a NUL after them.
static inline char *terminated(const uint8_t *data, size_t size) {
    char *text = g_malloc(size + 1);
    *(char *)mempcpy(text, data, size) = '\0';
    return text;
}
