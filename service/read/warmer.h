/* Puts the hot prices back into a Redis that has lost them. Memory still has them, but only Redis can serve
 * them while MySQL is down. It lives on the core loop. */
#pragma once

#include "read/read.h"

struct warmer *warmer_new(const struct read_path *path);
void warmer_free(struct warmer *warmer);

void warmer_start(struct warmer *warmer);
void warmer_stop(struct warmer *warmer);
