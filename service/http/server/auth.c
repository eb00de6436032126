#include "http/server/auth.h"

#include "base/settings.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <string.h>

enum { TOKEN_NAME_MAX = 64 };

/* Digests have one length, so comparing them tells nothing of a secret's. */
struct token {
    struct caller caller;
    char name[TOKEN_NAME_MAX + 1];
    unsigned char digest[crypto_generichash_BYTES];
};

struct tokens {
    size_t count;
    struct token items[];
};

static void digest(const char *secret, unsigned char out[static crypto_generichash_BYTES]) {
    crypto_generichash(out, crypto_generichash_BYTES, (const unsigned char *)secret, strlen(secret), NULL, 0);
}

static const struct caller *find(const struct tokens *tokens, const char *secret) {
    unsigned char presented[crypto_generichash_BYTES];
    digest(secret, presented);
    for (size_t i = 0; i < tokens->count; i++)
        if (sodium_memcmp(presented, tokens->items[i].digest, sizeof presented) == 0)
            return &tokens->items[i].caller;
    return NULL;
}

static bool add(struct tokens *tokens, const char *text, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    if (g_strv_length(parts) != 3 || !text_is_name(parts[0], TOKEN_NAME_MAX) || !*parts[2] ||
        (strcmp(parts[1], "read") != 0 && strcmp(parts[1], "write") != 0))
        return settings_refuse(
            error,
            "PRICED_TOKENS: token %zu is not name:read:secret or name:write:secret, with a "
            "name of letters, digits, dots, dashes or underscores",
            tokens->count + 1);
    if (find(tokens, parts[2]))
        return settings_refuse(error, "PRICED_TOKENS: token %zu has the same secret as an earlier one",
                               tokens->count + 1);
    struct token *token = &tokens->items[tokens->count++];
    g_strlcpy(token->name, parts[0], sizeof token->name);
    token->caller = (struct caller){token->name, strcmp(parts[1], "write") == 0 ? ACCESS_WRITE : ACCESS_READ};
    digest(parts[2], token->digest);
    return true;
}

struct tokens *tokens_parse(const char *text, GError **error) {
    g_auto(GStrv) entries = g_strsplit_set(text, ",\n", -1);
    g_autofree struct tokens *tokens =
        g_malloc0(sizeof *tokens + g_strv_length(entries) * sizeof(struct token));
    for (char **entry = entries; *entry; entry++)
        if (*g_strstrip(*entry) && !add(tokens, *entry, error))
            return NULL;
    return g_steal_pointer(&tokens);
}

bool tokens_are_set(const struct tokens *tokens) {
    return tokens->count > 0;
}

const char *bearer_secret(const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return NULL;
    authorization += strlen(scheme);
    return authorization + strspn(authorization, " ");
}

const struct caller *tokens_identify(const struct tokens *tokens, const char *authorization) {
    const char *secret = bearer_secret(authorization);
    return secret ? find(tokens, secret) : NULL;
}

bool host_is_loopback(const char *host) {
    g_autofree char *name = g_strndup(host, *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":"));
    struct in_addr address;
    return g_ascii_strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}
