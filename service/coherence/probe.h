/* Asks Redis twice a second whether it can do what writes need, which servers it consists of, and what its
 * witness says. It also keeps this database's claim on the key prefix. It lives on the core loop. */
#pragma once

#include "coherence/coherence.h"
#include "redis/steps.h"

struct probe;

/* `on_cold_redis` is called when Redis was flushed, replaced, or away. */
struct probe *probe_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                        const struct redis_config *config, void (*on_cold_redis)(void *context),
                        void *context);

/* After steps_free(), which ends the probe under way. */
void probe_free(struct probe *probe);
