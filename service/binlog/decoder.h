/* Turns binlog events into the keys that outside transactions touched. It does no I/O and trusts no byte.
 * Only keys are decoded: what a row now holds is read from the table, under a lock. */
#pragma once

#include "binlog/rows.h"

/* A transaction with more keys than this is left to a sweep, so that memory stays bounded. */
enum { BINLOG_MOST_KEYS = 50000 };

enum binlog_result {
    BINLOG_NOTHING,
    BINLOG_HEARTBEAT,
    BINLOG_KEYS,   /* a transaction ended: see `keys` */
    BINLOG_SWEEP,  /* `prices` may have changed in a way that names no keys: see `cause` */
    BINLOG_REOPEN, /* the same, and the table's layout or the server's settings may have changed too */
};

struct binlog {
    /* Results, valid until the next event. */
    GPtrArray *keys; /* "list:id" */
    const char *cause;

    const char *database;
    bool checksums, in_transaction, ended;
    bool own;    /* the transaction is one of the service's */
    bool mapped; /* it has given `prices` the number `table_id` */
    uint64_t table_id;
    struct row_layout layout;
};

/* `database` must outlive the decoder. The columns are those of `prices`, counted from 0. */
void binlog_init(struct binlog *binlog, const char *database, size_t id_column, size_t list_column);
void binlog_clear(struct binlog *binlog);

enum binlog_result binlog_decode(struct binlog *binlog, const uint8_t *event, size_t length);
