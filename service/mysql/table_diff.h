/* Where `prices` and the logged states differ. Each page is one snapshot, and locks nothing. */
#pragma once

#include "mysql/client/db.h"

/* The two tables are in different orders, so each is walked in its own. */
enum table_diff_table { DIFF_PRICES, DIFF_STATES, DIFF_DONE };

/* Start from all zeros. */
struct table_diff_cursor {
    enum table_diff_table table;
    char after[2][2 * PRODUCT_ID_MAX + 4]; /* the last key compared, as SQL literals */
};

struct table_diff_page {
    GPtrArray *keys; /* "list:id". The caller frees it, whatever the result. */
    size_t rows;     /* compared */
    size_t invalid;  /* rows that differ because they cannot be served; not among `keys` */
    char first_invalid[KEY_SIZE];
};

/* Compares up to `rows` rows, and on success moves the cursor past them. */
G_GNUC_WARN_UNUSED_RESULT enum db_result table_diff_read(struct db *db, struct table_diff_cursor *cursor,
                                                         size_t rows, struct table_diff_page *page);
