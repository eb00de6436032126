/* The replication protocol, through either client library. Both hand over events as raw bytes, since
 * MariaDB's own parser misreads several of MySQL's. */
#pragma once

#include "binlog/bytes.h"
#include "binlog/source.h"

struct stream;

/* Takes the session over until stream_close(), which disconnects it. `reader_id` must differ from the server
 * id of every replica. A refusal shows in the first stream_read(). */
struct stream *stream_open(struct db *db, const struct binlog_source *source, uint32_t reader_id);
void stream_close(struct stream *stream);

/* Waits for the next event, which is valid until the next call. False once the stream has ended. */
G_GNUC_WARN_UNUSED_RESULT bool stream_read(struct stream *stream, struct bytes *event);
const char *stream_error(const struct stream *stream);
