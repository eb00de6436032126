#include "binlog/stream.h"

#include <mysql.h>
#include <string.h>

#ifdef MARIADB_PACKAGE_VERSION
#include <mariadb_rpl.h>
#endif

struct stream {
    struct db *db;
    MYSQL *mysql;
    bool open;
#ifndef MARIADB_PACKAGE_VERSION
    MYSQL_RPL rpl;
#endif
};

#ifdef MARIADB_PACKAGE_VERSION

static bool request(struct stream *stream, const struct binlog_source *source, uint32_t reader_id) {
    MARIADB_RPL *rpl = mariadb_rpl_init(stream->mysql);
    if (!rpl)
        return false;
    mariadb_rpl_optionsv(rpl, MARIADB_RPL_FILENAME, source->file, strlen(source->file));
    mariadb_rpl_optionsv(rpl, MARIADB_RPL_START, (unsigned long)source->offset);
    mariadb_rpl_optionsv(rpl, MARIADB_RPL_SERVER_ID, reader_id);
    bool sent = mariadb_rpl_open(rpl) == 0;
    mariadb_rpl_close(rpl);
    return sent;
}

static struct bytes receive(struct stream *stream) {
    unsigned long size = mysql_net_read_packet(stream->mysql);
    return (struct bytes){stream->mysql->net.read_pos, size, size == packet_error};
}

#else

static bool request(struct stream *stream, const struct binlog_source *source, uint32_t reader_id) {
    stream->rpl =
        (MYSQL_RPL){.file_name = source->file, .start_position = source->offset, .server_id = reader_id};
    return mysql_binlog_open(stream->mysql, &stream->rpl) == 0;
}

static struct bytes receive(struct stream *stream) {
    bool failed = mysql_binlog_fetch(stream->mysql, &stream->rpl) != 0;
    return (struct bytes){stream->rpl.buffer, stream->rpl.size, failed};
}

#endif

struct stream *stream_open(struct db *db, const struct binlog_source *source, uint32_t reader_id) {
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){.db = db, .mysql = db_handle(db)};
    stream->open = stream->mysql && request(stream, source, reader_id);
    return stream;
}

void stream_close(struct stream *stream) {
    db_disconnect(stream->db);
    g_free(stream);
}

/* A packet with an event starts with a zero. */
bool stream_read(struct stream *stream, struct bytes *event) {
    if (!stream->open)
        return false;
    *event = receive(stream);
    stream->open = bytes_number(event, 1) == 0 && !event->broken;
    return stream->open;
}

const char *stream_error(const struct stream *stream) {
    if (!stream->mysql)
        return db_error(stream->db);
    return mysql_errno(stream->mysql) ? mysql_error(stream->mysql) : "the server ended the stream";
}
