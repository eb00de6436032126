#include "redis/lookup.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The loop and the thread each own a share, since getaddrinfo() cannot be interrupted. */
struct lookup {
    atomic_int owners, error;
    char *host;
    struct addrinfo *addresses;
    int done;
    struct event *event;
    lookup_fn *on_done;
    void *context;
};

static void let_go(struct lookup *lookup) {
    if (--lookup->owners > 0)
        return;
    g_clear_pointer(&lookup->addresses, freeaddrinfo);
    close(lookup->done);
    g_free(lookup->host);
    g_free(lookup);
}

static void *resolve(void *context) {
    struct lookup *lookup = context;
    lookup->error =
        getaddrinfo(lookup->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &lookup->addresses);
    eventfd_write(lookup->done, 1);
    let_go(lookup);
    return NULL;
}

static void on_resolved(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct lookup *lookup = context;
    int error = lookup->error; /* first, since this publishes the addresses */
    lookup->on_done(lookup->context, error, lookup->addresses);
    lookup_cancel(lookup);
}

struct lookup *lookup_start(struct loop *loop, const char *host, lookup_fn *on_done, void *context) {
    int done = eventfd(0, EFD_CLOEXEC);
    if (done < 0)
        return NULL;
    struct lookup *lookup = g_new(struct lookup, 1);
    *lookup = (struct lookup){
        .owners = 2, .host = g_strdup(host), .done = done, .on_done = on_done, .context = context};
    lookup->event = event_new(loop_base(loop), done, EV_READ, on_resolved, lookup);
    event_add(lookup->event, NULL);
    pthread_detach(thread_start("lookup", resolve, lookup));
    return lookup;
}

void lookup_cancel(struct lookup *lookup) {
    event_free(lookup->event);
    let_go(lookup);
}
