/* A request's body as a file that another thread reads while it arrives. Only a socket's buffer of it is in
 * memory: while that is full, the connection is suspended. */
#pragma once

#include "http/server/request.h"

#include <stdio.h>

/* Sets `request->stream`. False if no descriptor is left. */
G_GNUC_WARN_UNUSED_RESULT bool body_stream_start(struct request *request);

/* For the other thread. If the upload is broken off, reading fails; it never passes for a shorter file. */
FILE *body_stream_file(struct body_stream *stream);

/* For the other thread: skips the rest. True if the whole body came. The request is then parked, and stays
 * until it is answered. Otherwise it is being freed. */
bool body_stream_finish(struct body_stream *stream);

/* For the worker: passes on what fits, and lowers `*size` by that. A size of 0 ends the body. */
void body_stream_write(struct body_stream *stream, const char *bytes, size_t *size);

/* Call the first before waiting for the other thread to end, and the second after. */
void body_stream_close(struct body_stream *stream);
void body_stream_free(struct body_stream *stream);
