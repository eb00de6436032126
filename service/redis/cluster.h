/* Gets a command to the node of a Redis Cluster that will run it. It belongs to one loop. */
#pragma once

#include "redis/slots.h"

struct cluster;

struct cluster *cluster_new(const struct redis_config *config, struct loop *loop);

/* Fails what is under way. */
void cluster_free(struct cluster *cluster);

struct slots *cluster_slots(const struct cluster *cluster);

/* As redis_send(). Only what a node has declined to run is sent again, and for at most half the Redis
 * timeout.
 */
G_GNUC_WARN_UNUSED_RESULT bool cluster_send(struct cluster *cluster, unsigned slot, const GString *command,
                                            redis_reply_fn *on_reply, void *context);
