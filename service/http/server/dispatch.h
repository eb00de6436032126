/* Checks a request's head (its request line and headers) and finds its route. */
#pragma once

#include "http/server/request.h"

enum { MOST_BYTES_DISCARDED = 2 << 20 };

/* libmicrohttpd's memory for a connection. It holds the request's head, an index of it, and the answer's
 * head. */
enum { CONNECTION_BYTES = 20 << 10 };

/* Fills in the headers, route, parameters, list's name and key, or answers with a refusal. False if it
 * refused, and the body is too large or too ambiguous to read and discard: the connection must then close. */
bool dispatch(struct request *request);

/* Answers a request whose body is over its route's limit. */
void refuse_body_size(struct request *request);

/* False, and the request is answered, unless the query parameter is absent or valid. */
bool param_bool(struct request *request, enum param param, bool *value);
bool param_number(struct request *request, enum param param, unsigned least, unsigned most, unsigned *number);

/* Gives `take` each query parameter, decoded, until it answers the request. False if the request is answered.
 */
typedef void param_fn(struct request *request, const char *name, const char *value);
bool params_each(struct request *request, param_fn *take);
