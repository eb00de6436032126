/* The roster's table. */
#pragma once

#include "mysql/db.h"

enum { INSTANCE_NAME_SIZE = 129 };

struct instance {
    uint64_t id, beat;
    int64_t lease_ms;
    uint64_t epoch, applied;
    char name[INSTANCE_NAME_SIZE];
};

#define INSTANCES_QUERY "/* roster */ SELECT id, beat, lease_ms, epoch, applied, name FROM price_instances"

/* Adds a row of INSTANCES_QUERY to a GArray of `struct instance`. */
void instances_add_row(void *array, const struct db_row *row);

/* Commits `self`, unless that is NULL, and then appends the roster to `array`. An empty table stays empty
 * without `even_if_empty`. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_exchange(struct db *db, const struct instance *self,
                                                            bool even_if_empty, GArray *array);

/* Deletes the row only if it has not beaten since. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_remove(struct db *db, const struct instance *instance);
