/* A product of the file as an edit, and what is said when the edit is rejected. The check and the write share
 * both. */
#pragma once

#include "import/importer.h"

/* A sale that has ended. Writing it removes the product's sale of that name, and no other. */
struct sale sale_ending(const char *name);

/* Whether the product's edit depends on the sales that it has in the list. */
bool product_adds_unnamed_sales(const struct import *import, const struct product *product);

/* The edit as of `now`, without a key. `listed` is the product's plan in the list, and `texts` takes the
 * edit's own. The outcome is already set if there is no room for its sales. */
struct edit product_edit(const struct import *import, const struct product *product, const char *listed,
                         int64_t now, GStringChunk *texts);

/* Counts a product that cannot be written, and reports it: as a fault, unless --skip-bad-rows skips it.
 * `why` may be NULL for the usual words. */
void product_edit_reject(struct import *import, const struct product *product, enum edit_outcome outcome,
                         const char *why);
