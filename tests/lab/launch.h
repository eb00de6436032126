// Starts the lab server from programs that use the test harness.
#pragma once

#include "support/stack.h"

// Like instance_start(), with a lab server that follows the recipe; with priced itself for a NULL recipe.
// The two keep different tables named `prices`, so they cannot share a database.
struct instance *lab_start(const char *recipe, const struct db *db, const struct cache *cache,
                           const char *const *options);
