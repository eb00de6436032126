/* One loop's map of a Redis Cluster: which node serves each slot, and the connections to the nodes. It keeps
 * itself up to date. A connection that it returns is valid until the end of the loop's present callback. */
#pragma once

#include "redis/connection.h"

enum { SLOT_COUNT = 16384 };

struct slots;

unsigned slots_hash(const char *tag, size_t length);

struct slots *slots_new(const struct redis_config *config, struct loop *loop);
void slots_free(struct slots *slots);

/* NULL while no owner is known. */
struct connection *slots_owner(struct slots *slots, unsigned slot);

/* The connection to any node, opened if need be. */
struct connection *slots_reach(struct slots *slots, const struct redis_address *address);

/* The first primary that is up, or NULL. Instances publish there, so their messages need not cross between
 * nodes.
 */
struct connection *slots_first_up(const struct slots *slots);

/* As redis_list_primaries(). */
void slots_list_primaries(const struct slots *slots, GPtrArray *tags);

void slots_note_move(struct slots *slots, unsigned slot, const struct redis_address *owner);

/* The map may be wrong: have it read again soon, from another node. */
void slots_refresh_soon(struct slots *slots);

void slots_flush(struct slots *slots);
