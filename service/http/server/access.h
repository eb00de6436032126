/* Who may do what. Every decision about access is made here, from the request's row in the table of routes.
 */
#pragma once

#include "http/server/policy.h"
#include "http/server/tokens.h"

/* Without tokens, only a loopback address may be listened on. */
bool access_allows_listening(const struct tokens *tokens, const char *address, GError **error);

/* Each of the next four answers the request if it returns false. */

/* The part of the decision that needs no lists, so that it can come before the body is read. */
bool access_check_role(struct request *request);

/* The rest, by the lists and the tokens as they are now. Sets `list`. A request that has waited may call it
 * again before it answers. */
bool access_check(struct request *request);

/* For a request that asks for more than its route does, such as a price's future. */
bool access_require(struct request *request, enum access access);

/* For a request that names another list than its own. */
bool access_require_list(struct request *request, const char *name);

/* Whether the caller's token is for this list. One that is not gets a fallback's price, but not its plan. */
bool access_covers(const struct request *request, const char *name);
bool access_covers_key(const struct request *request, struct key key);

/* The lists that a SCOPE_EACH_LIST route keeps to, up to a NULL: that of ?list=, or else the token's. NULL
 * for all. */
const char *const *access_lists(struct request *request);

/* True if the request offers no credential at all, not even a wrong one. */
bool access_is_anonymous(const struct request *request);

/* Whether the request may have a stale copy when nothing shows that its list is still public. */
bool access_allows_unknown_lists(const struct request *request);
