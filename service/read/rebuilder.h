/* The read path after a miss: take the read lock, check Redis a second time, load from MySQL, and fill Redis
 * if the lock is still held. It lives on the core loop, so the requests of a whole instance share one rebuild
 * for each product. */
#pragma once

#include "read/read.h"

struct rebuilder *rebuilder_new(const struct read_path *path, struct steps *steps);
void rebuilder_free(struct rebuilder *rebuilder);
bool rebuilder_is_idle(const struct rebuilder *rebuilder);

/* Any thread. Finds the items that have no entry yet. Then `done` gets `read->task`, on `origin`. */
void rebuilder_take(struct rebuilder *rebuilder, struct read *read, struct loop *origin,
                    void (*done)(struct task *task));

/* Any thread. Renews the product in Redis and in memory, in the background; dropped when there is no room. */
void rebuilder_refresh(struct rebuilder *rebuilder, struct key key);

/* Whether background refreshes would get through now, without delaying requests. */
bool rebuilder_has_spare_time(const struct rebuilder *rebuilder);

/* The product's lock has changed. */
void rebuilder_note_unlock(struct rebuilder *rebuilder, struct key key);
