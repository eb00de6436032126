/* What the routes that read through the caches share. */
#pragma once

#include "http/common/api.h"
#include "http/common/body.h"

enum { TYPICAL_JSON_SIZE = 240 }; /* of one price */
enum { MOST_IDS = 250 };

/* Runs `read` as `request->read`, obeying Cache-Control, and parks the request if it must wait. */
void start_read(struct request *request, struct read read);

/* Whether it reads prices, and its Cache-Control allows a stale one. */
bool read_takes_stale(const struct request *request);

void reply_read_failure(struct request *request, enum read_failure failure);

/* The items for the array "ids". Free them with g_free(). */
struct read_item *read_ids(struct request *request, const cJSON *ids, size_t *count, struct faults *faults);

/* "missing":[...], and for a partial read "unavailable":[...]. */
void render_missing(GString *out, const struct read *read);

/* Answers 200, or by the request's conditions 304 or 412, and takes over `body`. A body that is not `current`
 * gets no ETag and no 304, which could not say what is wrong with it. */
void reply_with_etag(struct request *request, GString *body, const char *etag, bool current);
