/* What batches and revert share. */
#pragma once

#include "base/text.h"
#include "cli/terminal.h"
#include "price/author.h"

/* "/batches/NAME" and `rest`. NULL, after saying why, for an invalid name. Free with g_free(). */
static inline char *batch_path(const char *batch, const char *rest) {
    if (text_is_name(batch, LOGGED_BATCH_MAX))
        return g_strconcat("/batches/", batch, rest, NULL);
    terminal_fail(EXIT_CODE_USAGE, "a batch is named with letters, digits, dots, dashes or underscores");
    return NULL;
}
