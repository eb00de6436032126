#include "support/db.h"

#include <fcntl.h>
#include <mysql.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/stack.h"

static const char *tool(const char *name) {
    const char *folder = getenv("PRICED_TEST_MYSQL_BIN");
    return folder ? fmt("%s/%s", folder, name) : name;
}

static const char *server_binary(void) {
    return getenv("PRICED_TEST_MYSQL_BIN") ? tool("mysqld") : "/usr/sbin/mariadbd";
}

// Small, and never waiting for the disk. Commits still outlive a killed server.
static const char *const *storage_options(const struct db *db, const char *data) {
    const char *const *common =
        LIST("--no-defaults", fmt("--datadir=%s", data), fmt("--tmpdir=%s", db->folder),
             "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2",
             "--innodb-use-native-aio=0", "--innodb-doublewrite=0");
    return list_join(list_join(common, geteuid() == 0 ? LIST("--user=root") : NULL),
                     LIST(db->mariadb ? "--innodb-log-file-size=24M" : "--innodb-redo-log-capacity=32M"));
}

static void initialize(const struct db *db, const char *data) {
    const char *const *options = storage_options(db, data);
    if (db->mariadb)
        process_output(list_join(list_join(LIST(tool("mariadb-install-db")), options),
                                 LIST("--auth-root-authentication-method=normal", "--skip-test-db")));
    else
        process_output(list_join(list_join(LIST(server_binary()), options), LIST("--initialize-insecure")));
    unlink(fmt("%s/auto.cnf", data)); // each copy must make up its own server_uuid
}

// Initializing takes seconds and copying does not, so each server binary is initialized once per build.
static void copy_empty_data(const struct db *db) {
    struct stat binary;
    expect(stat(server_binary(), &binary) == 0);
    size_t mark = scope_mark();
    const char *empty = fmt(TEST_BUILD_FOLDER "/tests/empty-mysql-%jd", (intmax_t)binary.st_size);
    int lock = scope_own_fd(open(fmt("%s.lock", empty), O_RDWR | O_CREAT | O_CLOEXEC, 0644));
    expect(flock(lock, LOCK_EX) == 0);
    if (access(empty, F_OK) != 0) {
        const char *partial = fmt("%s.partial", empty);
        process_output(LIST("rm", "-rf", partial));
        initialize(db, partial);
        process_output(LIST("mv", partial, empty));
    }
    flock(lock, LOCK_UN);
    process_output(LIST("cp", "-r", empty, fmt("%s/data", db->folder)));
    scope_release(mark);
}

static void disconnect(void *thing) {
    struct db *db = thing;
    g_clear_pointer(&db->connection, mysql_close);
}

static bool connect_as_root(struct db *db) {
    if (db->connection)
        return true;
    db->connection = mysql_init(NULL);
    mysql_options(db->connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (!mysql_real_connect(db->connection, "localhost", "root", "", db->name, 0,
                            fmt("%s/socket", db->folder), CLIENT_MULTI_STATEMENTS))
        disconnect(db);
    return db->connection != NULL;
}

static void launch(struct db *db) {
    const char *const *argv =
        list_join(LIST(server_binary()), storage_options(db, fmt("%s/data", db->folder)));
    argv = list_join(argv, LIST("--bind-address=127.0.0.1", fmt("--port=%d", db->port),
                                fmt("--socket=%s/socket", db->folder), fmt("--server-id=%d", db->port),
                                "--skip-name-resolve", "--log-bin=binlog", "--binlog-format=ROW",
                                "--sync-binlog=0", "--max-connections=500", "--performance-schema=OFF",
                                db->mariadb ? "--debug-no-sync" : "--mysqlx=OFF"));
    process_launch(db->process, list_join(argv, db->options), NULL, NULL);
    eventually(connect_as_root(db) || !process_running(db->process));
    expect(process_running(db->process));
}

// Kept out of the binlog, since every server makes its own account and database.
static void create_database(struct db *db, unsigned number) {
    db_query(db, "SET sql_log_bin = 0; CREATE DATABASE priced_%u; USE priced_%u; SET sql_log_bin = 1", number,
             number);
    db->name = fmt("priced_%u", number);
}

struct db *db_private(const char *const *options) {
    stack_must_be_own();
    struct db *db = scope_alloc(sizeof *db);
    db->mariadb = !getenv("PRICED_TEST_MYSQL_BIN") || access(tool("mariadbd"), X_OK) == 0;
    db->folder = temp_folder();
    db->port = port_reserve();
    db->options = list_join(options, NULL);
    copy_empty_data(db);
    db->process = process_new(fmt("MySQL on port %d", db->port));
    scope_own(db, disconnect);
    launch(db);
    db_query(db, "SET sql_log_bin = 0; DROP USER IF EXISTS root@'127.0.0.1', root@'::1';"
                 "CREATE USER " DB_USER " IDENTIFIED BY '" DB_PASSWORD "';"
                 "GRANT ALL ON `priced\\_%%`.* TO " DB_USER ";"
                 "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " DB_USER);
    create_database(db, 0);
    return db;
}

struct db *db_shared(void) {
    static struct db *server;
    static unsigned databases;
    if (!server) {
        size_t mark = scope_mark();
        server = db_private(NULL);
        scope_keep(mark);
    }
    struct db *db = db_session(server);
    create_database(db, ++databases);
    return db;
}

struct db *db_session(const struct db *db) {
    struct db *session = scope_alloc(sizeof *session);
    *session = *db;
    session->connection = NULL;
    return scope_own(session, disconnect);
}

const char *db_url(const struct db *db, int port) {
    return fmt("mysql://" DB_USER ":" DB_PASSWORD "@127.0.0.1:%d/%s", port, db->name);
}

static void append_rows(GString *text, MYSQL_RES *result) {
    unsigned columns = mysql_num_fields(result);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));)
        for (unsigned i = 0; i < columns; i++)
            g_string_append_printf(text, "%s%c", row[i] ? row[i] : "NULL", i + 1 < columns ? '\t' : '\n');
    mysql_free_result(result);
}

// Returns the rows, or NULL after an error.
G_GNUC_PRINTF(3, 0)
static const char *execute(struct db *db, bool must_succeed, const char *format, va_list arguments) {
    const char *sql = scope_own(g_strdup_vprintf(format, arguments), g_free);
    expect(connect_as_root(db));
    GString *text = g_string_new(NULL);
    int state = mysql_query(db->connection, sql);
    for (; state == 0; state = mysql_next_result(db->connection)) {
        MYSQL_RES *result = mysql_store_result(db->connection);
        if (result)
            append_rows(text, result);
        else if (mysql_errno(db->connection))
            break;
    }
    g_string_truncate(text, text->len ? text->len - 1 : 0);
    const char *rows = scope_own(g_string_free(text, false), g_free);
    if (state != -1 && must_succeed)
        test_fail("%s, in: %.500s", mysql_error(db->connection), sql);
    return state == -1 ? rows : NULL;
}

#define EXECUTE(rows, must_succeed)                        \
    va_list arguments;                                     \
    va_start(arguments, format);                           \
    (rows) = execute(db, must_succeed, format, arguments); \
    va_end(arguments)

const char *db_query(struct db *db, const char *format, ...) {
    const char *rows = NULL;
    EXECUTE(rows, true);
    return rows;
}

int64_t db_number(struct db *db, const char *format, ...) {
    const char *rows = NULL;
    EXECUTE(rows, true);
    gint64 number = 0;
    if (!g_ascii_string_to_signed(rows, 10, INT64_MIN, INT64_MAX, &number, NULL))
        test_fail("expected a number, got \"%s\" from: %s", rows, format);
    return number;
}

unsigned db_try(struct db *db, const char *format, ...) {
    const char *rows = NULL;
    EXECUTE(rows, false);
    return rows ? 0 : mysql_errno(db->connection);
}

void db_stop(struct db *db) {
    process_signal(db->process, SIGCONT);
    disconnect(db);
    process_signal(db->process, SIGTERM);
    eventually(!process_running(db->process));
}

void db_kill(struct db *db) {
    process_signal(db->process, SIGKILL);
    disconnect(db);
}

void db_restart(struct db *db) {
    db_stop(db);
    launch(db);
}

static const char *const *client_command(const struct db *db, const char *name) {
    return list_join(LIST(tool(name), "--no-defaults", "--user=root", fmt("--socket=%s/socket", db->folder)),
                     LIST(db->name));
}

const char *db_dump_tables(const struct db *db, const char *const *tables) {
    const char *path = temp_file("dump.sql", "");
    const char *const *dump =
        list_join(client_command(db, db->mariadb ? "mariadb-dump" : "mysqldump"), tables);
    process_output(
        list_join(dump, LIST("--single-transaction", "--hex-blob", fmt("--result-file=%s", path))));
    return path;
}

const char *db_dump(const struct db *db) {
    return db_dump_tables(db, NULL);
}

void db_restore(const struct db *db, const char *dump_path) {
    const char *const *client = client_command(db, db->mariadb ? "mariadb" : "mysql");
    expect(process_run(client, NULL, file_text(dump_path)).status == 0);
}

struct db *db_hold_row(struct db *db, const char *id) {
    struct db *session = db_session(db);
    db_query(session,
             "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION;"
             "SELECT 1 FROM prices WHERE product_id = '%s' AND price_list = 'default' FOR UPDATE",
             id);
    return session;
}
