/* Writes what the check found to differ, in parts that are each one bulk write. */
#pragma once

#include "import/importer.h"

/* Stops early at a rejection that it may not skip. False if the transport failed. */
G_GNUC_WARN_UNUSED_RESULT bool parts_write(struct import *import, const char *batch,
                                           const struct import_transport *transport);
