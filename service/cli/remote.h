/* The HTTP client. It sends requests to the service, several at a time if need be, and retries them. So every
 * request must be safe to repeat, by its nature or through an idempotency key. */
#pragma once

#include "cli/answer.h"
#include "cli/terminal.h"

struct remote_options {
    const char *url;
    const char *token, *ca_file, *list; /* each may be NULL */
    int retries;
    int timeout_seconds;
};

/* A request and, once it has ended, its answer. */
struct exchange {
    const char *method;
    const char *path;   /* with its query; the list is added */
    const char *body;   /* or NULL */
    const char *reason; /* for the history, or NULL */
    bool force;
    bool writes; /* if its answer is lost, something may have changed */
    bool has_idempotency_key;
    bool minimal;    /* asks for counts in place of every change */
    bool omit_list;  /* the route is not about one list */
    bool wants_text; /* a success is not JSON */
    void *tag;       /* the caller's */

    long status;   /* 0: no answer that could be used, and `error` says why */
    cJSON *answer; /* may be NULL unless the status is 200 or 201 */
    char *text;    /* the answer as it came */
    char error[256];
    bool outcome_unknown; /* an attempt at a write ended without saying whether it was applied */
};

struct remote;

/* NULL, after saying why, if the options cannot be used. */
struct remote *remote_new(const struct remote_options *options);
void remote_free(struct remote *remote);

/* Keeps up to `width` requests under way. `next` fills in a request, whose texts are copied at once, or
 * returns false. `done` gets each final answer, in any order. Once it returns a failure it is not called
 * again, and remote_run() returns that failure when the requests under way have ended. */
struct pipeline {
    size_t width;
    bool (*next)(void *context, struct exchange *exchange);
    enum exit_code (*done)(void *context, struct exchange *exchange);
    void *context;
};

enum exit_code remote_run(struct remote *remote, const struct pipeline *pipeline);

/* EXIT_CODE_OK for a success. Otherwise it prints what went wrong. */
enum exit_code remote_exit_code(const struct remote *remote, const struct exchange *exchange);

/* One request, with remote_exit_code(). The caller deletes `*answer`, which is set after a failure too. */
enum exit_code remote_call(struct remote *remote, struct exchange request, cJSON **answer);

/* Follows `next` through the pages at `path`, and gives `each` the items of the array `field`: `limit` of
 * them at most, or all if that is 0. */
enum exit_code remote_each_item(struct remote *remote, const char *path, const char *field, uint64_t limit,
                                enum exit_code (*each)(void *context, const cJSON *item), void *context);
