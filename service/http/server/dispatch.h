/* From a request's head to a route, or to a refusal. */
#pragma once

#include "http/server/request.h"

enum { MOST_BYTES_DROPPED = 2 << 20 };

/* libmicrohttpd's memory for a connection. It holds the request's head, an index of it, and the answer's
 * head. */
enum { CONNECTION_BYTES = 20 << 10 };

enum dispatch_result {
    DISPATCH_READ_BODY, /* it may have been answered already; the body is then read and dropped */
    DISPATCH_HANG_UP,   /* answered, and the body is too large or too ambiguous to read */
};

/* Fills in the headers, route, parameters, list, key and caller. */
enum dispatch_result dispatch(struct request *request);

/* Answers a request whose body is over its route's limit. */
void refuse_body_size(struct request *request);
