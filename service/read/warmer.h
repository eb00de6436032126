/* Refreshes what no request is asking for: pinned products, and hot ones that Redis has lost. It lives on the
 * core loop, and paces itself by the rebuilder's backlog. */
#pragma once

#include "read/read.h"

struct warmer *warmer_new(const struct read_path *path, struct db_pool *queries);

/* Starts nothing more. True once nothing is under way. */
bool warmer_stop(struct warmer *warmer);
void warmer_free(struct warmer *warmer);

/* Memory still has the hot prices, but only Redis can serve them through a MySQL outage. */
void warmer_rewarm(struct warmer *warmer);
