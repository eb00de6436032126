/* Who may do what. Every decision about access is made here. */
#pragma once

#include "http/server/request.h"

enum { TOKEN_NAME_MAX = 64 };

struct caller {
    char name[TOKEN_NAME_MAX + 1]; /* goes into the history */
    enum access access;
};

/* Parses PRICED_TOKENS. Free with g_free(). */
struct tokens *tokens_parse(const char *text, GError **error);

/* Without tokens, only a loopback address may be listened on. */
bool access_allows_listening(const struct tokens *tokens, const char *address, GError **error);

/* False, and the request is answered, unless the caller has this access. */
bool access_require(struct request *request, enum access access);

/* True if the request offers no credential at all, not even a wrong one. */
bool access_is_anonymous(const struct request *request);
