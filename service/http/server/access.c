#include "http/server/access.h"

#include "base/text.h"
#include "http/server/problem.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <string.h>

/* Secrets are compared by digest, so that the time taken does not reveal their length. */
struct token {
    struct caller caller;
    unsigned char digest[crypto_generichash_BYTES];
};

struct tokens {
    size_t count;
    struct token items[];
};

static void digest(const char *secret, unsigned char out[static crypto_generichash_BYTES]) {
    crypto_generichash(out, crypto_generichash_BYTES, (const unsigned char *)secret, strlen(secret), NULL, 0);
}

static const struct caller *find_caller(const struct tokens *tokens, const char *secret) {
    unsigned char presented[crypto_generichash_BYTES];
    digest(secret, presented);
    for (size_t i = 0; i < tokens->count; i++)
        if (sodium_memcmp(presented, tokens->items[i].digest, sizeof presented) == 0)
            return &tokens->items[i].caller;
    return NULL;
}

static bool add_token(struct tokens *tokens, const char *text, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    if (g_strv_length(parts) != 3 || !text_is_name(parts[0], TOKEN_NAME_MAX) || !*parts[2] ||
        (strcmp(parts[1], "read") != 0 && strcmp(parts[1], "write") != 0))
        return settings_refuse(
            error,
            "PRICED_TOKENS: token %zu is not name:read:secret or name:write:secret, with a "
            "name of letters, digits, dots, dashes or underscores",
            tokens->count + 1);
    if (find_caller(tokens, parts[2]))
        return settings_refuse(error, "PRICED_TOKENS: token %zu has the same secret as an earlier one",
                               tokens->count + 1);
    struct token *token = &tokens->items[tokens->count++];
    g_strlcpy(token->caller.name, parts[0], sizeof token->caller.name);
    token->caller.access = strcmp(parts[1], "write") == 0 ? ACCESS_WRITE : ACCESS_READ;
    digest(parts[2], token->digest);
    return true;
}

struct tokens *tokens_parse(const char *text, GError **error) {
    g_auto(GStrv) entries = g_strsplit_set(text, ",\n", -1);
    g_autofree struct tokens *tokens =
        g_malloc0(sizeof *tokens + g_strv_length(entries) * sizeof(struct token));
    for (char **entry = entries; *entry; entry++)
        if (*g_strstrip(*entry) && !add_token(tokens, *entry, error))
            return NULL;
    return g_steal_pointer(&tokens);
}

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
    return tokens->count > 0 || host_is_loopback(address) ||
           settings_refuse(error,
                           "without PRICED_TOKENS anybody could change prices, so priced listens only on "
                           "loopback, not on %s",
                           address);
}

/* Without tokens, any request from this machine is trusted. A remote user could still send one through a
 * proxy, by DNS rebinding, or from a page in a local browser, so requests with signs of those do not count.
 * The only sign of an nginx with its default settings is that it speaks HTTP/1.0. */
static bool is_local(const struct request *request) {
    const char *host = request->headers[HEADER_HOST];
    return host && host_is_loopback(host) && !request->headers[HEADER_FORWARDED] &&
           !request->headers[HEADER_ORIGIN] && !request_is_http_1_0(request);
}

bool access_is_anonymous(const struct request *request) {
    return request->worker->server->tokens->count > 0 ? !bearer_secret(request->headers[HEADER_AUTHORIZATION])
                                                      : !is_local(request);
}

static const struct caller *identify(const struct tokens *tokens, const struct request *request) {
    static const struct caller local = {"local", ACCESS_WRITE};
    if (tokens->count == 0)
        return is_local(request) ? &local : NULL;
    const char *secret = bearer_secret(request->headers[HEADER_AUTHORIZATION]);
    return secret ? find_caller(tokens, secret) : NULL;
}

bool access_require(struct request *request, enum access access) {
    const struct server_context *server = request->worker->server;
    if (access == ACCESS_ANYONE || (access == ACCESS_PRICES && !server->settings->private_reads))
        return true;
    request->caller = identify(server->tokens, request);
    if (!request->caller && server->tokens->count == 0)
        problem_reply(request, PROBLEM_FORBIDDEN,
                      "No tokens are set, so this is allowed only for an HTTP/1.1 request addressed to "
                      "localhost, not forwarded and not from a web page. Set PRICED_TOKENS.");
    else if (!request->caller)
        problem_reply(request, PROBLEM_UNAUTHORIZED, "Send a valid token, as Authorization: Bearer SECRET.");
    else if (request->caller->access < access)
        problem_reply(request, PROBLEM_FORBIDDEN, "The token \"%s\" may only read; use a write token.",
                      request->caller->name);
    return !request->response;
}
