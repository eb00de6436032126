/* Sessions with the primary. A session belongs to one thread, connects on first use, and again after a loss.
 * Every call blocks, for no longer than the session's timeout per statement. */
#pragma once

#include "price/key.h"
#include "price/price.h"

/* True on a replica and on a demoted primary. Aurora sets only the second. From MariaDB 12 the first is a
 * word, and every word counts as the number 0. */
#define DB_IS_READ_ONLY "(CONCAT(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only)"

enum db_result {
    DB_OK,
    DB_CONFLICT, /* another transaction is in the way: rolled back, try again */
    DB_REFUSED,  /* a statement was rejected: rolled back */
    DB_DOWN,     /* nothing was sent, or the server is not the primary */
    DB_LOST,     /* sent but not answered: it may have run */
};

enum db_flags {
    DB_FAILS_FAST = 1, /* does not try to connect until another session has found the server again */
    DB_LOCKS = 2,      /* the server ends it after 4 s of silence, so a frozen process frees its rows */
};

struct db_server;
struct db;

/* In url.c. */
struct db_server *db_server_new(const char *url, const char *ca_file, GError **error);
void db_server_free(struct db_server *server);

struct db *db_new(struct db_server *server, unsigned timeout_seconds, enum db_flags flags);
void db_free(struct db *db);
void db_disconnect(struct db *db);

/* Connects the session or, if it is open, checks it. Call it every second or so while the session is idle. */
void db_keep_alive(struct db *db);
bool db_is_connected(const struct db *db);

/* Valid during the callback. A NULL cell is SQL's NULL. */
struct db_row {
    unsigned statement; /* counted from 0 within the call */
    char **cells;
    const unsigned long *lengths;
};

typedef void db_row_fn(void *context, const struct db_row *row);

/* Sends `sql`, which may be several statements, in one packet. They stop at the first that fails. */
G_GNUC_WARN_UNUSED_RESULT enum db_result db_run(struct db *db, const char *sql, db_row_fn *on_row,
                                                void *context);

/* The same for SQL that is safe to repeat: a connection that died while idle is replaced unnoticed. */
G_GNUC_WARN_UNUSED_RESULT enum db_result db_query(struct db *db, const char *sql, db_row_fn *on_row,
                                                  void *context);

/* For a query with one cell. Leaves `number` alone when there is no row or the cell is NULL. */
G_GNUC_WARN_UNUSED_RESULT enum db_result db_query_number(struct db *db, const char *sql, uint64_t *number);

/* About the last call. */
unsigned db_statements_done(const struct db *db);
uint64_t db_last_insert_id(const struct db *db);
const char *db_error(const struct db *db);
bool db_may_be_starting(const struct db *db); /* as opposed to a wrong password or database */

/* Why the server was last refused, as a constant; NULL if the last failure was of another kind. */
const char *db_refusal(const struct db *db);

/* Sets @server, which mysql/client/identity.h explains. Connecting does so too. */
G_GNUC_WARN_UNUSED_RESULT enum db_result db_identify(struct db *db);

/* For the heartbeat. Refuses a server that has begun to replicate. If any session has called
 * db_leave_other_server() since, this one reconnects at its next call. */
G_GNUC_WARN_UNUSED_RESULT enum db_result db_check_primary(struct db *db);

/* Whether other servers may take writes to the same rows, as in a Galera cluster. Once noted, it holds for
 * every session. */
bool db_is_multi_primary(const struct db *db);
void db_note_multi_primary(struct db *db);

/* Disconnects, for a caller that found that the epoch belongs to another server. */
void db_leave_other_server(struct db *db);

/* For a caller whose statement found DB_IS_READ_ONLY true. Returns DB_DOWN. */
enum db_result db_reject_replica(struct db *db);

/* The client library's handle, connected; NULL on failure. For the binlog protocol. */
void *db_handle(struct db *db);
