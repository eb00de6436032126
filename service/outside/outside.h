/* Outside edits: what plain SQL does to `prices` is logged and served as a write would be.
 *
 *     follower (binlog) --keys--> backlog --> reconciler --> change log, Redis
 *          | doubts                  ^
 *          +------> sweep ---keys----+
 *
 * One elected instance follows, sweeps and prunes. Every instance audits. */
#pragma once

#include "coherence/pubsub.h"
#include "read/read.h"

struct outside *outside_start(const struct read_path *path, struct db_server *mysql, struct steps *steps,
                              struct pubsub *pubsub);

/* While the beat and the core loop still run. */
void outside_stop(struct outside *outside);

/* Any thread. "binlog", "sweep" or "standby". */
const char *outside_mode_name(const struct outside *outside);
