// What the fuzz targets share. Each checks a property of what it parsed, not only that nothing crashed.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT(readability-identifier-naming)

#define must(condition) g_assert(condition)

// All the bytes, and a NUL after them.
static inline char *terminated(const uint8_t *data, size_t size) {
    char *text = g_malloc(size + 1);
    *(char *)mempcpy(text, data, size) = '\0';
    return text;
}
