/* Asks every Sentinel, over and over, where the primary is. It belongs to one loop. */
#pragma once

#include "redis/connection.h"

struct sentinels;

struct sentinels *sentinels_new(const struct redis_config *config, struct loop *loop);
void sentinels_free(struct sentinels *sentinels);

/* The primary of the latest failover that any of them has told of; NULL until one has answered. */
const struct redis_address *sentinels_primary(const struct sentinels *sentinels);

/* Call it when the named server does not act as the primary. The next answer is then accepted even if its
 * epoch is lower, since Sentinels that have been set up anew count from 0. */
void sentinels_reset(struct sentinels *sentinels);
