/* What the threads here ask of Redis, which only the core loop may talk to. */
#pragma once

#include "coherence/gossip.h"

struct errands *errands_new(struct loop *core, struct steps *steps, struct gossip *gossip);

/* Waits for those under way, so the loop must still be running. */
void errands_free(struct errands *errands);

/* Announces `head`, unless its revision is 0, and deletes the products' entries. It does not wait, and does
 * nothing while Redis is far behind: the floors and the beat make up for both. */
void errands_forget(struct errands *errands, struct position head, const struct key *keys, size_t count);

/* Waits for Redis. Each of `entries` becomes a reference for the caller, or NULL. */
void errands_peek(struct errands *errands, const struct key *keys, size_t count, struct entry **entries);
