/* One request, on its worker's thread. A handler answers it exactly once: before it returns, or later if it
 * has called request_park(). Everything here is freed when the response has been sent or the client is gone,
 * and neither can happen while the request is parked. */
#pragma once

#include "http/api.h"
#include "http/routes/routes.h"
#include "http/server/problem.h"

enum header {
    HEADER_HOST,
    HEADER_AUTHORIZATION,
    HEADER_CONTENT_LENGTH,
    HEADER_TRANSFER_ENCODING,
    HEADER_IDEMPOTENCY_KEY,
    /* The rest may be repeated, and are then joined with commas. */
    HEADER_IF_MATCH,
    HEADER_IF_NONE_MATCH,
    HEADER_CACHE_CONTROL,
    HEADER_PREFER,
    HEADER_REQUEST_ID,
    HEADER_FORWARDED, /* any sign of a proxy */
    HEADER_ORIGIN,
    HEADER_CONTENT_RANGE,
    HEADER_CONTENT_ENCODING,
    HEADER_COUNT,
};

/* What a worker lends to the requests on it. */
struct worker_context {
    const struct api *api;
    struct loop *loop;
    struct reader *reader;
    struct response_cache *response_cache;
    struct feed *feed;
    size_t most_connections;
    struct event *run_daemon;
};

struct request {
    const struct worker_context *worker;
    const char *method, *path, *version;
    int64_t started_at_us;
    const struct route *route;
    const char *headers[HEADER_COUNT], *params[PARAM_COUNT]; /* NULL when absent; params are decoded */
    const char *segment;                                     /* the decoded {...} of the route */
    const struct price_list *list;
    struct key key;              /* on a route with {id} */
    const struct caller *caller; /* set by request_require() */
    GString *body;               /* NULL when empty */

    void *state; /* the handler's */
    GDestroyNotify free_state;

    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
    size_t response_size;
    bool parked, response_is_lent;
    GStringChunk *texts;
    const char *id;

    /* Not cleared between requests. Reading one price allocates nothing. */
    char key_text[KEY_SIZE];
    struct read read;
    struct read_item item;
};

/* Storage that lasts as long as the request. */
GStringChunk *request_texts(struct request *request);

/* The client's X-Request-Id if it is a plain name, or else a random one. */
const char *request_id(struct request *request);

bool request_is_http_1_0(const struct request *request);

/* True if it offers no credential at all, not even a wrong one. */
bool request_is_anonymous(const struct request *request);

/* False, and the request is answered, unless the caller has this access. */
bool request_require(struct request *request, enum access access);

/* False, and the request is answered, unless the parameter is absent, `true` or `false`. */
bool request_switch(struct request *request, enum param param, bool *value);

void request_park(struct request *request);

/* Takes over `body`, which may be NULL. */
void request_reply(struct request *request, unsigned status, const char *content_type, GString *body);
void request_reply_json(struct request *request, unsigned status, GString *body);

/* After request_reply(). The value must be fit for a header. */
void request_add_header(struct request *request, const char *name, const char *value);

/* Answers 200 with a response that stays the caller's. */
void request_reply_lent(struct request *request, struct MHD_Response *response);

void request_clear(struct request *request);
