/* The handlers that the route table names. Each runs once the whole body is in, and the caller is allowed. */
#pragma once

#include "http/json.h"
#include "http/request.h"

/* get.c */
void handle_get(struct request *request);
void handle_lookup(struct request *request);

/* warm.c */
void handle_warm(struct request *request);

/* put.c */
void handle_put(struct request *request);
void handle_delete(struct request *request);
void handle_patch(struct request *request);

/* health.c */
void handle_health(struct request *request);
void handle_ready(struct request *request);
void handle_metrics(struct request *request);
void handle_status(struct request *request);

/* The answers to a read that failed, and to a write whose result is neither WRITE_OK nor WRITE_REJECTED. */
void reply_read_failure(struct request *request, enum read_failure failure);
void reply_write_failure(struct request *request, enum write_result result);

/* Runs `read` as `request->read`, under the request's Cache-Control, and parks the request if it must wait.
 */
void start_read(struct request *request, struct read read);

/* The items for the array "ids". Free them with g_free(). */
struct read_item *read_ids(struct request *request, const cJSON *ids, size_t *count, struct faults *faults);

/* "missing":[...], for a read that did not fail. */
void render_missing(GString *out, const struct read *read);
