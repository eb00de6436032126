/* Who besides the caller may have an answer: shared caches, and web pages of other origins (CORS). */
#pragma once

#include "http/server/request.h"

/* Parses PRICED_CORS_ORIGINS. Free with g_strfreev(). */
char **sharing_parse_origins(const char *text, GError **error);

/* Lets shared caches keep an answer that is not stale for its list's `cache_seconds`, but not up to `until`.
 * It does nothing for a request that has needed its token. The times are Unix milliseconds. */
void sharing_allow_caches(struct request *request, int64_t now, int64_t until);

struct sharing {
    unsigned cache_seconds;
    bool is_private, varies_by_origin;
    const char *origin; /* one of the server's, or NULL */
};

struct sharing sharing_of(const struct request *request);
bool sharing_equal(struct sharing a, struct sharing b);
void sharing_add_headers(struct sharing sharing, struct MHD_Response *response);

/* For an OPTIONS request that asks whether its origin may use `route`. False, with no answer, if it may not.
 */
bool sharing_reply_preflight(struct request *request, const struct route *route);
