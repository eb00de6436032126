/* The read path after a miss: read lock, second check, load, fenced fill. It lives on the core loop, so the
 * requests of a whole instance share one rebuild for each product. */
#pragma once

#include "read/read.h"

struct rebuilder *rebuilder_new(const struct read_path *path, struct steps *steps);
void rebuilder_free(struct rebuilder *rebuilder);
bool rebuilder_is_idle(const struct rebuilder *rebuilder);

/* Any thread. Finds the items that have no entry yet, then calls reader_take_back(). */
void rebuilder_take(struct rebuilder *rebuilder, struct read *read);

/* Any thread. Renews the product in Redis and in memory, in the background; dropped when there is no room. */
void rebuilder_refresh(struct rebuilder *rebuilder, struct key key);

/* How many rebuilds are under way, for callers that pace their refreshes. */
size_t rebuilder_backlog(const struct rebuilder *rebuilder);

/* The product's lock has changed. */
void rebuilder_wake(struct rebuilder *rebuilder, struct key key);
