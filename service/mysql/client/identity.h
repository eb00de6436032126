/* Which server process, and which tables, the current epoch belongs to. The counter is `prices_revision`,
 * the log `price_changes`, and the states `price_states`.
 *
 * prices_revision.server holds a hash of the process and a creation time, and statements compare it with the
 * session's @server. The time is that of the counter, or that of the newest among the counter, the log and
 * the states. The two differ once the log or the states have been rebuilt or replaced. The first form
 * outlasts a rebuild. The second is the only one that release 0.1.0 knows, so both are accepted. */
#pragma once

#include "mysql/client/db.h"
#include "price/position.h"

/* For db.c, once per session. The upper bits of UUID_SHORT() are the server's start time, on MySQL and
 * MariaDB alike. Each call counts towards those bits, so it is not repeated. */
#define IDENTITY_NAME_PROCESS \
    "SET @process = CONCAT_WS(' ', @@server_id, @@hostname, @@port, UUID_SHORT() >> 24)"

/* For db.c. The last statement fails before the first migration, and @server is then already right. */
#define IDENTITY_NAME_TABLES                                                                            \
    "SELECT MAX(create_time), MAX(IF(table_name = 'prices_revision', create_time, NULL)), "             \
    "MAX(IF(table_name = 'price_states', create_time, NULL)) INTO @newest_at, @counter_at, @states_at " \
    "FROM information_schema.tables WHERE table_schema = DATABASE() "                                   \
    "AND table_name IN ('price_changes', 'price_states', 'prices_revision');"                           \
    "SET @by_counter = SHA2(CONCAT_WS(' ', @process, @counter_at), 256), "                              \
    "@by_newest = SHA2(CONCAT_WS(' ', @process, @newest_at), 256); SET @server = @by_counter;"          \
    "SELECT IF(server = @by_newest, @by_newest, @by_counter) INTO @server FROM prices_revision WHERE id = 1"

enum { IDENTITY_SIZE = 64 + 1 };

struct identity {
    char process[IDENTITY_SIZE]; /* a hash of the one that the session has reached */
    char owner[IDENTITY_SIZE];   /* prices_revision.server */
    bool owned_by_counter, owned_by_newest;
    uint64_t epoch;
    uint64_t newest_at, counter_at, states_at, now; /* the server's seconds */
    uint64_t own_heartbeats, other_heartbeats; /* heartbeat counts on the roster; the others' are summed */
};

/* Also brings @server up to date. */
G_GNUC_WARN_UNUSED_RESULT enum db_result identity_read(struct db *db, uint64_t instance_id,
                                                       struct identity *identity);

/* Whether the states hold the latest logged changes. Rebuilt states do, and those of an older dump do not. */
G_GNUC_WARN_UNUSED_RESULT enum db_result identity_check_states(struct db *db, bool *current);

/* Moves the epoch from `owner` to the present tables, provided that the log still has `position`. */
G_GNUC_WARN_UNUSED_RESULT enum db_result identity_keep_epoch(struct db *db, const char *owner,
                                                             struct position position);

/* Makes this session treat a new log or new states as restored, until it is identified again. */
G_GNUC_WARN_UNUSED_RESULT enum db_result identity_assume_restore(struct db *db);
