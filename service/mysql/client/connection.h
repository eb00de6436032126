/* Internal to db.h: the client library's connection, and what its errors mean. Nothing here reconnects. */
#pragma once

#include "mysql/client/db.h"

#include <mysql.h>
#include <mysqld_error.h>
#include <stdatomic.h>

/* A connection that is lost sooner than this had died while idle, and the call can be repeated. */
enum { QUICK_FAILURE_MS = 500 };

struct db_server {
    char *host, *user, *password, *database, *ca_file;
    unsigned port;
    bool tls, any_host_name, may_replicate;
    atomic_bool down, shared;
    _Atomic(const char *) logged_refusal; /* since it was last reachable */
    atomic_bool reached_other_server;     /* a session has reached a server that does not have the epoch */
    _Atomic int64_t limit_logged_minute;  /* when "no more connections" was last logged */
};

struct db {
    struct db_server *server;
    unsigned timeout_seconds;
    enum db_flags flags;
    MYSQL *mysql;
    unsigned statements_done, error_code;
    bool delivered_rows;
    bool mariadb;
    bool says_replica;     /* it knows SHOW REPLICA STATUS */
    bool sees_replication; /* the account may run that, as far as is known */
    const char *refusal;
    uint64_t last_insert_id;
    char error[MYSQL_ERRMSG_SIZE];
};

bool db_connection_open(struct db *db);

/* After false, call db_connection_recover() unless the error is harmless. It rolls back or disconnects. */
bool db_connection_send(struct db *db, const char *sql, db_row_fn *on_row, void *context);
enum db_result db_connection_recover(struct db *db);

/* Both in one. */
enum db_result db_connection_exchange(struct db *db, const char *sql, db_row_fn *on_row, void *context);

enum db_result db_connection_classify(unsigned code);

/* Disconnects from a server that must not be used. `refusal` is a constant. Returns DB_DOWN. */
enum db_result db_connection_refuse(struct db *db, unsigned code, const char *refusal);

void db_connection_note_reachable(struct db *db, bool reachable);
