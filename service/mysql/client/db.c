#include "mysql/client/db.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/client/connection.h"
#include "mysql/client/identity.h"
#include "mysql/client/replica.h"
#include "mysql/client/session.h"
#include "mysql/client/sql.h"

#include <errmsg.h>

struct db *db_new(struct db_server *server, unsigned timeout_seconds, enum db_flags flags) {
    struct db *db = g_new(struct db, 1);
    *db = (struct db){.server = server, .timeout_seconds = timeout_seconds, .flags = flags};
    return db;
}

void db_free(struct db *db) {
    db_disconnect(db);
    g_free(db);
}

static bool is_connection_limit(unsigned code) {
    return code == ER_CON_COUNT_ERROR || code == ER_TOO_MANY_USER_CONNECTIONS ||
           code == ER_USER_LIMIT_REACHED;
}

/* This does not count as the server being down: the sessions that it has let in go on working. */
static void note_connection_limit(struct db *db) {
    int64_t minute = clock_ms() / 60000 + 1;
    if (atomic_exchange(&db->server->limit_logged_minute, minute) != minute)
        LOG(LOG_WARN, "MySQL takes no more connections", "cause", db->error);
}

static bool ensure_connected(struct db *db) {
    if (db->mysql || (db->server->down && db->flags & DB_FAILS_FAST))
        return db->mysql != NULL;
    if (db_connection_open(db) && session_prepare(db))
        return true;
    db_disconnect(db);
    if (is_connection_limit(db->error_code))
        note_connection_limit(db);
    else
        db_connection_note_reachable(db, false);
    return false;
}

enum db_result db_run(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    if (!ensure_connected(db)) {
        db->statements_done = 0;
        return DB_DOWN;
    }
    enum db_result result = db_connection_exchange(db, sql, on_row, context);
    if (result == DB_OK) {
        db->refusal = NULL;
        db_connection_note_reachable(db, true);
    }
    return result;
}

enum db_result db_query(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    bool was_connected = db->mysql != NULL;
    int64_t started = clock_ms();
    enum db_result result = db_run(db, sql, on_row, context);
    if (result == DB_LOST && was_connected && !db->delivered_rows && clock_ms() - started < QUICK_FAILURE_MS)
        result = db_run(db, sql, on_row, context);
    return result;
}

static void read_number(void *number, const struct db_row *row) {
    if (row->cells[0])
        *(uint64_t *)number = sql_number(row, 0);
}

enum db_result db_query_number(struct db *db, const char *sql, uint64_t *number) {
    return db_query(db, sql, read_number, number);
}

void db_keep_alive(struct db *db) {
    if (!db->mysql)
        ensure_connected(db);
    else if (mysql_ping(db->mysql) != 0)
        db_disconnect(db);
}

bool db_is_connected(const struct db *db) {
    return db->mysql != NULL;
}

enum db_result db_identify(struct db *db) {
    return db_query(db, IDENTITY_NAME_TABLES, NULL, NULL);
}

/* A session that is not connected passes, since connecting makes the same check. */
enum db_result db_check_primary(struct db *db) {
    if (atomic_exchange(&db->server->reached_other_server, false))
        db_disconnect(db);
    int64_t started = clock_ms();
    enum db_result result = db->mysql ? replica_check(db) : DB_OK;
    return result == DB_LOST && clock_ms() - started < QUICK_FAILURE_MS ? DB_OK : result;
}

void db_note_multi_primary(struct db *db) {
    db->server->shared = true;
}

bool db_is_multi_primary(const struct db *db) {
    return db->server->shared;
}

void db_leave_other_server(struct db *db) {
    db->server->reached_other_server = true;
    db_disconnect(db);
}

const char *db_refusal(const struct db *db) {
    return db->refusal;
}

unsigned db_statements_done(const struct db *db) {
    return db->statements_done;
}

uint64_t db_last_insert_id(const struct db *db) {
    return db->last_insert_id;
}

const char *db_error(const struct db *db) {
    return db->error;
}

bool db_may_be_starting(const struct db *db) {
    return db->error_code == ER_UNKNOWN_COM_ERROR ||
           (db_connection_classify(db->error_code) == DB_LOST && db->error_code != CR_SSL_CONNECTION_ERROR);
}

void *db_handle(struct db *db) {
    return ensure_connected(db) ? db->mysql : NULL;
}
