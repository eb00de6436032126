/* Everything behind the HTTP server, put together: the stores, the lease, and the read and write paths. */
#pragma once

#include "maintenance/maintenance.h"
#include "price/lists.h"
#include "read/read.h"
#include "write/write.h"

struct core {
    struct coherence coherence;
    struct read_path reads;
    struct write_path writes;
    struct loop *loop;
    struct steps *steps;
    struct pubsub *pubsub;
    struct redis_probe *probe;
    struct redis_calls *redis_calls;
    struct maintenance maintenance;
    struct outside *outside;
    struct preloader *preloader;
    struct pin_loader *pin_loader;
};

/* Returns once the instance has its lease, or has tried for a few seconds. Takes over `lists`. */
struct core *core_start(const struct settings *settings, const struct price_lists *lists,
                        struct db_server *mysql, const struct redis_config *redis, const char *name);

/* Once no more requests can come. */
void core_stop(struct core *core);
