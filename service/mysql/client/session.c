#include "mysql/client/session.h"

#include "mysql/client/connection.h"
#include "mysql/client/identity.h"
#include "mysql/client/replica.h"
#include "mysql/client/sql.h"

#define UNLIMITED "18446744073709551615"

enum servers { ALL, MARIADB, MYSQL_8, SOME };

/* These are set so that no global value changes what our SQL does. Left out are variables without a global
 * value, which resetting the session clears; those that need a privilege to set; and those that only tune,
 * log, or govern SQL that priced does not use. */
static const struct variable {
    enum servers servers;
    const char *name, *value;
} variables[] = {
    /* How statements are read and results are written. */
    {ALL, "character_set_client", "utf8mb4"},
    {ALL, "character_set_results", "utf8mb4"},
    {ALL, "collation_connection", "utf8mb4_general_ci"},
    {ALL, "sql_mode", "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"},
    {ALL, "time_zone", "'+00:00'"},
    {ALL, "lc_messages", "en_US"},
    {ALL, "div_precision_increment", "4"},
    {ALL, "sql_auto_is_null", "OFF"},
    {SOME, "query_cache_type", "OFF"},

    /* Transactions. */
    {ALL, "autocommit", "ON"},
    {ALL, "completion_type", "NO_CHAIN"},
    {ALL, "unique_checks", "ON"},
    {ALL, "foreign_key_checks", "ON"},
    {MARIADB, "check_constraint_checks", "ON"},
    {SOME, "wsrep_dirty_reads", "OFF"},

    /* Limits that cut a result short or refuse a statement. */
    {ALL, "sql_select_limit", UNLIMITED},
    {ALL, "max_join_size", UNLIMITED},
    {ALL, "sql_big_selects", "ON"},
    {ALL, "sql_safe_updates", "OFF"},
    {ALL, "max_sort_length", "1024"},
    {ALL, "sort_buffer_size", "2097152"},
    {ALL, "group_concat_max_len", "1048576"},
    {ALL, "tmp_table_size", "16777216"},
    {ALL, "max_heap_table_size", "16777216"},
    {MARIADB, "tmp_disk_table_size", UNLIMITED},
    {MARIADB, "max_session_mem_used", "9223372036854775807"},

    /* Limits past which a list of keys becomes a scan, which locks other products' rows. */
    {MARIADB, "in_predicate_conversion_threshold", "0"},
    {MYSQL_8, "range_optimizer_max_mem_size", "0"},
    {SOME, "optimizer_max_sel_args", "16000"},
    {SOME, "optimizer_max_sel_arg_weight", "32000"},

    /* Time. The client gives up on a slow statement by itself. */
    {ALL, "innodb_lock_wait_timeout", "1"},
    {ALL, "lock_wait_timeout", "2"},
    {ALL, "net_read_timeout", "30"},
    {ALL, "net_write_timeout", "60"},
    {MYSQL_8, "max_execution_time", "0"},
    {MARIADB, "max_statement_time", "0"},
    {MARIADB, "idle_transaction_timeout", "0"},
    {MARIADB, "idle_readonly_transaction_timeout", "0"},
    {MARIADB, "idle_write_transaction_timeout", "0"},
};

/* Sets the variables that every server has, and asks which of the others this one has. */
static char *set_variables_sql(unsigned idle_timeout_seconds) {
    g_autoptr(GString) optional = g_string_new("''");
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "SET SESSION wait_timeout = %u", idle_timeout_seconds);
    for (const struct variable *v = variables; v < variables + G_N_ELEMENTS(variables); v++) {
        if (v->servers == SOME)
            g_string_append_printf(optional, ", '%s'", v->name);
        else if (v->servers == ALL)
            g_string_append_printf(sql, ", %s = %s", v->name, v->value);
        else /* Each server runs only its own kind of comment. */
            g_string_append_printf(sql, " /*%s , %s = %s */", v->servers == MARIADB ? "M!" : "!80000",
                                   v->name, v->value);
    }
    g_string_append_printf(sql,
                           ";SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE;"
                           "SHOW SESSION VARIABLES WHERE variable_name IN (%s)",
                           optional->str);
    return g_string_free(sql, FALSE);
}

static void add_optional_variable(void *sql, const struct db_row *row) {
    for (const struct variable *v = variables; v < variables + G_N_ELEMENTS(variables); v++)
        if (g_strcmp0(v->name, row->cells[0]) == 0 && g_strcmp0(v->value, row->cells[1]) != 0)
            g_string_append_printf(sql, "SET SESSION %s = %s;", v->name, v->value);
}

/* The reset undoes whatever init_connect did, such as opening a transaction, making a temporary table or
 * setting the clock, except for its choice of database. A role that it set stays: that is the account's. */
static bool reset_session(struct db *db) {
    g_autofree char *sql = set_variables_sql(db->flags & DB_LOCKS ? 4 : 3600);
    g_autoptr(GString) optional = g_string_new(NULL);
    if (mysql_reset_connection(db->mysql) == 0 &&
        db_connection_send(db, sql, add_optional_variable, optional) &&
        mysql_select_db(db->mysql, db->server->database) == 0 &&
        db_connection_send(db, g_string_append(optional, IDENTITY_NAME_PROCESS)->str, NULL, NULL))
        return true;
    db_connection_recover(db);
    return false;
}

/* Sets @server. The table prices_revision may be missing, not yet granted, or locked by a restore. That is no
 * reason to refuse the session: a statement that needs the table will fail by itself. */
static enum db_result identify(struct db *db) {
    if (db_connection_send(db, IDENTITY_NAME_TABLES, NULL, NULL))
        return DB_OK;
    unsigned code = mysql_errno(db->mysql);
    bool only_counter =
        code == ER_NO_SUCH_TABLE || code == ER_TABLEACCESS_DENIED_ERROR || code == ER_LOCK_WAIT_TIMEOUT;
    return only_counter ? DB_OK : db_connection_recover(db);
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

bool session_prepare(struct db *db) {
    struct server_traits traits = {0};
    if (!reset_session(db) ||
        db_connection_exchange(db,
                               "SELECT " DB_IS_READ_ONLY ", @@log_bin AND @@binlog_format = 'STATEMENT', "
                               "0 /*M! + 1 */, 0 /*!80022 + 1 */; SHOW GLOBAL VARIABLES LIKE 'wsrep_on'",
                               read_traits, &traits) != DB_OK)
        return false;
    if (traits.read_only) {
        db_reject_replica(db);
        return false;
    }
    if (traits.galera)
        db->server->shared = true;
    db->mariadb = traits.mariadb;
    db->says_replica = traits.says_replica;
    db->sees_replication = true;
    if (replica_check(db) != DB_OK || identify(db) != DB_OK)
        return false;
    /* A statement-format binlog forbids writes under READ COMMITTED. */
    return !traits.logs_statements ||
           db_connection_exchange(db, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", NULL,
                                  NULL) == DB_OK;
}
