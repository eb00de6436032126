#include "price/author.h"

#include "base/text.h"

#include <string.h>

bool batch_name_is_valid(const char *name) {
    return text_is_name(name, BATCH_NAME_MAX) && !g_str_has_prefix(name, REVERT_PREFIX);
}

bool reason_is_valid(const char *reason) {
    if (strlen(reason) > REASON_MAX || !g_utf8_validate(reason, -1, NULL))
        return false;
    while (*reason && !g_unichar_iscntrl(g_utf8_get_char(reason)))
        reason = g_utf8_next_char(reason);
    return !*reason;
}
