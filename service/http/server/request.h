/* One request, on its worker's thread. A handler answers it exactly once: before it returns, or later if it
 * has called request_park(). Everything here is freed when the response has been sent or the client is gone,
 * and neither can happen while the request is parked. */
#pragma once

#include "http/server/context.h"
#include "read/list_check.h"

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
    HEADER_PREFLIGHT_METHOD,
    HEADER_FETCH_MODE,
    HEADER_CONTENT_RANGE,
    HEADER_CONTENT_ENCODING,
    HEADER_COUNT,
};

enum param {
    PARAM_LIST,
    PARAM_SALES,
    PARAM_DRY_RUN,
    PARAM_BATCH,
    PARAM_AFTER,
    PARAM_LIMIT,
    PARAM_WAIT,
    PARAM_MAX_MOVE,
    PARAM_FORCE,
    PARAM_REASON,
    PARAM_MISTAKE,
    PARAM_AT,
    PARAM_PREFIX,
    PARAM_CSV,
    PARAM_PARTIAL,
    PARAM_IDS, /* not decoded, so that an id can have a comma */
    PARAM_COUNT,
    PARAM_OTHERS = PARAM_COUNT, /* in a route: it takes any, and checks them itself */
};

extern const char *const param_names[PARAM_COUNT];

struct request {
    const struct worker_context *worker;
    const char *method, *path, *version;
    int64_t started_at_us;
    const struct route *route;
    const char *headers[HEADER_COUNT], *params[PARAM_COUNT]; /* NULL when absent; params are decoded */
    const char *segment;                                     /* the decoded {...} of the route */
    const char *list_name;                                   /* the one list that it is about, or NULL */
    const char *only_list[2];
    struct policy *policy;
    const struct price_list *list; /* that list, if it exists; set by access_check() */
    bool lists_unknown;            /* it may have changed, so only copies from before that will do */
    bool memory_is_current;        /* without a lease: the witness has shown so */
    void (*on_read)(struct read *read);
    struct key key;              /* on a route with {id} */
    const struct caller *caller; /* set once a token has been needed */
    GString *body;               /* NULL when empty */

    struct body_stream *stream; /* in place of `body`, on a route that streams it */

    void *state; /* the handler's; see request_keep() */
    GDestroyNotify free_state;

    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
    unsigned cache_seconds; /* see sharing_allow_caches() */
    size_t response_size;
    bool parked, response_is_cached;
    GStringChunk *texts;
    const char *id;

    /* Room for reading one price without allocating. It is not cleared between requests. */
    char key_text[KEY_SIZE];
    struct read read;
    struct read_item item;
    struct list_check list_check;
};

/* Storage that lasts as long as the request. */
GStringChunk *request_texts(struct request *request);

/* The client's X-Request-Id if it is a plain name, or else a random one. */
const char *request_id(struct request *request);

bool request_is_http_1_0(const struct request *request);

/* Makes `state` the request's, to be freed with it, and returns it. At most once for a request. */
void *request_keep(struct request *request, void *state, GDestroyNotify free_state);

/* Suspends the connection until the request is answered. Does nothing if it is parked already. */
void request_park(struct request *request);

/* Ends that without an answer. */
void request_resume(struct request *request);

/* Takes over `body`, which may be NULL. */
void request_reply(struct request *request, unsigned status, const char *content_type, GString *body);
void request_reply_json(struct request *request, unsigned status, GString *body);

/* After request_reply(). The value must be fit for a header. */
void request_add_header(struct request *request, const char *name, const char *value);

/* Answers 200 with a ready-made response, which the caller still owns. */
void request_reply_cached(struct request *request, struct MHD_Response *response);

void request_clear(struct request *request);
