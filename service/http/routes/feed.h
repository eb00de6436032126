/* A worker's requests for /changes. It has one query under way at most, which serves every request that asks
 * the same, so followers cannot crowd out MySQL's other work. On the worker's loop. */
#pragma once

#include "http/server/request.h"

struct feed *feed_new(const struct worker_context *worker);

/* Once the loop has stopped and the query pool is gone. */
void feed_free(struct feed *feed);
