// Throwaway MySQL servers with the row binlog on: Debian's MariaDB, or the server (MySQL 8.4, say) in the
// bin folder that PRICED_TEST_MYSQL_BIN names.
#pragma once

#include "support/process.h"

// The account that instances use: every right on the tests' databases and the right to follow the binlog,
// but not SUPER, so read_only binds it.
#define DB_USER "priced"
#define DB_PASSWORD "db-password-for-tests"

// A database on a server, with a root connection to it.
struct db {
    const char *name;
    int port;
    bool mariadb;
    const char *folder; // holds data/ and socket
    struct process *process;
    const char *const *options; // may be replaced before db_restart()
    void *connection;
};

// A new, empty database on the server that this program's tests share, one after another. A test that stops
// the server or changes a global variable needs a private one.
struct db *db_shared(void);
// A server of the test's own, with further options such as LIST("--skip-log-bin"). Its server id is its
// port. Its database is always "priced_0", so one private server can replace or replicate another.
struct db *db_private(const char *const *options);
// Another root connection to the same database, to hold a transaction open in.
struct db *db_session(const struct db *db);

// A new session that holds a product's row. For an id that has no row, it locks the gap where it would go.
struct db *db_hold_row(struct db *db, const char *id);
// The URL of the database as reached through `port`: its own or a proxy's.
const char *db_url(const struct db *db, int port);

// Runs statements, which must succeed. Returns the rows, with tabs between columns, newlines between rows
// and NULL as "NULL".
const char *db_query(struct db *db, const char *format, ...) G_GNUC_PRINTF(2, 3);
int64_t db_number(struct db *db, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Returns MySQL's error number, or 0.
unsigned db_try(struct db *db, const char *format, ...) G_GNUC_PRINTF(2, 3);

// For private servers. process_signal(db->process, SIGSTOP) makes one hang.
void db_stop(struct db *db);
void db_kill(struct db *db);
void db_restart(struct db *db); // stops it if it runs; same port, same data

// mysqldump --single-transaction. Returns the dump's path.
const char *db_dump(const struct db *db);
const char *db_dump_tables(const struct db *db, const char *const *tables);
void db_restore(const struct db *db, const char *dump_path);
