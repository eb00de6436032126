/* Finds new ids that differ from one in the list only by case or outer spaces. Ids are compared exactly, so
 * such a row makes a second product, and the first keeps its old price. */
#pragma once

#include "import/importer.h"

/* Counts and reports them. `new_rows` (of guint) are the rows of the products that the list lacks. `others`
 * are all the list's ids that the file lacks, or NULL if they have to be read. False if that failed. */
G_GNUC_WARN_UNUSED_RESULT bool similar_ids_report(struct import *import, const GArray *new_rows,
                                                  const GPtrArray *others,
                                                  const struct import_transport *transport);
