/* Finds a name's addresses with the system's resolver, on a thread so that no loop waits for it.
 * libevent's resolver will not do: it takes name servers in turn, not in order, and ignores nsswitch.conf. */
#pragma once

#include "base/loop.h"

#include <netdb.h>

struct resolver;

/* Called on the loop, with getaddrinfo()'s result. The resolver and its addresses end with the call. */
typedef void resolver_fn(void *context, int error, const struct addrinfo *addresses);

/* NULL, with errno set, when no descriptor is left. */
struct resolver *resolver_start(struct loop *loop, const char *host, resolver_fn *on_done, void *context);
void resolver_cancel(struct resolver *resolver);
