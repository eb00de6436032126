/* Loads: products' last logged states, with the revision as of which they are true. */
#pragma once

#include "mysql/client/db.h"
#include "price/entry.h"

struct state_load {
    struct key key;
    struct entry *entry; /* the result, owned by the caller; NULL if it could not be loaded */
};

/* One statement for all. The entries' `renew_at` is left for the caller to set before it shares them. */
void states_load(struct db *db, struct state_load *const *loads, size_t count);
