/* The table price_pins: the products that are kept loaded. */
#pragma once

#include "mysql/client/db.h"

enum { MOST_PINS = 10000 };

/* Appends each pin's key text ("list:id") to `texts`, which frees them with g_free(). */
G_GNUC_WARN_UNUSED_RESULT enum db_result pins_list(struct db *db, GPtrArray *texts);

/* Pins all of them or, setting `*too_many`, none. */
G_GNUC_WARN_UNUSED_RESULT enum db_result pins_add(struct db *db, const struct key *keys, size_t count,
                                                  bool *too_many);

G_GNUC_WARN_UNUSED_RESULT enum db_result pins_remove(struct db *db, const struct key *keys, size_t count);
