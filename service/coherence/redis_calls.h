/* Lets a background thread use Redis, which only the core loop may talk to. */
#pragma once

#include "coherence/pubsub.h"

struct redis_calls *redis_calls_new(struct loop *core, struct steps *steps, struct pubsub *pubsub);

/* Waits for those under way, so the loop must still be running. */
void redis_calls_free(struct redis_calls *redis_calls);

/* Announces `head`, unless its revision is 0, and deletes the products' entries. It does not wait, and does
 * nothing while Redis is far behind: the floors reject old entries anyway, and heartbeats read the log. */
void redis_calls_delete(struct redis_calls *redis_calls, struct position head, const struct key *keys,
                        size_t count);

/* Waits for Redis. Each of `entries` becomes a reference for the caller, or NULL. */
void redis_calls_peek(struct redis_calls *redis_calls, const struct key *keys, size_t count,
                      struct entry **entries);
