#include "mysql/client/replica.h"

#include "base/metrics.h"
#include "mysql/client/connection.h"
#include "mysql/client/sql.h"

static const char refusal[] =
    "the server is a writable replica, not the primary. If it has been promoted, run STOP REPLICA; if it is "
    "a primary that also replicates, add ?replication=expected to PRICED_MYSQL_URL";

/* `column` says whether the I/O thread runs, and the next one whether the SQL thread does. */
static bool threads_run(const struct db_row *row, unsigned column) {
    return g_strcmp0(row->cells[column], "No") != 0 || g_strcmp0(row->cells[column + 1], "No") != 0;
}

static void read_mysql_replication(void *running, const struct db_row *row) {
    *(bool *)running |= threads_run(row, 10);
}

static void read_mariadb_replication(void *running, const struct db_row *row) {
    *(bool *)running |= threads_run(row, 12);
}

static void read_applier_count(void *running, const struct db_row *row) {
    *(bool *)running |= sql_number(row, 1) > 0;
}

/* Reading the replica status takes a privilege. Without it, MariaDB still tells how many of its threads apply
 * changes. */
enum db_result replica_check(struct db *db) {
    if (db->server->may_replicate)
        return DB_OK;
    bool running = false;
    const char *status = db->mariadb        ? "SHOW ALL SLAVES STATUS"
                         : db->says_replica ? "SHOW REPLICA STATUS"
                                            : "SHOW SLAVE STATUS";
    if (db->sees_replication &&
        !db_connection_send(db, status, db->mariadb ? read_mariadb_replication : read_mysql_replication,
                            &running)) {
        if (db_connection_classify(mysql_errno(db->mysql)) != DB_REFUSED)
            return db_connection_recover(db);
        db->sees_replication = false;
        if (!db->mariadb) /* Then a replica shows only in the heartbeats that it replays. */
            db->server->shared = true;
    }
    if (!db->sees_replication && db->mariadb &&
        !db_connection_send(db, "SHOW GLOBAL STATUS LIKE 'Slaves_running'", read_applier_count, &running))
        return db_connection_recover(db);
    if (!running)
        return DB_OK;
    metric_add(METRIC_MYSQL_REPLICA, 1);
    return db_connection_refuse(db, ER_OPTION_PREVENTS_STATEMENT, refusal);
}
