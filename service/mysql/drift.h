/* Where `prices` and the logged states differ. Each page is one snapshot, and locks nothing. */
#pragma once

#include "mysql/db.h"

/* The two tables are in different orders, so each is walked in its own. */
enum drift_table { DRIFT_PRICES, DRIFT_STATES, DRIFT_DONE };

/* Start from all zeros. */
struct drift_cursor {
    enum drift_table table;
    char after[2][2 * PRODUCT_ID_MAX + 4]; /* the last key compared, as SQL literals */
};

struct drift_page {
    GPtrArray *keys; /* "list:id". The caller frees it, whatever the result. */
    size_t rows;     /* compared */
    size_t invalid;  /* rows that differ because they cannot be served; not among `keys` */
    char first_invalid[KEY_SIZE];
};

/* Compares up to `rows` rows, and on success moves the cursor past them. */
G_GNUC_WARN_UNUSED_RESULT enum db_result drift_read(struct db *db, struct drift_cursor *cursor, size_t rows,
                                                    struct drift_page *page);
