// Real MySQL replication between private servers.
#pragma once

#include "support/db.h"

// A read-only server that replays `primary`'s binlog from its first event.
struct db *replica_start(const struct db *primary);
// Waits until it has applied everything that `primary` has logged so far.
void replica_catch_up(struct db *replica, struct db *primary);
// From now on it applies nothing, and so falls behind.
void replica_pause(struct db *replica);
// Makes it a writable primary with what it has applied.
void replica_promote(struct db *replica);
