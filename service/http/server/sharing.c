#include "http/server/sharing.h"

#include <microhttpd.h>

/* As a browser sends it: in lower case, and with no default port. NULL if the text is not an origin. */
static char *normalize_origin(const char *text) {
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || strpbrk(text, "*@?#% ") || strlen(g_uri_get_path(uri)) > 1)
        return NULL;
    const char *scheme = g_uri_get_scheme(uri);
    int port = g_uri_get_port(uri);
    bool is_default = port == (g_str_equal(scheme, "https") ? 443 : g_str_equal(scheme, "http") ? 80 : -1);
    g_autofree char *origin = g_uri_join(0, scheme, NULL, host, is_default ? -1 : port, "", NULL, NULL);
    return g_ascii_strdown(origin, -1);
}

char **sharing_parse_origins(const char *text, GError **error) {
    g_auto(GStrv) origins = g_strsplit(text, ",", -1);
    for (char **origin = origins; *origin && !g_str_equal(text, "*"); origin++) {
        char *normal = normalize_origin(g_strstrip(*origin));
        if (!normal) {
            settings_refuse(error,
                            "PRICED_CORS_ORIGINS: \"%s\" is not an origin such as https://shop.example.com. "
                            "Give origins with commas between them, or * alone",
                            *origin);
            return NULL;
        }
        g_free(*origin);
        *origin = normal;
    }
    return g_steal_pointer(&origins);
}

/* A cache counts whole seconds from when it gets the answer, so it may keep it for up to a second longer. */
void sharing_allow_caches(struct request *request, int64_t now, int64_t until) {
    const struct price_list *list = request->list;
    if (list->cache_seconds && !request->caller)
        request->cache_seconds = (unsigned)CLAMP((until - now) / 1000 - 1, 0, list->cache_seconds);
}

/* Only reads are open to other origins. */
static bool is_open_to_origins(const struct request *request, const struct route *route) {
    return *request->worker->server->origins && route && route->access <= ACCESS_READ;
}

static bool allows_any_origin(const struct request *request) {
    return g_str_equal(*request->worker->server->origins, "*");
}

static const char *allowed_origin(const struct request *request) {
    char *const *origin = request->worker->server->origins;
    while (!allows_any_origin(request) && *origin && g_strcmp0(*origin, request->headers[HEADER_ORIGIN]) != 0)
        origin++;
    return *origin;
}

struct sharing sharing_of(const struct request *request) {
    bool is_open = is_open_to_origins(request, request->route);
    return (struct sharing){.cache_seconds = request->cache_seconds,
                            .is_private = request->list && request->list->is_private,
                            .varies_by_origin = is_open && !allows_any_origin(request),
                            .origin = is_open ? allowed_origin(request) : NULL};
}

bool sharing_equal(struct sharing a, struct sharing b) {
    return a.cache_seconds == b.cache_seconds && a.is_private == b.is_private &&
           a.varies_by_origin == b.varies_by_origin && a.origin == b.origin;
}

/* A browser's own cache always asks again, since nobody could purge it. */
void sharing_add_headers(struct sharing sharing, struct MHD_Response *response) {
    char shared[64];
    if (sharing.cache_seconds)
        g_snprintf(shared, sizeof shared, "public, max-age=0, s-maxage=%u", sharing.cache_seconds);
    MHD_add_response_header(response, "Cache-Control",
                            sharing.cache_seconds ? shared
                            : sharing.is_private  ? "private, no-cache"
                                                  : "no-cache");
    if (sharing.varies_by_origin)
        MHD_add_response_header(response, "Vary", "Origin");
    if (sharing.origin) {
        MHD_add_response_header(response, "Access-Control-Allow-Origin", sharing.origin);
        MHD_add_response_header(response, "Access-Control-Expose-Headers",
                                "ETag, Cache-Status, Retry-After, X-Request-Id");
    }
}

bool sharing_reply_preflight(struct request *request, const struct route *route) {
    if (!is_open_to_origins(request, route) || !allowed_origin(request))
        return false;
    request->route = route;
    request_reply(request, MHD_HTTP_NO_CONTENT, NULL, NULL);
    request_add_header(request, "Access-Control-Allow-Methods", route->method);
    request_add_header(request, "Access-Control-Allow-Headers",
                       "Authorization, Cache-Control, Content-Type, If-Match, If-None-Match, X-Request-Id");
    request_add_header(request, "Access-Control-Max-Age", "7200");
    return true;
}
