#include "redis/resolver.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The loop and the thread each have a reference, since getaddrinfo() cannot be interrupted. */
struct resolver {
    atomic_int references, error;
    char *host;
    struct addrinfo *addresses;
    int done;
    struct event *event;
    resolver_fn *on_done;
    void *context;
};

static void unref(struct resolver *resolver) {
    if (--resolver->references > 0)
        return;
    g_clear_pointer(&resolver->addresses, freeaddrinfo);
    close(resolver->done);
    g_free(resolver->host);
    g_free(resolver);
}

static void *resolve(void *context) {
    struct resolver *resolver = context;
    resolver->error = getaddrinfo(resolver->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                                  &resolver->addresses);
    eventfd_write(resolver->done, 1);
    unref(resolver);
    return NULL;
}

static void on_resolved(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct resolver *resolver = context;
    int error = resolver->error; /* first, since this publishes the addresses */
    resolver->on_done(resolver->context, error, resolver->addresses);
    resolver_cancel(resolver);
}

struct resolver *resolver_start(struct loop *loop, const char *host, resolver_fn *on_done, void *context) {
    int done = eventfd(0, EFD_CLOEXEC);
    if (done < 0)
        return NULL;
    struct resolver *resolver = g_new(struct resolver, 1);
    *resolver = (struct resolver){
        .references = 2, .host = g_strdup(host), .done = done, .on_done = on_done, .context = context};
    resolver->event = event_new(loop_base(loop), done, EV_READ, on_resolved, resolver);
    event_add(resolver->event, NULL);
    pthread_detach(thread_start("resolver", resolve, resolver));
    return resolver;
}

void resolver_cancel(struct resolver *resolver) {
    event_free(resolver->event);
    unref(resolver);
}
