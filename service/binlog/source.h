/* The SQL that prepares a session to read the binlog, and finds where to start. */
#pragma once

#include "mysql/client/db.h"

struct binlog_source {
    char database[64 * 4 + 1], file[512 + 1];
    uint64_t offset;               /* the end of the log */
    size_t id_column, list_column; /* in `prices`, counted from 0 */
};

/* Returns NULL, or why the binlog is of no use, valid until the session's next call. */
const char *binlog_source_prepare(struct db *db, struct binlog_source *source);
