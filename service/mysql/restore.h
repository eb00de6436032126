#pragma once

#include "mysql/client/db.h"

/* Whether a dump seems to be half loaded: it replaces the log and the states first, and the counter last. */
G_GNUC_WARN_UNUSED_RESULT enum db_result restore_detect(struct db *db, bool *restoring);
