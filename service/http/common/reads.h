/* What the routes that read through the caches share. */
#pragma once

#include "http/common/api.h"
#include "http/common/body.h"

enum { TYPICAL_JSON_SIZE = 240 }; /* of one price */

/* Runs `read` as `request->read`, obeying Cache-Control, and parks the request if it must wait. */
void start_read(struct request *request, struct read read);

/* Whether it reads prices, and its Cache-Control allows a stale one. */
bool read_takes_stale(const struct request *request);

void reply_read_failure(struct request *request, enum read_failure failure);

/* The items for the array "ids". Free them with g_free(). */
struct read_item *read_ids(struct request *request, const cJSON *ids, size_t *count, struct faults *faults);

/* "missing":[...], for a read that did not fail. */
void render_missing(GString *out, const struct read *read);
