/* The row images of the binlog's row events: finds the key in each, past columns of any type. */
#pragma once

#include "binlog/bytes.h"

#include <glib.h>

enum { MOST_COLUMNS = 1024 }; /* InnoDB allows 1,017 */

struct row_column {
    uint16_t size; /* of the value or, if `counted`, of the length that comes before it */
    bool counted;
};

struct row_layout {
    size_t id_column, list_column;
    size_t count; /* 0 when the rows cannot be read */
    struct row_column columns[MOST_COLUMNS];
};

enum row_change { ROWS_INSERTED, ROWS_UPDATED, ROWS_DELETED };

/* `map` is a table map event from its column count on. */
void rows_read_layout(struct row_layout *layout, struct bytes map);

/* `event` is a row event from its column count on. Appends "list:id" texts, leaving out keys that cannot name
 * a price. False if the rows cannot be read. */
G_GNUC_WARN_UNUSED_RESULT bool rows_read_keys(const struct row_layout *layout, enum row_change change,
                                              struct bytes event, GPtrArray *keys);
