/* Finds the rows whose cells may have been shifted or cut off. The faults are whole sentences. */
#pragma once

#include "import/columns.h"

struct shape {
    const struct columns *columns;
    size_t fewest;   /* cells that a row must have */
    size_t fillable; /* cells that may be filled */
    size_t price;    /* the column of prices or, if there is none, of sale prices */

    /* A padded row has empty cells past the headings. */
    uint64_t rows, padded, padded_like_cents;
    size_t least_padded, most_padded;

    /* Of the last column, if it is read: how long the ends of its cells have been. */
    bool last_is_read, last_is_amount;
    char mark; /* the last separator of its first amount that has one */
    size_t shortest_end, longest_end;
};

void shape_init(struct shape *shape, const struct columns *columns, const struct sheet_row *first,
                bool is_header);

/* NULL, or what is wrong with the row. */
const char *shape_add_row(struct shape *shape, const struct sheet_row *row);

/* After the last row: NULL if the padding is the file's habit, or else what is wrong with padded rows. */
const char *shape_padding_fault(const struct shape *shape);

/* Whether a quoted cell of the row may hold further rows: they show in it, or the row has the wrong cells. */
bool shape_hides_rows(const struct shape *shape, const struct sheet_row *row);
