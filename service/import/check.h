/* Compares an import's file with its list: what each product would become, and what stops the import. */
#pragma once

#include "import/importer.h"

/* Fills in `import`. False if the transport failed. */
G_GNUC_WARN_UNUSED_RESULT bool check_run(struct import *import, const struct import_transport *transport);
