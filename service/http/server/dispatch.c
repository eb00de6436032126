#include "http/server/dispatch.h"

#include "base/text.h"
#include "http/server/access.h"
#include "http/server/problem.h"
#include "http/server/sharing.h"

#include <microhttpd.h>
#include <string.h>

#define NAME(text) text, sizeof(text) - 1

static const struct {
    const char *name;
    size_t length;
    enum header header;
} known_headers[] = {
    {NAME("Host"), HEADER_HOST},
    {NAME("Authorization"), HEADER_AUTHORIZATION},
    {NAME("Content-Length"), HEADER_CONTENT_LENGTH},
    {NAME("Transfer-Encoding"), HEADER_TRANSFER_ENCODING},
    {NAME("Idempotency-Key"), HEADER_IDEMPOTENCY_KEY},
    {NAME("If-Match"), HEADER_IF_MATCH},
    {NAME("If-None-Match"), HEADER_IF_NONE_MATCH},
    {NAME("Cache-Control"), HEADER_CACHE_CONTROL},
    {NAME("Prefer"), HEADER_PREFER},
    {NAME("X-Request-Id"), HEADER_REQUEST_ID},
    {NAME("Forwarded"), HEADER_FORWARDED},
    {NAME("X-Forwarded-For"), HEADER_FORWARDED},
    {NAME("X-Forwarded-Host"), HEADER_FORWARDED},
    {NAME("X-Forwarded-Proto"), HEADER_FORWARDED},
    {NAME("X-Real-IP"), HEADER_FORWARDED},
    {NAME("Via"), HEADER_FORWARDED},
    {NAME("Origin"), HEADER_ORIGIN},
    {NAME("Access-Control-Request-Method"), HEADER_PREFLIGHT_METHOD},
    {NAME("Sec-Fetch-Mode"), HEADER_FETCH_MODE},
    {NAME("Content-Range"), HEADER_CONTENT_RANGE},
    {NAME("Content-Encoding"), HEADER_CONTENT_ENCODING},
};

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_length, const char *value, size_t value_length) {
    (void)kind;
    struct request *request = context;
    if (strpbrk(name, " \t")) { /* A proxy may have read it as the header without the space. */
        problem_reply(request, PROBLEM_BAD_REQUEST, "The header name \"%.64s\" has a space in it.", name);
        return MHD_NO;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(known_headers); i++) {
        if (known_headers[i].length != name_length || g_ascii_strcasecmp(known_headers[i].name, name) != 0)
            continue;
        const char **slot = &request->headers[known_headers[i].header];
        if (*slot && known_headers[i].header < HEADER_IF_MATCH) {
            problem_reply(request, PROBLEM_BAD_REQUEST, "The header %s is repeated.", known_headers[i].name);
            return MHD_NO;
        }
        if (value_length > 0 && g_ascii_isspace(value[value_length - 1])) /* libmicrohttpd leaves these on */
            value = g_strchomp(g_string_chunk_insert(request_texts(request), value));
        g_autofree char *joined = *slot ? g_strconcat(*slot, ",", value, NULL) : NULL;
        *slot = joined ? g_string_chunk_insert(request_texts(request), joined) : value;
        break;
    }
    return MHD_YES;
}

static bool read_framing(struct request *request, uint64_t *length) {
    const char *declared = request->headers[HEADER_CONTENT_LENGTH];
    const char *encoding = request->headers[HEADER_TRANSFER_ENCODING];
    if (encoding &&
        (declared || request_is_http_1_0(request) || g_ascii_strcasecmp(encoding, "chunked") != 0))
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "Send either Content-Length, or Transfer-Encoding: chunked, which needs HTTP/1.1.");
    else if (declared && !text_take_number(&declared, '\0', length))
        problem_reply(request, PROBLEM_BAD_REQUEST, "Content-Length is not a number.");
    return !request->response;
}

/* The request's headers and the response's share one buffer. A request that nearly fills it is refused,
 * because otherwise it would be carried out and there would be no room to answer. */
static bool head_fits(struct request *request, int lines) {
    enum { BYTES_PER_LINE = 64, ANSWER_BYTES = 1024 };
    size_t size =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    if (size + (size_t)lines * BYTES_PER_LINE + ANSWER_BYTES > CONNECTION_BYTES)
        problem_reply(request, PROBLEM_HEADERS_TOO_LARGE, "Send at most 16 KiB of headers, in 40 lines.");
    return !request->response;
}

/* A target may be a whole URL, whose host then replaces the Host header (RFC 9112, 3.2.2). */
static void take_absolute_target(struct request *request) {
    if (g_ascii_strncasecmp(request->path, NAME("http://")) != 0 &&
        g_ascii_strncasecmp(request->path, NAME("https://")) != 0)
        return;
    const char *host = strchr(request->path, '/') + strlen("//");
    request->path = strchrnul(host, '/');
    request->headers[HEADER_HOST] =
        g_string_chunk_insert_len(request_texts(request), host, request->path - host);
}

/* On a match, the path's segment, if the pattern has one, is from `*start` to `*end`. */
static bool path_matches(const char *pattern, const char *path, const char **start, const char **end) {
    while (*pattern && *pattern == *path && *pattern != '{')
        pattern++, path++;
    if (*pattern != '{')
        return !*pattern && !*path;
    *start = path;
    *end = strchrnul(path, '/');
    return strcmp(strchr(pattern, '}') + 1, *end) == 0;
}

static void refuse_route(struct request *request) {
    g_autoptr(GString) allowed = g_string_new(NULL);
    const char *unused;
    for (const struct route *route = request->worker->server->routes; route->method; route++)
        if (path_matches(route->path, request->path, &unused, &unused))
            g_string_append_printf(allowed, "%s%s%s", allowed->len ? ", " : "", route->method,
                                   strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    if (allowed->len == 0) {
        problem_reply(
            request, PROBLEM_NO_ROUTE,
            "A price is at /products/{id}/price, with any slash in the id written as %%2F. /openapi.json "
            "lists every route.");
        return;
    }
    problem_reply(request, PROBLEM_METHOD_NOT_ALLOWED, "Use one of: %s.", allowed->str);
    request_add_header(request, "Allow", allowed->str);
}

/* NULL for a bad escape, or for %00. */
static const char *decode(struct request *request, const char *start, const char *end) {
    g_autofree char *text = g_uri_unescape_segment(start, end, NULL);
    return text ? g_string_chunk_insert(request_texts(request), text) : NULL;
}

static enum MHD_Result take_param(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *value) {
    (void)kind;
    struct request *request = context;
    enum param param = 0;
    while (param < PARAM_COUNT && strcmp(param_names[param], name) != 0)
        param++;
    if (!*name && !value)
        return MHD_YES;
    bool declared = param < PARAM_COUNT && request->route->params & 1U << param;
    if (!declared && request->route->params & 1U << PARAM_OTHERS)
        return MHD_YES;
    if (!declared)
        problem_reply(request, PROBLEM_BAD_PARAMETER, "This route has no query parameter \"%.64s\".", name);
    else if (request->params[param])
        problem_reply(request, PROBLEM_BAD_PARAMETER, "The query parameter \"%s\" is repeated.", name);
    else if (!value || !(request->params[param] = param == PARAM_IDS ? value : decode(request, value, NULL)))
        problem_reply(request, PROBLEM_BAD_PARAMETER,
                      "The query parameter \"%s\" needs a percent-encoded value.", name);
    return request->response ? MHD_NO : MHD_YES;
}

static bool name_list(struct request *request, const char *name) {
    request->list_name = name;
    return text_is_name(name, LIST_NAME_MAX) ||
           problem_reply(request, PROBLEM_UNKNOWN_LIST,
                         "\"%.64s\" cannot be a list: a name has 1 to %d letters, digits, dots, dashes or "
                         "underscores.",
                         name, LIST_NAME_MAX);
}

static bool choose_list(struct request *request) {
    const char *name = request->params[PARAM_LIST];
    request->list_name = request->route->scope == SCOPE_ONE_LIST ? DEFAULT_LIST : NULL;
    return !name || name_list(request, name);
}

static void take_segment(struct request *request, const char *start, const char *end) {
    size_t length = (size_t)(end - start);
    bool is_id = request->list_name && strstr(request->route->path, "{id}");
    const char *text = start;
    if (!is_id || memchr(start, '%', length)) {
        text = request->segment = decode(request, start, end);
        length = text ? strlen(text) : 0;
    }
    const char *list = request->list_name;
    if (!text)
        problem_reply(request, is_id ? PROBLEM_BAD_PRODUCT_ID : PROBLEM_BAD_REQUEST,
                      "The path has %%00 or a broken percent escape; write a percent sign as %%25.");
    else if (is_id && key_make_checked(&request->key, request->key_text, list, strlen(list), text, length))
        request->segment = key_id(request->key);
    else if (is_id)
        problem_reply(request, PROBLEM_BAD_PRODUCT_ID, "A product id %s.", product_id_fault(text, length));
    else if (request->route->scope == SCOPE_PATH_LIST)
        name_list(request, text);
}

static void find_route(struct request *request) {
    const char *asked_about = request->headers[HEADER_PREFLIGHT_METHOD];
    bool is_preflight = asked_about && strcmp(request->method, "OPTIONS") == 0;
    const char *method = is_preflight ? asked_about : request->method;
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (const struct route *route = request->worker->server->routes; route->method; route++) {
        const char *start = NULL;
        const char *end = NULL;
        if (strcmp(route->method, method) != 0 || !path_matches(route->path, request->path, &start, &end))
            continue;
        if (is_preflight && sharing_reply_preflight(request, route))
            return;
        if (is_preflight)
            break;
        request->route = route;
        if (access_check_role(request))
            MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, take_param, request);
        if (!request->response && choose_list(request) && start)
            take_segment(request, start, end);
        return;
    }
    refuse_route(request);
}

bool dispatch(struct request *request) {
    uint64_t length = 0;
    int lines = MHD_get_connection_values_n(request->connection, MHD_HEADER_KIND, take_header, request);
    if (request->response || !head_fits(request, lines) || !read_framing(request, &length))
        return false;
    if (*request->path != '/')
        take_absolute_target(request);
    find_route(request);
    if (!request->response && request->headers[HEADER_CONTENT_RANGE] && request->route->most_body_bytes > 0)
        problem_reply(request, PROBLEM_BAD_REQUEST, "Send the whole body, without Content-Range.");
    if (!request->response && length > request->route->most_body_bytes)
        refuse_body_size(request);
    if (!request->response && request->route->streams_body)
        request->worker->server->admit(request);
    /* A client that is still sending may miss the response if we close, so a modest body is read first. */
    return !request->response || length <= MOST_BYTES_DISCARDED;
}

void refuse_body_size(struct request *request) {
    if (request->route->most_body_bytes == 0)
        problem_reply(request, PROBLEM_BAD_REQUEST, "This route takes no body.");
    else
        problem_reply(request, PROBLEM_TOO_LARGE, "The body may have at most %zu bytes.",
                      request->route->most_body_bytes);
}

bool param_bool(struct request *request, enum param param, bool *value) {
    const char *text = request->params[param];
    *value = text && strcmp(text, "true") == 0;
    if (text && !*value && strcmp(text, "false") != 0)
        problem_reply(request, PROBLEM_BAD_PARAMETER, "\"%s\" must be true or false.", param_names[param]);
    return !request->response;
}

bool param_number(struct request *request, enum param param, unsigned least, unsigned most,
                  unsigned *number) {
    const char *text = request->params[param];
    uint64_t given = *number;
    if (text && !(text_take_number(&text, '\0', &given) && given >= least && given <= most))
        return problem_reply(request, PROBLEM_BAD_PARAMETER, "\"%s\" must be a whole number from %u to %u.",
                             param_names[param], least, most);
    *number = (unsigned)given;
    return true;
}

struct param_walk {
    struct request *request;
    param_fn *take;
};

static enum MHD_Result pass_on_param(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    const struct param_walk *walk = context;
    const char *decoded = value ? decode(walk->request, value, NULL) : NULL;
    if (decoded)
        walk->take(walk->request, name, decoded);
    else if (*name)
        problem_reply(walk->request, PROBLEM_BAD_PARAMETER,
                      "The query parameter \"%.64s\" needs a percent-encoded value.", name);
    return walk->request->response ? MHD_NO : MHD_YES;
}

bool params_each(struct request *request, param_fn *take) {
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, pass_on_param,
                              &(struct param_walk){request, take});
    return !request->response;
}
