#include "http/server/request.h"

#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "http/server/policy.h"
#include "http/server/sharing.h"

#include <microhttpd.h>
#include <string.h>

enum { REQUEST_ID_MAX = 64 };

const char *const param_names[PARAM_COUNT] = {"list",
                                              "sales",
                                              "dry_run",
                                              "batch",
                                              "after",
                                              "limit",
                                              "wait",
                                              "max_move",
                                              "force",
                                              "reason",
                                              [PARAM_MISTAKE] = "mistake",
                                              [PARAM_AT] = "at",
                                              [PARAM_PARTIAL] = "partial",
                                              [PARAM_IDS] = "ids",
                                              [PARAM_PREFIX] = "prefix",
                                              [PARAM_CSV] = "csv"};

GStringChunk *request_texts(struct request *request) {
    if (!request->texts)
        request->texts = g_string_chunk_new(512);
    return request->texts;
}

const char *request_id(struct request *request) {
    const char *given = request->headers[HEADER_REQUEST_ID];
    if (!request->id && given && text_is_name(given, REQUEST_ID_MAX))
        request->id = given;
    if (!request->id)
        request->id = g_string_chunk_insert(request_texts(request), LOG_NUMBER(random_id()));
    return request->id;
}

bool request_is_http_1_0(const struct request *request) {
    return strcmp(request->version, MHD_HTTP_VERSION_1_0) == 0;
}

void *request_keep(struct request *request, void *state, GDestroyNotify free_state) {
    request->free_state = free_state;
    return request->state = state;
}

void request_park(struct request *request) {
    if (request->parked)
        return;
    request->parked = true;
    MHD_suspend_connection(request->connection);
    metric_add(METRIC_PARKED, 1);
}

void request_add_header(struct request *request, const char *name, const char *value) {
    MHD_add_response_header(request->response, name, value);
}

void request_resume(struct request *request) {
    if (!request->parked)
        return;
    request->parked = false;
    MHD_resume_connection(request->connection);
    event_active(request->worker->run_daemon, 0, 0);
    metric_add(METRIC_PARKED, -1);
}

void request_reply(struct request *request, unsigned status, const char *content_type, GString *body) {
    request->status = status;
    request->response_size = body ? body->len : 0;
    request->response = MHD_create_response_from_buffer(
        request->response_size, body ? g_string_free(body, FALSE) : NULL, MHD_RESPMEM_MUST_FREE);
    if (body)
        request_add_header(request, "Content-Type", content_type);
    sharing_add_headers(sharing_of(request), request->response);
    if (status >= MHD_HTTP_BAD_REQUEST)
        request_add_header(request, "X-Request-Id", request_id(request));
    if (request->worker->server->draining)
        request_add_header(request, "Connection", "close");
    request_resume(request);
}

void request_reply_json(struct request *request, unsigned status, GString *body) {
    request_reply(request, status, "application/json", g_string_append_c(body, '\n'));
}

/* The owner may drop the response at any time. Queuing it now makes libmicrohttpd take a reference. */
void request_reply_cached(struct request *request, struct MHD_Response *response) {
    request->status = MHD_HTTP_OK;
    request->response = response;
    request->response_is_cached = true;
    MHD_queue_response(request->connection, request->status, response);
    request_resume(request);
}

void request_clear(struct request *request) {
    if (request->free_state)
        request->free_state(request->state);
    if (request->response && !request->response_is_cached)
        MHD_destroy_response(request->response);
    if (request->body)
        g_string_free(request->body, TRUE);
    if (request->texts)
        g_string_chunk_free(request->texts);
    policy_release(request->policy);
    memset(request, 0, offsetof(struct request, key_text));
}
