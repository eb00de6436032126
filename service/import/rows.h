/* Turns the rows of a file into those of an input. */
#pragma once

#include "import/input.h"

/* Adds the rows in the file's order. A bad row is reported and, if it has an id, added with a mark. False if
 * the file cannot be used at all. */
G_GNUC_WARN_UNUSED_RESULT bool rows_read(struct input *input, const struct import_options *options,
                                         FILE *file, const char *name);
