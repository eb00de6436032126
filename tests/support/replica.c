#include "support/replica.h"

struct db *replica_start(const struct db *primary) {
    struct db *replica = db_private(LIST("--read-only", "--relay-log=relay"));
    if (replica->mariadb)
        db_query(replica,
                 "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = '" DB_USER
                 "', MASTER_PASSWORD = '" DB_PASSWORD "', MASTER_USE_GTID = no",
                 primary->port);
    else
        db_query(replica,
                 "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = "
                 "'" DB_USER "', SOURCE_PASSWORD = '" DB_PASSWORD "', GET_SOURCE_PUBLIC_KEY = 1",
                 primary->port);
    db_query(replica, "START REPLICA");
    return replica;
}

void replica_catch_up(struct db *replica, struct db *primary) {
    const char *status = db_query(primary, "SHOW %s STATUS", primary->mariadb ? "MASTER" : "BINARY LOG");
    char **cells = scope_own(g_strsplit(status, "\t", -1), (GDestroyNotify)g_strfreev);
    eventually(db_number(replica, "SELECT COALESCE(%s_POS_WAIT('%s', %s, 1), -1)",
                         replica->mariadb ? "MASTER" : "SOURCE", cells[0], cells[1]) >= 0);
}

void replica_pause(struct db *replica) {
    db_query(replica, "STOP REPLICA SQL_THREAD");
}

void replica_promote(struct db *replica) {
    db_query(replica, "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF");
}
