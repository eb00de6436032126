/* The table of routes, and their handlers. */
#pragma once

#include "http/common/api.h"

extern const struct route routes[];

/* The server's `state_new` and `state_free`. `shared` is a struct api. */
void *routes_state_new(const struct worker_context *worker, const void *shared);
void routes_state_free(void *state);

void handle_get_price(struct request *request);
void handle_price_at(struct request *request, bool with_sales);
void handle_lookup(struct request *request);
void handle_get_lookup(struct request *request);
void handle_put_price(struct request *request);
void handle_delete_price(struct request *request);
void handle_bulk_write(struct request *request);
void handle_import(struct request *request);
void handle_warm(struct request *request);
void handle_revert(struct request *request);
void handle_sales(struct request *request);
void handle_cancel_sale(struct request *request);
void handle_batches(struct request *request);
void handle_batch_changes(struct request *request);
void handle_listing(struct request *request);
void handle_table(struct request *request);
void handle_history(struct request *request);
void handle_changes(struct request *request);
void handle_lists(struct request *request);
void handle_get_list(struct request *request);
void handle_put_list(struct request *request);
void handle_delete_list(struct request *request);
void handle_list_history(struct request *request);
void handle_health(struct request *request);
void handle_ready(struct request *request);
void handle_metrics(struct request *request);
void handle_status(struct request *request);
void handle_openapi(struct request *request);
void handle_home(struct request *request);
void handle_console(struct request *request);

/* "lists":[...], with those that the caller may see. */
void render_lists(GString *body, const struct request *request);

/* A worker's state for /changes. Free it once the loop has stopped and the query pool is gone. */
struct feed *feed_new(const struct worker_context *worker, const struct api *api);
void feed_free(struct feed *feed);
