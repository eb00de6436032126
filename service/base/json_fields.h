/* Reads the fields of a JSON object. A field that is absent or of another type reads as empty or zero. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

static inline cJSON *field_of(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static inline const char *field_text(const cJSON *object, const char *name) {
    const char *text = cJSON_GetStringValue(field_of(object, name));
    return text ? text : "";
}

static inline uint64_t field_number(const cJSON *object, const char *name) {
    double number = cJSON_GetNumberValue(field_of(object, name));
    return number > 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static inline bool field_is_true(const cJSON *object, const char *name) {
    return cJSON_IsTrue(field_of(object, name));
}
