/* Streams the rows of a CSV file, having found its delimiter and its header. */
#pragma once

#include "import/cell.h"
#include "import/report.h"

#include <stdio.h>

enum { SHEET_LONGEST_ROW = 4 * 1024 * 1024, SHEET_MOST_CELLS = 16384, SHEET_BEST_SCORE = 3 };

/* The cells end with a NUL, and last until the callback returns. */
struct sheet_row {
    const struct cell *cells;
    size_t count;
    unsigned line; /* where it begins */
    char delimiter;
    bool spans_lines;
    bool has_stray_quote; /* a cell starts with a quote that is part of its text */
    bool unterminated;    /* the file ends without a line break after it */
};

struct sheet_reader {
    FILE *file;
    const char *name;     /* of the file, for messages */
    const char *encoding; /* NULL for UTF-8 */
    struct import_report *report;
    bool no_header; /* the first row is not searched for */
    /* How much a row looks like the header. The first of the best, near the top of the file, is taken. */
    unsigned (*score)(void *context, const struct sheet_row *row);
    /* Gets the header and then every row that is not empty. False stops the reading. */
    bool (*take)(void *context, const struct sheet_row *row);
    void *context;
};

/* False if `take` stopped it, or after reporting why the file cannot be read. */
G_GNUC_WARN_UNUSED_RESULT bool sheet_read(const struct sheet_reader *reader);

/* An empty cell if the row has no such column. */
struct cell sheet_cell(const struct sheet_row *row, size_t column);
