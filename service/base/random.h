#pragma once

#include <stdint.h>

/* Never zero, and below 2^53, so that Lua and JSON keep it exact. */
uint64_t random_id(void);

/* From 0 to `bound`, both included. For jitter only. */
int64_t random_up_to(int64_t bound);
