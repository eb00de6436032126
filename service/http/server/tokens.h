/* The tokens of PRICED_TOKENS, and whom each stands for. */
#pragma once

#include "http/server/context.h"

enum { TOKEN_NAME_MAX = 64 };

/* By `enum access`, from ACCESS_READ on. */
extern const char *const role_names[];

struct caller {
    char name[TOKEN_NAME_MAX + 1]; /* goes into the history */
    enum access access;
    const char *const *lists; /* the only ones that it may use, up to a NULL; or NULL for all */
};

/* A snapshot (base/snapshot.h), or NULL. */
const struct tokens *tokens_parse(const char *text, GError **error);

size_t tokens_count(const struct tokens *tokens);

/* NULL for an unknown secret. */
const struct caller *tokens_find(const struct tokens *tokens, const char *secret);
