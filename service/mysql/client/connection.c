#include "mysql/client/connection.h"

#include "base/log.h"
#include "base/metrics.h"

#include <errmsg.h>
#include <string.h>

enum { CONNECT_TIMEOUT_S = 2 };

/* Codes that only one of the two servers' headers names. */
enum { MYSQL_LOCK_NOWAIT = 3572, MYSQL_IDLE_TIMEOUT = 4031, MARIADB_KILLED = 1927 };

static void remember_error(struct db *db) {
    db->error_code = mysql_errno(db->mysql);
    db->refusal = NULL;
    g_strlcpy(db->error, mysql_error(db->mysql), sizeof db->error);
}

static void set_tls_options(MYSQL *mysql, const struct db_server *server) {
    if (server->tls)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, server->ca_file);
#ifdef MARIADB_PACKAGE_VERSION
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){(my_bool)server->tls});
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                  &(my_bool){(my_bool)(server->tls && !server->any_host_name)});
    /* Without the check of the name, this library would log in to a server that offers no TLS. A fingerprint
     * forbids that, and an empty one is not compared. */
    if (server->any_host_name)
        mysql_options(mysql, MARIADB_OPT_TLS_PEER_FP, "");
#else
    unsigned verified = server->any_host_name ? SSL_MODE_VERIFY_CA : SSL_MODE_VERIFY_IDENTITY;
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &(unsigned){server->tls ? verified : SSL_MODE_DISABLED});
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
#endif
}

bool db_connection_open(struct db *db) {
    const struct db_server *server = db->server;
    db->mysql = mysql_init(NULL);
    mysql_options(db->mysql, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    mysql_options(db->mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){CONNECT_TIMEOUT_S});
    mysql_options(db->mysql, MYSQL_OPT_READ_TIMEOUT, &db->timeout_seconds);
    mysql_options(db->mysql, MYSQL_OPT_WRITE_TIMEOUT, &db->timeout_seconds);
    mysql_options(db->mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(db->mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set_tls_options(db->mysql, server);
    if (mysql_real_connect(db->mysql, server->host, server->user, server->password, server->database,
                           server->port, NULL, CLIENT_MULTI_STATEMENTS))
        return true;
    remember_error(db);
    return false;
}

void db_disconnect(struct db *db) {
    g_clear_pointer(&db->mysql, mysql_close);
}

/* A refusal is logged also in the middle of an outage, since it is what the operator has to mend. */
void db_connection_note_reachable(struct db *db, bool reachable) {
    struct db_server *server = db->server;
    bool is_new_refusal = !reachable && db->refusal && db->refusal != server->logged_refusal;
    if (server->down != reachable && !is_new_refusal)
        return;
    server->down = !reachable;
    server->logged_refusal = reachable ? NULL : db->refusal;
    if (reachable)
        LOG(LOG_INFO, "MySQL is reachable again");
    else
        LOG(LOG_WARN, "MySQL is out of reach", "cause", db->error);
}

enum db_result db_connection_refuse(struct db *db, unsigned code, const char *refusal) {
    db->error_code = code;
    db->refusal = refusal;
    g_strlcpy(db->error, refusal, sizeof db->error);
    db_disconnect(db);
    db_connection_note_reachable(db, false);
    return DB_DOWN;
}

enum db_result db_reject_replica(struct db *db) {
    metric_add(METRIC_MYSQL_REPLICA, 1);
    return db_connection_refuse(db, ER_OPTION_PREVENTS_STATEMENT,
                                "the server is a read-only replica, not the primary");
}

enum db_result db_connection_classify(unsigned code) {
    switch (code) {
    case ER_LOCK_WAIT_TIMEOUT:
    case MYSQL_LOCK_NOWAIT:
    case ER_LOCK_DEADLOCK:
    case ER_DUP_ENTRY:
    case ER_CHECKREAD:
    case ER_BAD_NULL_ERROR: /* how a commit stops itself when the counter is not as expected */
        return DB_CONFLICT;
    case ER_OPTION_PREVENTS_STATEMENT:
    case ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION:
    case ER_READ_ONLY_MODE:
    case ER_UNKNOWN_COM_ERROR: /* Galera's answer outside a working cluster */
        return DB_DOWN;
    case ER_SERVER_SHUTDOWN:
    case MARIADB_KILLED:
    case MYSQL_IDLE_TIMEOUT:
        return DB_LOST;
    default:
        return (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || code == 0 ? DB_LOST : DB_REFUSED;
    }
}

enum db_result db_connection_recover(struct db *db) {
    remember_error(db);
    enum db_result result = db_connection_classify(db->error_code);
    if (db->error_code == ER_UNKNOWN_COM_ERROR)
        return db_connection_refuse(db, db->error_code,
                                    "the server is a Galera node that is not part of a working cluster");
    if (result == DB_DOWN)
        return db_reject_replica(db);
    if (result == DB_LOST || mysql_rollback(db->mysql) != 0)
        db_disconnect(db);
    if (result != DB_CONFLICT)
        LOG(result == DB_LOST || db->error_code == ER_QUERY_INTERRUPTED ? LOG_INFO : LOG_WARN,
            "a MySQL statement failed", "cause", db->error);
    return result;
}

static bool read_result(struct db *db, db_row_fn *on_row, void *context) {
    if (mysql_field_count(db->mysql) == 0) {
        if (mysql_insert_id(db->mysql))
            db->last_insert_id = mysql_insert_id(db->mysql);
        return true;
    }
    MYSQL_RES *rows = mysql_store_result(db->mysql);
    if (!rows)
        return false;
    for (MYSQL_ROW cells; on_row && (cells = mysql_fetch_row(rows));) {
        db->delivered_rows = true;
        on_row(context, &(struct db_row){db->statements_done, cells, mysql_fetch_lengths(rows)});
    }
    mysql_free_result(rows);
    return true;
}

bool db_connection_send(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    db->statements_done = 0;
    db->last_insert_id = 0;
    db->delivered_rows = false;
    int status = mysql_real_query(db->mysql, sql, strlen(sql));
    for (; status == 0; status = mysql_next_result(db->mysql)) {
        if (!read_result(db, on_row, context))
            break;
        db->statements_done++;
        if (!mysql_more_results(db->mysql))
            return true;
    }
    return false;
}

enum db_result db_connection_exchange(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    return db_connection_send(db, sql, on_row, context) ? DB_OK : db_connection_recover(db);
}
