/* Asks Redis twice a second whether it can do what writes need, which servers it consists of, and what its
 * witness says. It also keeps this database's claim on the key prefix. It lives on the core loop. */
#pragma once

#include "coherence/coherence.h"
#include "redis/steps.h"

struct redis_probe;

/* `on_cold_redis` is called when Redis was flushed, replaced, or away. */
struct redis_probe *redis_probe_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                                    const struct redis_config *config, void (*on_cold_redis)(void *context),
                                    void *context);

/* After steps_free(), which ends the probe under way. */
void redis_probe_free(struct redis_probe *probe);
