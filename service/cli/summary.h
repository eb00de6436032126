/* Prints what an import did, or would do. */
#pragma once

#include "import/importer.h"

/* As JSON whatever the result, and otherwise only for an import that passed. `batch` is NULL if there is
 * nothing to undo. */
void summary_print(const struct import *import, const char *batch, bool json);
