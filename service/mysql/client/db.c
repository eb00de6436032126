#include "mysql/client/db.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/settings.h"
#include "mysql/client/identity.h"
#include "mysql/client/session.h"
#include "mysql/client/sql.h"

#include <errmsg.h>
#include <errno.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <string.h>
#include <unistd.h>

enum { CONNECT_TIMEOUT_S = 2, DEFAULT_PORT = 3306, QUICK_FAILURE_MS = 500 };

/* Codes that only one of the two servers' headers names. */
enum { MYSQL_LOCK_NOWAIT = 3572, MYSQL_IDLE_TIMEOUT = 4031, MARIADB_KILLED = 1927 };

static const char read_only_refusal[] = "the server is a read-only replica, not the primary";
static const char replica_refusal[] =
    "the server is a writable replica, not the primary. If it has been promoted, run STOP REPLICA; if it is "
    "a "
    "primary that also replicates, add ?replication=expected to PRICED_MYSQL_URL";
static const char cluster_refusal[] = "the server is a Galera node that is not part of a working cluster";

struct db_server {
    char *host, *user, *password, *database, *ca_file;
    unsigned port;
    bool tls, any_host_name, may_replicate;
    atomic_bool down, shared;
    atomic_bool strayed;             /* a session has reached a server that does not have the epoch */
    _Atomic int64_t limit_logged_in; /* the minute */
};

struct db {
    struct db_server *server;
    unsigned timeout_seconds;
    enum db_flags flags;
    MYSQL *mysql;
    unsigned statements_done, error_code;
    bool delivered_rows;
    bool mariadb, says_replica, sees_replication;
    const char *refusal;
    uint64_t last_insert_id;
    char error[MYSQL_ERRMSG_SIZE];
};

static bool read_options(const char *query, struct db_server *server) {
    g_auto(GStrv) options = g_strsplit(query ? query : "", "&", -1);
    for (char **option = options; *option; option++) {
        if (strcmp(*option, "verify=ca") == 0)
            server->any_host_name = true;
        else if (strcmp(*option, "replication=expected") == 0)
            server->shared = server->may_replicate = true;
        else
            return false;
    }
    return true;
}

struct db_server *db_server_new(const char *url, const char *ca_file, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    bool tls = strcmp(scheme, "mysqls") == 0;
    if ((!tls && strcmp(scheme, "mysql") != 0) || !g_uri_get_host(uri) || strlen(g_uri_get_path(uri)) < 2 ||
        g_uri_get_fragment(uri)) {
        settings_refuse(error, "PRICED_MYSQL_URL must look like mysql://user:password@host:port/database "
                               "(mysqls:// for TLS), with any @ / ? # %% in the password percent-encoded");
        return NULL;
    }
    struct db_server options = {0};
    if (!read_options(g_uri_get_query(uri), &options)) {
        settings_refuse(error,
                        "PRICED_MYSQL_URL takes only verify=ca and replication=expected after a ?, and "
                        "any @ / ? # %% in the password must be percent-encoded");
        return NULL;
    }
    if (options.any_host_name && !*ca_file) { /* A public authority signs for anybody. */
        settings_refuse(error, "verify=ca in PRICED_MYSQL_URL needs mysqls:// and PRICED_MYSQL_CA");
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
    struct db_server *server = g_memdup2(&options, sizeof options);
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

static void remember_error(struct db *db) {
    db->error_code = mysql_errno(db->mysql);
    db->refusal = NULL;
    g_strlcpy(db->error, mysql_error(db->mysql), sizeof db->error);
}

static enum db_result refuse_server(struct db *db, unsigned code, const char *refusal) {
    db->error_code = code;
    db->refusal = refusal;
    g_strlcpy(db->error, refusal, sizeof db->error);
    db_disconnect(db);
    note_reachable(db, false);
    return DB_DOWN;
}

static enum db_result recover(struct db *db) {
    remember_error(db);
    enum db_result result = classify(db->error_code);
    if (db->error_code == ER_UNKNOWN_COM_ERROR)
        return refuse_server(db, db->error_code, cluster_refusal);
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

static bool send_statements(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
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

static enum db_result exchange(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    return send_statements(db, sql, on_row, context) ? DB_OK : recover(db);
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

static void read_replication_threads(void *running, const struct db_row *row, unsigned column) {
    *(bool *)running |=
        g_strcmp0(row->cells[column], "No") != 0 || g_strcmp0(row->cells[column + 1], "No") != 0;
}

static void read_mysql_replication(void *running, const struct db_row *row) {
    read_replication_threads(running, row, 10);
}

static void read_mariadb_replication(void *running, const struct db_row *row) {
    read_replication_threads(running, row, 12);
}

static void read_applier_count(void *running, const struct db_row *row) {
    *(bool *)running |= sql_number(row, 1) > 0;
}

/* The replica's status takes a privilege. MariaDB tells anybody how many of its threads apply changes. */
static enum db_result check_replication(struct db *db) {
    if (db->server->may_replicate)
        return DB_OK;
    bool running = false;
    const char *status = db->mariadb        ? "SHOW ALL SLAVES STATUS"
                         : db->says_replica ? "SHOW REPLICA STATUS"
                                            : "SHOW SLAVE STATUS";
    if (db->sees_replication &&
        !send_statements(db, status, db->mariadb ? read_mariadb_replication : read_mysql_replication,
                         &running)) {
        if (classify(mysql_errno(db->mysql)) != DB_REFUSED)
            return recover(db);
        db->sees_replication = false;
        if (!db->mariadb) /* Then only the beats that it replays can give a replica away. */
            db_note_shared(db);
    }
    if (!db->sees_replication && db->mariadb &&
        !send_statements(db, "SHOW GLOBAL STATUS LIKE 'Slaves_running'", read_applier_count, &running))
        return recover(db);
    if (!running)
        return DB_OK;
    metric_add(METRIC_MYSQL_REPLICA, 1);
    return refuse_server(db, ER_OPTION_PREVENTS_STATEMENT, replica_refusal);
}

/* The counter may be missing, not yet granted, or locked by a restore. Whoever needs it will find out. */
static enum db_result identify(struct db *db) {
    if (send_statements(db, IDENTITY_NAME_TABLES, NULL, NULL))
        return DB_OK;
    unsigned code = mysql_errno(db->mysql);
    bool only_counter =
        code == ER_NO_SUCH_TABLE || code == ER_TABLEACCESS_DENIED_ERROR || code == ER_LOCK_WAIT_TIMEOUT;
    return only_counter ? DB_OK : recover(db);
}

struct server_traits {
    bool read_only, logs_statements, mariadb, says_replica, galera;
};

static void read_traits(void *context, const struct db_row *row) {
    struct server_traits *traits = context;
    if (row->statement == 0)
        *traits = (struct server_traits){sql_number(row, 0), sql_number(row, 1), sql_number(row, 2),
                                         sql_number(row, 3), false};
    else
        traits->galera = g_strcmp0(row->cells[1], "ON") == 0;
}

/* The reset undoes whatever init_connect did, such as opening a transaction, making a temporary table or
 * setting the clock, except for its choice of database. A role that it set stays: that is the account's. */
static bool clean_session(struct db *db) {
    g_autofree char *pins = session_pin_sql(db->flags & DB_LOCKS ? 4 : 3600);
    g_autoptr(GString) more_pins = g_string_new(NULL);
    if (mysql_reset_connection(db->mysql) == 0 &&
        send_statements(db, pins, session_add_optional, more_pins) &&
        mysql_select_db(db->mysql, db->server->database) == 0 &&
        send_statements(db, g_string_append(more_pins, IDENTITY_NAME_PROCESS)->str, NULL, NULL))
        return true;
    recover(db);
    return false;
}

static bool prepare_session(struct db *db) {
    struct server_traits traits = {0};
    if (!clean_session(db) ||
        exchange(db,
                 "SELECT " DB_IS_READ_ONLY ", @@log_bin AND @@binlog_format = 'STATEMENT', "
                 "0 /*M! + 1 */, 0 /*!80022 + 1 */; SHOW GLOBAL VARIABLES LIKE 'wsrep_on'",
                 read_traits, &traits) != DB_OK)
        return false;
    if (traits.read_only) {
        db_reject_replica(db);
        return false;
    }
    if (traits.galera)
        db_note_shared(db);
    db->mariadb = traits.mariadb;
    db->says_replica = traits.says_replica;
    db->sees_replication = true;
    if (check_replication(db) != DB_OK || identify(db) != DB_OK)
        return false;
    /* A statement-format binlog forbids writes under READ COMMITTED. */
    return !traits.logs_statements ||
           exchange(db, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", NULL, NULL) == DB_OK;
}

static bool is_connection_limit(unsigned code) {
    return code == ER_CON_COUNT_ERROR || code == ER_TOO_MANY_USER_CONNECTIONS ||
           code == ER_USER_LIMIT_REACHED;
}

/* The server is up, and the sessions that it has let in go on working. */
static void note_connection_limit(struct db *db) {
    int64_t minute = clock_ms() / 60000 + 1;
    if (atomic_exchange(&db->server->limit_logged_in, minute) != minute)
        LOG(LOG_WARN, "MySQL takes no more connections", "cause", db->error);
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
    if (is_connection_limit(db->error_code))
        note_connection_limit(db);
    else
        note_reachable(db, false);
    return false;
}

enum db_result db_run(struct db *db, const char *sql, db_row_fn *on_row, void *context) {
    if (!ensure_connected(db)) {
        db->statements_done = 0;
        return DB_DOWN;
    }
    enum db_result result = exchange(db, sql, on_row, context);
    if (result == DB_OK) {
        db->refusal = NULL;
        note_reachable(db, true);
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

/* Connecting makes the same check. */
enum db_result db_check_primary(struct db *db) {
    if (atomic_exchange(&db->server->strayed, false))
        db_disconnect(db);
    int64_t started = clock_ms();
    enum db_result result = db->mysql ? check_replication(db) : DB_OK;
    return result == DB_LOST && clock_ms() - started < QUICK_FAILURE_MS ? DB_OK : result;
}

enum db_result db_reject_replica(struct db *db) {
    metric_add(METRIC_MYSQL_REPLICA, 1);
    return refuse_server(db, ER_OPTION_PREVENTS_STATEMENT, read_only_refusal);
}

void db_note_shared(struct db *db) {
    db->server->shared = true;
}

bool db_is_shared(const struct db *db) {
    return db->server->shared;
}

void db_leave_other_server(struct db *db) {
    db->server->strayed = true;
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
           (classify(db->error_code) == DB_LOST && db->error_code != CR_SSL_CONNECTION_ERROR);
}

void *db_handle(struct db *db) {
    return ensure_connected(db) ? db->mysql : NULL;
}
