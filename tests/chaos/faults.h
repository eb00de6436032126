// The stack under test, and everything that is done to it. On the main thread.
#pragma once

#include "chaos/clients.h"

struct world {
    struct db *db;
    struct db *outsider; // a session that may hold a row
    struct cache *cache, *spare_cache;
    struct instance *instances[INSTANCES];
    bool stopping[INSTANCES];
    struct clients *clients; // of this round
    GRand *random;
    unsigned round, faults;
    GString *diary; // of this round, for the report of a violation
};

// A few faults, one on top of the other, and then the end of them all.
void faults_run_episode(struct world *world);

// Gives one instance a slower way to MySQL. That is no fault, but it makes the instances learn of a write at
// clearly different times.
void faults_add_latency(struct world *world);

// Returns once every instance has a lease, has read the log, and has taken a write.
void faults_await_calm(struct world *world);
