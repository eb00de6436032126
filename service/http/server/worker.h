/* One thread with one libmicrohttpd daemon and its connections. */
#pragma once

#include "http/server/context.h"

/* NULL if libmicrohttpd cannot start. */
struct worker *worker_start(struct server_context *server);

/* Any thread. The worker takes over the socket. A socket of -1 stands for one that could not be accepted for
 * lack of file descriptors: the worker then closes its longest idle connection. */
void worker_hand_over(struct worker *worker, int socket);

/* Lets the requests under way finish, and closes the connections. */
void worker_stop(struct worker *worker);

/* Only once no other thread can be handing it anything. */
void worker_free(struct worker *worker);
