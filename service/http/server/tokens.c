#include "http/server/tokens.h"

#include "base/text.h"

#include <sodium.h>

/* Secrets are found by a keyed hash, so that the time taken reveals nothing about them. */
struct token {
    unsigned char digest[crypto_shorthash_siphashx24_BYTES];
    struct caller caller;
};

struct tokens {
    unsigned char key[crypto_shorthash_siphashx24_KEYBYTES];
    GHashTable *by_digest; /* a set of `struct token` */
};

const char *const role_names[] = {[ACCESS_READ] = "read", [ACCESS_WRITE] = "write", [ACCESS_ADMIN] = "admin"};

static void digest(const struct tokens *tokens, const char *secret, unsigned char *out) {
    crypto_shorthash_siphashx24(out, (const unsigned char *)secret, strlen(secret), tokens->key);
}

static guint hash_digest(gconstpointer bytes) {
    guint hash;
    memcpy(&hash, bytes, sizeof hash);
    return hash;
}

static gboolean same_digest(gconstpointer left, gconstpointer right) {
    return crypto_verify_16(left, right) == 0;
}

static void token_free(void *token) {
    g_strfreev((char **)((struct token *)token)->caller.lists);
    g_free(token);
}

static void clear(void *tokens) {
    g_hash_table_unref(((struct tokens *)tokens)->by_digest);
}

/* Reads ROLE, or ROLE@list+list. */
static bool read_rights(char *text, struct caller *caller) {
    const char *role = strsep(&text, "@");
    caller->lists = text ? (const char *const *)g_strsplit(text, "+", -1) : NULL;
    for (const char *const *list = caller->lists; list && *list; list++)
        if (!text_is_name(*list, LIST_NAME_MAX))
            return false;
    for (caller->access = ACCESS_READ; caller->access <= ACCESS_ADMIN; caller->access++)
        if (strcmp(role, role_names[caller->access]) == 0)
            return !text || *text;
    return false;
}

static bool add_token(struct tokens *tokens, const char *text, GError **error) {
    size_t number = tokens_count(tokens) + 1;
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    struct token *token = g_new0(struct token, 1);
    if (g_strv_length(parts) != 3 || !text_is_name(parts[0], TOKEN_NAME_MAX) || !*parts[2] ||
        !read_rights(parts[1], &token->caller)) {
        token_free(token);
        return settings_refuse(
            error,
            "PRICED_TOKENS: token %zu is not name:ROLE:secret or name:ROLE@list+list:secret, "
            "with the role read, write or admin, and names of letters, digits, dots, dashes "
            "or underscores",
            number);
    }
    g_strlcpy(token->caller.name, parts[0], sizeof token->caller.name);
    digest(tokens, parts[2], token->digest);
    return g_hash_table_add(tokens->by_digest, token) ||
           settings_refuse(error, "PRICED_TOKENS: token %zu has the same secret as an earlier one", number);
}

const struct tokens *tokens_parse(const char *text, GError **error) {
    g_auto(GStrv) entries = g_strsplit_set(text, ",\n", -1);
    struct tokens *tokens = snapshot_new(sizeof *tokens, clear);
    randombytes_buf(tokens->key, sizeof tokens->key);
    tokens->by_digest = g_hash_table_new_full(hash_digest, same_digest, token_free, NULL);
    for (char **entry = entries; *entry && tokens; entry++)
        if (*g_strstrip(*entry) && !add_token(tokens, *entry, error))
            snapshot_unref(g_steal_pointer(&tokens));
    return tokens;
}

size_t tokens_count(const struct tokens *tokens) {
    return g_hash_table_size(tokens->by_digest);
}

const struct caller *tokens_find(const struct tokens *tokens, const char *secret) {
    unsigned char presented[crypto_shorthash_siphashx24_BYTES];
    digest(tokens, secret, presented);
    const struct token *token = g_hash_table_lookup(tokens->by_digest, presented);
    return token ? &token->caller : NULL;
}
