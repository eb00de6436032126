#include "binlog/decoder.h"

#include <string.h>

enum event_type {
    QUERY = 2,
    FORMAT_DESCRIPTION = 15,
    XID = 16,
    LOAD_QUERY = 18,
    TABLE_MAP = 19,
    WRITE_ROWS_V1 = 23,
    UPDATE_ROWS_V1,
    DELETE_ROWS_V1,
    HEARTBEAT = 27,
    WRITE_ROWS_V2 = 30,
    UPDATE_ROWS_V2,
    DELETE_ROWS_V2,
    XA_PREPARE = 38,
    PARTIAL_UPDATE_ROWS = 39,
    COMPRESSED_TRANSACTION = 40,
    HEARTBEAT_V2 = 41,
    MARIADB_GTID = 162,
    MARIADB_COMPRESSED_QUERY = 165,
    MARIADB_COMPRESSED_ROWS_FIRST = 166,
    MARIADB_COMPRESSED_ROWS_LAST = 171,
};

enum { CHECKSUM_SIZE = 4, TABLE_ID_SIZE = 6, FLAG_IGNORABLE = 0x80, GTID_STANDALONE = 1 };

/* Rotations, GTID bookkeeping, a statement's variables and files, and annotations. */
static const uint8_t harmless_types[] = {3,  4,  5,  9,  11, 13, 14,  17,  28,  29,
                                         33, 34, 35, 36, 37, 42, 160, 161, 163, 164};

void binlog_init(struct binlog *binlog, const char *database, size_t id_column, size_t list_column) {
    *binlog = (struct binlog){.keys = g_ptr_array_new_with_free_func(g_free),
                              .database = database,
                              .layout = {.id_column = id_column, .list_column = list_column}};
}

void binlog_clear(struct binlog *binlog) {
    g_ptr_array_unref(binlog->keys);
}

static bool starts_with(struct bytes text, const char *word) {
    return text.left >= strlen(word) && g_ascii_strncasecmp((const char *)text.at, word, strlen(word)) == 0;
}

static bool equals(struct bytes text, const char *word) {
    return text.left == strlen(word) && starts_with(text, word);
}

static bool is_in_name(uint8_t byte) {
    return g_ascii_isalnum(byte) || byte == '_';
}

static bool mentions(struct bytes text, const char *name) {
    size_t length = strlen(name);
    for (bool inside = false; text.left >= length; inside = is_in_name((uint8_t)bytes_number(&text, 1)))
        if (!inside && starts_with(text, name) && (text.left == length || !is_in_name(text.at[length])))
            return true;
    return false;
}

static enum binlog_result reopen(struct binlog *binlog, const char *cause) {
    binlog->ended = true;
    binlog->cause = cause;
    return BINLOG_REOPEN;
}

/* The service's own transactions are skipped. They are known by their update of `prices_revision`, which
 * comes after that of `prices`, so nothing can be decided before the end. */
static enum binlog_result end_transaction(struct binlog *binlog) {
    binlog->ended = true;
    if (binlog->own)
        return BINLOG_NOTHING;
    if (binlog->cause)
        return BINLOG_SWEEP;
    return binlog->keys->len > 0 ? BINLOG_KEYS : BINLOG_NOTHING;
}

static enum binlog_result read_statement(struct binlog *binlog, uint64_t type, struct bytes body) {
    bytes_take(&body, 8); /* thread and duration */
    uint64_t database_length = bytes_number(&body, 1);
    bytes_take(&body, 2); /* error code */
    bytes_take(&body, bytes_number(&body, 2) + (type == LOAD_QUERY ? 13 : 0));
    struct bytes database = bytes_take(&body, database_length);
    bytes_take(&body, 1);
    if (body.broken)
        return reopen(binlog, "a damaged event");
    if (equals(body, "BEGIN") || starts_with(body, "XA START")) {
        binlog->in_transaction = true;
        return BINLOG_NOTHING;
    }
    if (equals(body, "COMMIT") || equals(body, "ROLLBACK"))
        return end_transaction(binlog);
    if (type == MARIADB_COMPRESSED_QUERY) {
        binlog->cause = "a compressed statement";
    } else if (equals(database, binlog->database) || mentions(body, binlog->database)) {
        binlog->own |= mentions(body, "UPDATE prices_revision");
        if (mentions(body, "prices"))
            binlog->cause = binlog->in_transaction ? "a statement logged as text" : "TRUNCATE or DDL";
    }
    if (binlog->in_transaction)
        return BINLOG_NOTHING;
    return binlog->cause ? reopen(binlog, binlog->cause) : end_transaction(binlog);
}

static struct bytes take_name(struct bytes *body) {
    struct bytes name = bytes_take(body, bytes_number(body, 1));
    bytes_take(body, 1);
    return name;
}

static enum binlog_result read_table_map(struct binlog *binlog, struct bytes body) {
    uint64_t table_id = bytes_number(&body, TABLE_ID_SIZE);
    bytes_take(&body, 2); /* flags */
    bool ours = equals(take_name(&body), binlog->database);
    struct bytes table = take_name(&body);
    if (body.broken)
        return reopen(binlog, "a damaged event");
    binlog->own |= ours && equals(table, "prices_revision");
    if (ours && equals(table, "prices")) {
        binlog->mapped = true;
        binlog->table_id = table_id;
        rows_read_layout(&binlog->layout, body);
    }
    return BINLOG_NOTHING;
}

static void read_rows(struct binlog *binlog, uint64_t type, struct bytes body) {
    if (!binlog->mapped || bytes_number(&body, TABLE_ID_SIZE) != binlog->table_id || binlog->cause)
        return;
    bytes_take(&body, 2); /* flags */
    bool v2 = type >= WRITE_ROWS_V2;
    if (v2) /* Extra data, whose length counts itself. */
        bytes_take(&body, bytes_number(&body, 2) - 2);
    enum row_change change = (enum row_change)(type - (v2 ? WRITE_ROWS_V2 : WRITE_ROWS_V1));
    if (type > DELETE_ROWS_V2)
        binlog->cause = "compressed or partial rows";
    else if (!rows_read_keys(&binlog->layout, change, body, binlog->keys))
        binlog->cause = "rows that cannot be decoded";
    else if (binlog->keys->len > BINLOG_MOST_KEYS)
        binlog->cause = "a very large transaction";
}

static bool holds_rows(uint64_t type) {
    return (type >= WRITE_ROWS_V1 && type <= DELETE_ROWS_V1) ||
           (type >= WRITE_ROWS_V2 && type <= DELETE_ROWS_V2) || type == PARTIAL_UPDATE_ROWS ||
           (type >= MARIADB_COMPRESSED_ROWS_FIRST && type <= MARIADB_COMPRESSED_ROWS_LAST);
}

static enum binlog_result read_body(struct binlog *binlog, uint64_t type, uint64_t flags, struct bytes body) {
    switch (type) {
    case HEARTBEAT:
    case HEARTBEAT_V2:
        return BINLOG_HEARTBEAT;
    case MARIADB_GTID: /* stands in for BEGIN */
        bytes_take(&body, 12);
        binlog->in_transaction = !(bytes_number(&body, 1) & GTID_STANDALONE);
        return BINLOG_NOTHING;
    case QUERY:
    case LOAD_QUERY:
    case MARIADB_COMPRESSED_QUERY:
        return read_statement(binlog, type, body);
    case TABLE_MAP:
        return read_table_map(binlog, body);
    case XID:
    case XA_PREPARE:
        return end_transaction(binlog);
    case COMPRESSED_TRANSACTION:
        return reopen(binlog, "a compressed transaction");
    default:
        if (holds_rows(type))
            read_rows(binlog, type, body);
        else if (!(flags & FLAG_IGNORABLE) && !memchr(harmless_types, (int)type, sizeof harmless_types))
            return reopen(binlog, "an event of an unknown type");
        return BINLOG_NOTHING;
    }
}

enum binlog_result binlog_decode(struct binlog *binlog, const uint8_t *event, size_t length) {
    if (binlog->ended) {
        g_ptr_array_set_size(binlog->keys, 0);
        binlog->cause = NULL;
        binlog->ended = binlog->in_transaction = binlog->own = binlog->mapped = false;
    }
    struct bytes rest = {event, length, false};
    bytes_take(&rest, 4); /* time */
    uint64_t type = bytes_number(&rest, 1);
    bytes_take(&rest, 12); /* server id, size and position */
    uint64_t flags = bytes_number(&rest, 2);
    if (type == FORMAT_DESCRIPTION) { /* It ends with the file's algorithm, and room for a checksum. */
        bytes_take(&rest, rest.left - CHECKSUM_SIZE - 1);
        binlog->checksums = bytes_number(&rest, 1) != 0;
    }
    struct bytes body = bytes_take(&rest, rest.left - (binlog->checksums ? CHECKSUM_SIZE : 0));
    if (body.broken)
        return reopen(binlog, "a damaged event");
    return type == FORMAT_DESCRIPTION ? BINLOG_NOTHING : read_body(binlog, type, flags, body);
}
