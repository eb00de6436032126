#include "http/server/body_stream.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WRITER, READER };

struct body_stream {
    struct request *request;
    int sockets[2];
    FILE *file;
    struct event *writable;
    atomic_bool complete;
};

static ssize_t read_bytes(void *context, char *bytes, size_t size) {
    const struct body_stream *stream = context;
    ssize_t count = TEMP_FAILURE_RETRY(read(stream->sockets[READER], bytes, size));
    if (count != 0 || stream->complete)
        return count;
    errno = ECONNRESET;
    return -1;
}

static void on_writable(evutil_socket_t unused, short events, void *request) {
    (void)unused, (void)events;
    request_resume(request);
}

bool body_stream_start(struct request *request) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    struct body_stream *stream = request->stream = g_new(struct body_stream, 1);
    *stream =
        (struct body_stream){.request = request,
                             .sockets = {sockets[WRITER], sockets[READER]},
                             .file = fopencookie(stream, "r", (cookie_io_functions_t){.read = read_bytes}),
                             .writable = event_new(loop_base(request->worker->loop), sockets[WRITER],
                                                   EV_WRITE, on_writable, request)};
    return true;
}

FILE *body_stream_file(struct body_stream *stream) {
    return stream->file;
}

bool body_stream_finish(struct body_stream *stream) {
    char rest[16384];
    while (read_bytes(stream, rest, sizeof rest) > 0) {
    }
    return stream->complete;
}

void body_stream_write(struct body_stream *stream, const char *bytes, size_t *size) {
    if (*size == 0) {
        request_park(stream->request);
        stream->complete = true;
        body_stream_close(stream);
        return;
    }
    ssize_t sent = send(stream->sockets[WRITER], bytes, *size, MSG_DONTWAIT | MSG_NOSIGNAL);
    *size -= (size_t)MAX(sent, 0);
    if (*size > 0) {
        request_park(stream->request);
        event_add(stream->writable, NULL);
    }
}

void body_stream_close(struct body_stream *stream) {
    shutdown(stream->sockets[WRITER], SHUT_WR);
}

void body_stream_free(struct body_stream *stream) {
    event_free(stream->writable);
    (void)fclose(stream->file);
    close(stream->sockets[WRITER]);
    close(stream->sockets[READER]);
    g_free(stream);
}
