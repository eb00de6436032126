#pragma once

#include <glib.h>
#include <stdint.h>

/* How long to wait before trying again: `first_ms`, doubled for each earlier failure in a row, up to
 * `most_ms`. */
static inline int64_t backoff_ms(unsigned earlier_failures, int64_t first_ms, int64_t most_ms) {
    return MIN(first_ms << MIN(earlier_failures, 20), most_ms);
}
