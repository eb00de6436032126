/* A product of the file as an edit, and what is said when the edit is rejected. The check and the write share
 * both. */
#pragma once

#include "import/importer.h"

/* The edit has no key, and its sales are written into `sales`. */
struct edit product_edit(const struct import *import, const struct product *product, GString *sales);

/* Counts a product that cannot be written, and reports it: as a fault, unless --skip-bad-rows skips it.
 * `why` may be NULL for the usual words. */
void product_edit_reject(struct import *import, const struct product *product, enum edit_outcome outcome,
                         const char *why);
