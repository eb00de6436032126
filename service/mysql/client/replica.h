/* Recognizes a replica that is not read-only. Its prices may be old, and writes to it would be lost. */
#pragma once

#include "mysql/client/db.h"

/* Refuses the connected server if it replicates from another, unless the URL says that this is expected. */
enum db_result replica_check(struct db *db);
