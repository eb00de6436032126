/* TLS for a hiredis connection. hiredis 0.14 has none, and 1.x only in a library that is often left out. So
 * hiredis talks to one end of a socket pair, and libevent carries the other end over TLS on the same loop. */
#pragma once

#include "base/loop.h"

struct ssl_ctx_st;
struct tls_tunnel;

/* Trusts the authorities in `ca_file`, or the system's if it is "". NULL if the file is of no use. */
struct ssl_ctx_st *tls_tunnel_context_new(const char *ca_file);

/* Takes over the connecting socket `fd`, whose number then names the near end of the pair. Nothing is passed
 * on until the server has proved to be `host`. NULL, with errno, when descriptors have run out. */
struct tls_tunnel *tls_tunnel_new(struct ssl_ctx_st *context, struct loop *loop, int fd, const char *host);
void tls_tunnel_free(struct tls_tunnel *tunnel);

/* The near end sees any failure as an end of file. This says what it was, or is NULL. */
const char *tls_tunnel_failure(const struct tls_tunnel *tunnel);
