/* What the HTTP server is given to serve, and what its threads share. */
#pragma once

#include "base/loop.h"
#include "base/metrics.h"
#include "base/settings.h"
#include "price/lists.h"

#include <stdatomic.h>

/* ACCESS_PRICES is open to anyone, unless a private list or PRICED_PRIVATE_READS makes it ACCESS_READ. */
enum access { ACCESS_ANYONE, ACCESS_PRICES, ACCESS_READ, ACCESS_WRITE, ACCESS_ADMIN };

/* Which lists a route is about. That decides whether a token for some lists may use it. */
enum scope {
    SCOPE_EVERY_LIST, /* it may not */
    SCOPE_ONE_LIST,   /* that of ?list=, or else `default` */
    SCOPE_PATH_LIST,  /* the one that its path names, which need not exist */
    SCOPE_EACH_LIST,  /* the handler keeps to access_lists() */
    SCOPE_NO_LIST,    /* about the instance; it names only lists for which access_covers() holds */
};

struct request;

struct route {
    const char *method;                      /* GET takes HEAD too */
    const char *path;                        /* with at most one {segment}; {id} is a product id */
    void (*handle)(struct request *request); /* called once the caller is allowed and the body is in */
    enum access access;
    enum scope scope;
    unsigned params; /* a bit for each `enum param` that it takes */
    size_t most_body_bytes;
    enum metric latency;
    bool streams_body; /* `handle` is called before the body comes, and reads it through body_stream.h */
};

struct worker_context {
    struct server_context *server;
    struct loop *loop;
    struct event *run_daemon; /* a timer that runs libmicrohttpd */
    struct policy **policy;   /* its latest */
    void *state;              /* from `state_new` */
};

struct server_context {
    /* The caller sets these. Each worker calls `state_new` for the state that its handlers need. */
    const struct settings *settings;
    struct snapshot_slot *lists, tokens;
    const struct route *routes;             /* ends with a row that has no method */
    void (*admit)(struct request *request); /* calls access_check(), and then the handler */
    void *(*state_new)(const struct worker_context *worker, const void *argument);
    void (*state_free)(void *state);
    const void *state_argument;

    char **origins;                   /* of PRICED_CORS_ORIGINS */
    struct snapshot_slot certificate; /* empty without TLS */
    atomic_bool draining;
    atomic_uint connections;
    atomic_uint handovers;          /* accepted connections that their workers have not yet taken */
    atomic_size_t most_connections; /* for each worker */
};
