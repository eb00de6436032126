// For tests of sales and scheduled prices.
#pragma once

#include "base/clock.h"
#include "support/catalogue.h"

#define FAR_FUTURE "2999-01-01T00:00:00.000Z"

const char *time_text(int64_t unix_ms);
int64_t reply_time(const struct reply *reply, const char *pointer);

// `body` has single quotes.
struct reply *plan_put(const struct instance *instance, const char *id, const char *body);
struct reply *plan_get(const struct instance *instance, const char *id); // with the plan
struct reply *plan_get_at(const struct instance *instance, const char *id, int64_t unix_ms);

// A PUT of `members` and a scheduled price that starts in a moment. Returns when that is.
int64_t plan_schedule_soon(const struct instance *instance, const char *query, const char *id,
                           const char *price, const char *members);
void plan_await(int64_t unix_ms);

// While paused, the instance finds no boundary due. So none is logged, except by a write to its product.
void plan_pause_logging(const struct instance *instance, bool paused);

// The times at which the product's boundaries were logged to have happened, oldest first, a line each.
const char *plan_logged_times(struct db *db, const char *id);
