/* Reads pages of GET /prices/table for the importer, several at a time. */
#pragma once

#include "cli/remote.h"
#include "import/transport.h"

enum exit_code table_pages_read(struct remote *remote, const struct import_page *pages, size_t count,
                                struct progress *progress);
