/* Sessions with the primary. A session belongs to one thread, connects on first use, and again after a loss.
 * Every call blocks, for no longer than the session's timeout per statement. */
#pragma once

#include "price/key.h"
#include "price/price.h"

/* True on a replica and on a demoted primary. Aurora sets only the second. */
#define DB_IS_READ_ONLY "(@@read_only OR @@innodb_read_only)"

enum db_result {
    DB_OK,
    DB_HELD,    /* another transaction is in the way: rolled back, try again */
    DB_REFUSED, /* a statement was rejected: rolled back */
    DB_DOWN,    /* nothing was sent, or the server is read-only */
    DB_LOST,    /* sent but not answered: it may have run */
};

enum db_flags {
    DB_FAILS_FAST = 1, /* does not try to connect until another session has found the server again */
    DB_LOCKS = 2,      /* the server ends it after 4 s of silence, so a frozen process frees its rows */
};

struct db_server;
struct db;

struct db_server *db_server_new(const char *url, const char *ca_file, GError **error);
void db_server_free(struct db_server *server);

struct db *db_new(struct db_server *server, unsigned timeout_seconds, enum db_flags flags);
void db_free(struct db *db);
void db_disconnect(struct db *db);

/* To be called every second or so while a DB_LOCKS session is idle. */
void db_keep_alive(struct db *db);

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

/* Sets @server, which names this server process and these incarnations of the tables. Connecting does so too.
 */
G_GNUC_WARN_UNUSED_RESULT enum db_result db_identify(struct db *db);

/* For a caller whose statement found DB_IS_READ_ONLY true. Returns DB_DOWN. */
enum db_result db_reject_replica(struct db *db);

/* The client library's handle, connected; NULL on failure. For the binlog protocol. */
void *db_handle(struct db *db);
