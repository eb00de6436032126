#include "mysql/db.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/settings.h"
#include "mysql/sql.h"

#include <errmsg.h>
#include <errno.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <string.h>
#include <unistd.h>

enum { CONNECT_TIMEOUT_S = 2, DEFAULT_PORT = 3306, QUICK_FAILURE_MS = 500 };

/* Codes that only one of the two servers' headers names. */
enum { MYSQL_LOCK_NOWAIT = 3572, MYSQL_IDLE_TIMEOUT = 4031, MARIADB_KILLED = 1927 };

struct db_server {
    char *host, *user, *password, *database, *ca_file;
    unsigned port;
    bool tls;
    atomic_bool down;
};

struct db {
    struct db_server *server;
    unsigned timeout_seconds;
    enum db_flags flags;
    MYSQL *mysql;
    unsigned statements_done, error_code;
    bool delivered_rows;
    uint64_t last_insert_id;
    char error[MYSQL_ERRMSG_SIZE];
};

struct db_server *db_server_new(const char *url, const char *ca_file, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    bool tls = strcmp(scheme, "mysqls") == 0;
    if ((!tls && strcmp(scheme, "mysql") != 0) || !g_uri_get_host(uri) || strlen(g_uri_get_path(uri)) < 2 ||
        g_uri_get_query(uri) || g_uri_get_fragment(uri)) {
        settings_refuse(error, "PRICED_MYSQL_URL must look like mysql://user:password@host:port/database "
                               "(mysqls:// for TLS), with any @ / ? # %% in the password percent-encoded");
        return NULL;
    }
    if (*ca_file && !tls) {
        settings_refuse(error, "PRICED_MYSQL_CA is set, but PRICED_MYSQL_URL does not start with mysqls://");
        return NULL;
    }
    if (*ca_file && access(ca_file, R_OK) != 0) {
        settings_refuse(error, "PRICED_MYSQL_CA: cannot read %s: %s", ca_file, g_strerror(errno));
        return NULL;
    }
    mysql_library_init(0, NULL, NULL);
    struct db_server *server = g_new0(struct db_server, 1);
    server->host = g_strdup(g_uri_get_host(uri));
    server->user = g_strdup(g_uri_get_user(uri));
    server->password = g_strdup(g_uri_get_password(uri));
    server->database = g_strdup(g_uri_get_path(uri) + 1);
    server->ca_file = g_strdup(*ca_file ? ca_file : "/etc/ssl/certs/ca-certificates.crt");
    server->port = g_uri_get_port(uri) > 0 ? (unsigned)g_uri_get_port(uri) : DEFAULT_PORT;
    server->tls = tls;
    return server;
}

void db_server_free(struct db_server *server) {
    g_free(server->host);
    g_free(server->user);
    g_free(server->password);
    g_free(server->database);
    g_free(server->ca_file);
    g_free(server);
    mysql_library_end();
}

struct db *db_new(struct db_server *server, unsigned timeout_seconds, enum db_flags flags) {
    struct db *db = g_new(struct db, 1);
    *db = (struct db){.server = server, .timeout_seconds = timeout_seconds, .flags = flags};
    return db;
}

void db_disconnect(struct db *db) {
    g_clear_pointer(&db->mysql, mysql_close);
}

void db_free(struct db *db) {
    db_disconnect(db);
    g_free(db);
}

static void note_reachable(struct db *db, bool reachable) {
    if (db->server->down != reachable)
        return;
    db->server->down = !reachable;
    if (reachable)
        LOG(LOG_INFO, "MySQL is reachable again");
    else
        LOG(LOG_WARN, "MySQL is out of reach", "cause", db->error);
}

static enum db_result classify(unsigned code) {
    switch (code) {
    case ER_LOCK_WAIT_TIMEOUT:
    case MYSQL_LOCK_NOWAIT:
    case ER_LOCK_DEADLOCK:
    case ER_DUP_ENTRY:
    case ER_CHECKREAD:
    case ER_BAD_NULL_ERROR: /* how a commit stops itself when the counter is not as expected */
        return DB_HELD;
    case ER_OPTION_PREVENTS_STATEMENT:
    case ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION:
    case ER_READ_ONLY_MODE:
        return DB_DOWN;
    case ER_SERVER_SHUTDOWN:
    case MARIADB_KILLED:
    case MYSQL_IDLE_TIMEOUT:
        return DB_LOST;
    default:
        return (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || code == 0 ? DB_LOST : DB_REFUSED;
    }
}

static void remember_error(struct db *db) {
    db->error_code = mysql_errno(db->mysql);
    g_strlcpy(db->error, mysql_error(db->mysql), sizeof db->error);
}

static enum db_result recover(struct db *db) {
    remember_error(db);
    enum db_result result = classify(db->error_code);
    if (result == DB_DOWN)
        return db_reject_replica(db);
    if (result == DB_LOST || mysql_rollback(db->mysql) != 0)
        db_disconnect(db);
    if (result != DB_HELD)
        LOG(result == DB_LOST ? LOG_INFO : LOG_WARN, "a MySQL statement failed", "cause", db->error);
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

static enum db_result exchange(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    db->statements_done = 0;
    db->last_insert_id = 0;
    db->delivered_rows = false;
    int status = mysql_real_query(db->mysql, sql, strlen(sql));
    for (; status == 0; status = mysql_next_result(db->mysql)) {
        if (!read_result(db, on_row, context))
            break;
        db->statements_done++;
        if (!mysql_more_results(db->mysql))
            return DB_OK;
    }
    return recover(db);
}

static void set_tls_options(MYSQL *mysql, const struct db_server *server) {
    if (server->tls)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, server->ca_file);
#ifdef MARIADB_PACKAGE_VERSION
    my_bool tls = (my_bool)server->tls;
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &tls);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &tls);
#else
    mysql_options(mysql, MYSQL_OPT_SSL_MODE,
                  &(unsigned){server->tls ? SSL_MODE_VERIFY_IDENTITY : SSL_MODE_DISABLED});
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
#endif
}

/* The upper bits of UUID_SHORT() are the server's start time, on MySQL and MariaDB alike. */
#define IDENTIFY                                                                               \
    "SET @server = SHA2(CONCAT_WS(' ', @@server_id, @@hostname, @@port, UUID_SHORT() >> 24, "  \
    "(SELECT MAX(create_time) FROM information_schema.tables WHERE table_schema = DATABASE() " \
    "AND table_name IN ('price_changes', 'price_states', 'prices_revision'))), 256)"

struct server_traits {
    bool read_only, logs_statements;
};

static void read_traits(void *context, const struct db_row *row) {
    *(struct server_traits *)context = (struct server_traits){sql_number(row, 0), sql_number(row, 1)};
}

static bool prepare_session(struct db *db) {
    g_autofree char *sql =
        g_strdup_printf("SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = "
                        "'+00:00', autocommit = 1, "
                        "innodb_lock_wait_timeout = 1, lock_wait_timeout = 2, wait_timeout = %d "
                        "/*M! , in_predicate_conversion_threshold = 0 */;"
                        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;" IDENTIFY ";"
                        "SELECT " DB_IS_READ_ONLY ", @@log_bin AND @@binlog_format = 'STATEMENT'",
                        db->flags & DB_LOCKS ? 4 : 3600);
    struct server_traits traits = {0};
    if (exchange(db, sql, read_traits, &traits) != DB_OK)
        return false;
    if (traits.read_only) {
        db_reject_replica(db);
        return false;
    }
    /* A statement-format binlog forbids writes under READ COMMITTED. */
    return !traits.logs_statements ||
           exchange(db, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", NULL, NULL) == DB_OK;
}

static bool ensure_connected(struct db *db) {
    const struct db_server *server = db->server;
    if (db->mysql || (server->down && db->flags & DB_FAILS_FAST))
        return db->mysql != NULL;
    db->mysql = mysql_init(NULL);
    mysql_options(db->mysql, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    mysql_options(db->mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){CONNECT_TIMEOUT_S});
    mysql_options(db->mysql, MYSQL_OPT_READ_TIMEOUT, &db->timeout_seconds);
    mysql_options(db->mysql, MYSQL_OPT_WRITE_TIMEOUT, &db->timeout_seconds);
    mysql_options(db->mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(db->mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set_tls_options(db->mysql, server);
    bool connected =
        mysql_real_connect(db->mysql, server->host, server->user, server->password, server->database,
                           server->port, NULL, CLIENT_MULTI_STATEMENTS) != NULL;
    if (!connected)
        remember_error(db);
    if (connected && prepare_session(db))
        return true;
    db_disconnect(db);
    note_reachable(db, false);
    return false;
}

enum db_result db_run(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    if (!ensure_connected(db)) {
        db->statements_done = 0;
        return DB_DOWN;
    }
    enum db_result result = exchange(db, sql, on_row, context);
    if (result == DB_OK)
        note_reachable(db, true);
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
    if (db->mysql && db->flags & DB_LOCKS && mysql_ping(db->mysql) != 0)
        db_disconnect(db);
}

enum db_result db_identify(struct db *db) {
    return db_query(db, IDENTIFY, NULL, NULL);
}

enum db_result db_reject_replica(struct db *db) {
    db->error_code = ER_OPTION_PREVENTS_STATEMENT;
    g_strlcpy(db->error, "the server is a read-only replica, not the primary", sizeof db->error);
    metric_add(METRIC_MYSQL_REPLICA, 1);
    db_disconnect(db);
    note_reachable(db, false);
    return DB_DOWN;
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
    return classify(db->error_code) == DB_LOST && db->error_code != CR_SSL_CONNECTION_ERROR;
}

void *db_handle(struct db *db) {
    return ensure_connected(db) ? db->mysql : NULL;
}
