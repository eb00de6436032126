/* One thread with one libmicrohttpd daemon and its connections. */
#pragma once

#include "http/api.h"

struct worker_shape {
    const char *tls_cert, *tls_key; /* PEM text, or NULL */
    size_t response_cache_bytes;    /* for ready-made responses */
};

/* False if libmicrohttpd refuses the certificate or the key. */
bool worker_accepts(struct worker_shape shape);

/* NULL if libmicrohttpd cannot start. */
struct worker *worker_start(const struct api *api, struct worker_shape shape);

/* Any thread. The worker takes over the socket, and then lowers `*in_transit`. A socket of -1 is one that
 * could not be accepted for want of descriptors: the worker closes its idlest connection. */
void worker_adopt(struct worker *worker, int socket, size_t most_connections, atomic_uint *in_transit);

/* Lets the requests under way finish, and closes the connections. */
void worker_stop(struct worker *worker);

/* Only once no other thread can be handing it anything. */
void worker_free(struct worker *worker);
