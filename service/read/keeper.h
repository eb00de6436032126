/* Refreshes what no request is asking for: pinned products, and hot ones that Redis has lost. It lives on the
 * core loop, and paces itself by the rebuilder's backlog. */
#pragma once

#include "read/read.h"

struct keeper *keeper_new(const struct read_path *path, struct db_pool *queries);

/* Starts nothing more. True once nothing is under way. */
bool keeper_wind_down(struct keeper *keeper);
void keeper_free(struct keeper *keeper);

/* Memory still has the hot prices, but only Redis can serve them through a MySQL outage. */
void keeper_rewarm(struct keeper *keeper);
