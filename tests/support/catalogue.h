// Bulk writes, for tests that need many products or a batch.
#pragma once

#include "support/stack.h"

// PATCH /prices. `query` is "" or starts with "?"; `items` is the array's content, with single quotes.
struct reply *catalogue_patch(const struct instance *instance, const char *query, const char *items);

// Gives the products "p0", "p1"... up to `count` one price, 1,000 to a request.
void catalogue_fill(const struct instance *instance, const char *query, int count, const char *price);
// The same with any members, such as "'sales':[]".
void catalogue_edit(const struct instance *instance, const char *query, int count, const char *members);
