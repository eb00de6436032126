#include "http/server/request.h"

#include "base/log.h"
#include "base/random.h"
#include "base/text.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <string.h>

enum { REQUEST_ID_MAX = 64 };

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

/* Without tokens, being on this machine is the credential. A proxy, a name that was made to resolve here, or
 * a page in a local browser would lend it to others. The only sign of an nginx with its default settings is
 * that it speaks HTTP/1.0. */
static bool is_local(const struct request *request) {
    const char *host = request->headers[HEADER_HOST];
    return host && host_is_loopback(host) && !request->headers[HEADER_FORWARDED] &&
           !request->headers[HEADER_ORIGIN] && !request_is_http_1_0(request);
}

bool request_is_http_1_0(const struct request *request) {
    return strcmp(request->version, MHD_HTTP_VERSION_1_0) == 0;
}

bool request_is_anonymous(const struct request *request) {
    return tokens_are_set(request->worker->api->tokens)
               ? !bearer_secret(request->headers[HEADER_AUTHORIZATION])
               : !is_local(request);
}

static bool require_local(struct request *request) {
    static const struct caller local = {"local", ACCESS_WRITE};
    if (is_local(request))
        request->caller = &local;
    else
        problem_reply(request, PROBLEM_FORBIDDEN,
                      "No tokens are set, so this is allowed only for an HTTP/1.1 request addressed to "
                      "localhost, not forwarded "
                      "and not from a web page. Set PRICED_TOKENS.");
    return request->caller != NULL;
}

bool request_require(struct request *request, enum access access) {
    const struct api *api = request->worker->api;
    if (access == ACCESS_ANYONE || (access == ACCESS_PRICES && !api->settings->private_reads))
        return true;
    if (!tokens_are_set(api->tokens))
        return require_local(request);
    request->caller = tokens_identify(api->tokens, request->headers[HEADER_AUTHORIZATION]);
    if (!request->caller)
        problem_reply(request, PROBLEM_UNAUTHORIZED, "Send a valid token, as Authorization: Bearer SECRET.");
    else if (request->caller->access < access)
        problem_reply(request, PROBLEM_FORBIDDEN, "The token \"%s\" may only read; use a write token.",
                      request->caller->name);
    return !request->response;
}

bool request_switch(struct request *request, enum param param, bool *value) {
    const char *text = request->params[param];
    *value = text && strcmp(text, "true") == 0;
    if (text && !*value && strcmp(text, "false") != 0)
        problem_reply(request, PROBLEM_BAD_PARAMETER, "\"%s\" must be true or false.", param_names[param]);
    return !request->response;
}

void request_park(struct request *request) {
    request->parked = true;
    MHD_suspend_connection(request->connection);
    metric_add(METRIC_PARKED, 1);
}

void request_add_header(struct request *request, const char *name, const char *value) {
    MHD_add_response_header(request->response, name, value);
}

static void resume(struct request *request) {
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
    request_add_header(request, "Cache-Control", "no-cache");
    if (status >= MHD_HTTP_BAD_REQUEST)
        request_add_header(request, "X-Request-Id", request_id(request));
    if (request->worker->api->draining)
        request_add_header(request, "Connection", "close");
    resume(request);
}

void request_reply_json(struct request *request, unsigned status, GString *body) {
    request_reply(request, status, "application/json", g_string_append_c(body, '\n'));
}

/* The response is queued at once, which takes the reference that keeps it alive. */
void request_reply_lent(struct request *request, struct MHD_Response *response) {
    request->status = MHD_HTTP_OK;
    request->response = response;
    request->response_is_lent = true;
    MHD_queue_response(request->connection, request->status, response);
    resume(request);
}

void request_clear(struct request *request) {
    if (request->free_state)
        request->free_state(request->state);
    if (request->response && !request->response_is_lent)
        MHD_destroy_response(request->response);
    if (request->body)
        g_string_free(request->body, TRUE);
    if (request->texts)
        g_string_chunk_free(request->texts);
    memset(request, 0, offsetof(struct request, key_text));
}
