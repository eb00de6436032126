#pragma once

#include <glib.h>
#include <stdbool.h>

enum access { ACCESS_ANYONE, ACCESS_PRICES, ACCESS_READ, ACCESS_WRITE };

struct caller {
    const char *name; /* goes into the history */
    enum access access;
};

struct tokens;

/* From the setting. Free with g_free(). */
struct tokens *tokens_parse(const char *text, GError **error);
bool tokens_are_set(const struct tokens *tokens);

/* `authorization` is the header, or NULL. NULL for no known token. */
const struct caller *tokens_identify(const struct tokens *tokens, const char *authorization);

/* Whether a Host header, or the host of a listening address, can only mean this machine. */
bool host_is_loopback(const char *host);

/* The token in an Authorization header. NULL if the header is NULL or has another scheme. */
const char *bearer_secret(const char *authorization);
