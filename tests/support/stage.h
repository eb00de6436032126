// Steps that the tests of faults share.
#pragma once

#include "support/stack.h"

// Reads until the price is answered from this instance's memory.
void stage_warm(struct instance *instance, const char *id, const char *price);
// Reads until Redis holds an entry for the product, other than `replaced` (which may be NULL).
void stage_fill(struct instance *instance, struct cache *cache, const char *id, const char *replaced);
// Up to three instances that all have product 42 in memory, and in Redis, at 100.00.
struct stack stage_start(int instances);
struct stack stage_start_on(struct db *db, int instances);

// Breaks the way to MySQL, once this Redis is trusted, and returns when the lease has run out.
void stage_lose_mysql(struct instance *instance, enum proxy_mode how);
// Returns when a whole beat has run since the call, so the instance has read the log and holds a lease.
void stage_await_heartbeat(struct instance *instance);
void stage_await_redis(struct instance *instance, bool up);

// A PUT that MySQL has committed, held before the instance hears so.
struct held_write {
    struct call *call;
    struct tap *commit;
};
struct held_write stage_commit(struct instance *instance, struct db *db, const char *id, const char *price);

// What `prices` holds, with two decimals; "" if there is no row.
const char *stage_stored(struct db *db, const char *id);
int64_t stage_history(struct db *db, const char *id); // logged changes
int64_t stage_epoch(struct instance *instance);
