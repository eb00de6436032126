/* The handlers that the route table names. Each runs once the whole body is in, and the caller is allowed. */
#pragma once

#include "http/server/json.h"
#include "http/server/request.h"

/* get.c */
void handle_get(struct request *request);
void handle_lookup(struct request *request);

/* warm.c */
void handle_warm(struct request *request);

/* put.c */
void handle_put(struct request *request);
void handle_delete(struct request *request);
void handle_patch(struct request *request);

/* undo.c */
void handle_revert(struct request *request);

/* browse.c */
void handle_listing(struct request *request);
void handle_history(struct request *request);

/* feed.c */
void handle_changes(struct request *request);

/* openapi.c */
void handle_openapi(struct request *request);

/* health.c */
void handle_health(struct request *request);
void handle_ready(struct request *request);
void handle_metrics(struct request *request);
void handle_status(struct request *request);

/* The answers to a read that failed, and to a write whose result is neither WRITE_OK nor WRITE_REJECTED. */
void reply_read_failure(struct request *request, enum read_failure failure);
void reply_write_failure(struct request *request, enum write_result result);

/* Sets the idempotency fields of a write to `list`, or to any if that is NULL. False if it answered instead.
 */
bool take_idempotency_key(struct request *request, const char *list, struct write *write);

/* For a write of many prices: answers and returns true if it came with If-Match or If-None-Match. */
bool refuse_conditions(struct request *request);

/* Runs `read` as `request->read`, under the request's Cache-Control, and parks the request if it must wait.
 */
void start_read(struct request *request, struct read read);

/* The items for the array "ids". Free them with g_free(). */
struct read_item *read_ids(struct request *request, const cJSON *ids, size_t *count, struct faults *faults);

/* "missing":[...], for a read that did not fail. */
void render_missing(GString *out, const struct read *read);
