#include "http/server/access.h"

#include "base/text.h"
#include "http/server/problem.h"

#include <arpa/inet.h>

/* NULL if the Authorization header is absent or has another scheme. */
static const char *bearer_secret(const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return NULL;
    authorization += strlen(scheme);
    return authorization + strspn(authorization, " ");
}

static bool host_is_loopback(const char *host) {
    g_autofree char *name = g_strndup(host, *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":"));
    struct in_addr address;
    return g_ascii_strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool access_allows_listening(const struct tokens *tokens, const char *address, GError **error) {
    return tokens_count(tokens) > 0 || host_is_loopback(address) ||
           settings_refuse(error,
                           "without PRICED_TOKENS anybody could change prices, so priced listens only on "
                           "loopback, not on %s",
                           address);
}

/* The console's own pages are the only ones with the origin that the request is addressed to. */
static bool is_from_other_site(const struct request *request, const char *host) {
    const char *origin = request->headers[HEADER_ORIGIN];
    const char *scheme = request->worker->server->settings->tls_cert[0] ? "https://" : "http://";
    return origin &&
           !(g_str_has_prefix(origin, scheme) && g_ascii_strcasecmp(origin + strlen(scheme), host) == 0);
}

/* Without tokens, any request from this machine is trusted. A remote user could still send one through a
 * proxy, by DNS rebinding, or from a page in a local browser, so requests with signs of those do not count.
 * The only sign of an nginx with its default settings is that it speaks HTTP/1.0. */
static bool is_local(const struct request *request) {
    const char *host = request->headers[HEADER_HOST];
    return host && host_is_loopback(host) && !request->headers[HEADER_FORWARDED] &&
           !is_from_other_site(request, host) && !request_is_http_1_0(request);
}

static bool has_tokens(const struct request *request) {
    return tokens_count(request->policy->tokens) > 0;
}

bool access_is_anonymous(const struct request *request) {
    return has_tokens(request) ? !bearer_secret(request->headers[HEADER_AUTHORIZATION]) : !is_local(request);
}

static const struct caller *identify(const struct request *request) {
    static const struct caller local = {"local", ACCESS_ADMIN, NULL};
    if (!has_tokens(request))
        return is_local(request) ? &local : NULL;
    const char *secret = bearer_secret(request->headers[HEADER_AUTHORIZATION]);
    return secret ? tokens_find(request->policy->tokens, secret) : NULL;
}

static bool require_role(struct request *request, enum access access) {
    if (!request->caller)
        request->caller = identify(request);
    if (!request->caller && !has_tokens(request))
        return problem_reply(
            request, PROBLEM_FORBIDDEN,
            "No tokens are set, so this is allowed only for an HTTP/1.1 request addressed to "
            "localhost, not forwarded and not from another site. Set PRICED_TOKENS.");
    if (!request->caller)
        return problem_reply(request, PROBLEM_UNAUTHORIZED,
                             "Send a valid token, as Authorization: Bearer SECRET.");
    return request->caller->access >= access ||
           problem_reply(request, PROBLEM_FORBIDDEN, "The token \"%s\" may %s token.", request->caller->name,
                         access == ACCESS_ADMIN ? "not change lists; use an admin"
                                                : "only read; use a write");
}

static bool covers(const struct caller *caller, const char *name) {
    return caller && (!caller->lists || g_strv_contains(caller->lists, name));
}

bool access_covers(const struct request *request, const char *name) {
    return covers(request->caller, name);
}

bool access_covers_key(const struct request *request, struct key key) {
    const struct price_list *list = price_lists_find_for(request->policy->lists, key);
    return list && access_covers(request, list->name);
}

/* The answer is the same whether the list exists or not. */
bool access_require_list(struct request *request, const char *name) {
    return access_covers(request, name) ||
           problem_reply(request, PROBLEM_FORBIDDEN, "The token \"%s\" is not for the list \"%s\".",
                         request->caller->name, name);
}

bool access_require(struct request *request, enum access access) {
    if (!require_role(request, access))
        return false;
    if (request->list_name)
        return access_require_list(request, request->list_name);
    return request->route->scope != SCOPE_EVERY_LIST || !request->caller->lists ||
           problem_reply(request, PROBLEM_FORBIDDEN, "This needs a token for every list.");
}

static bool needs_token(const struct request *request) {
    enum access access = request->route->access;
    return access > ACCESS_PRICES ||
           (access == ACCESS_PRICES && request->worker->server->settings->private_reads);
}

bool access_check_role(struct request *request) {
    policy_update(request);
    return !needs_token(request) || require_role(request, request->route->access);
}

bool access_check(struct request *request) {
    policy_update(request);
    const struct route *route = request->route;
    const struct price_lists *lists = request->policy->lists;
    request->list = request->list_name ? price_lists_find(lists, request->list_name) : NULL;
    if ((needs_token(request) || (request->list && request->list->is_private)) &&
        !access_require(request, route->access))
        return false;
    return request->list || !request->list_name || route->scope == SCOPE_PATH_LIST ||
           problem_reply(request, PROBLEM_UNKNOWN_LIST, "There is no list \"%s\"; GET /lists shows them.",
                         request->list_name);
}

const char *const *access_lists(struct request *request) {
    request->only_list[0] = request->list_name;
    return request->list_name ? request->only_list : request->caller->lists;
}

/* A stale copy is from a time when the list was public. For `default`, the outage of both stores is the
 * greater risk. A named list is the likelier to have been closed since, so there it takes a token. */
bool access_allows_unknown_lists(const struct request *request) {
    if (strcmp(request->list_name, DEFAULT_LIST) == 0)
        return true;
    return covers(identify(request), request->list_name);
}
