#pragma once

#include "mysql/client/db.h"

/* Checks that the tables are priced's own and current, after migrating them if `may_migrate`. Waits up to
 * 30 s for a server that is still starting. Safe to run from several processes at once. */
G_GNUC_WARN_UNUSED_RESULT bool schema_prepare(struct db_server *server, bool may_migrate, GError **error);
