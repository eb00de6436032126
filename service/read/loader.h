/* Takes loads from the core loop to the MySQL pool and back, a turn's worth at a time. */
#pragma once

#include "mysql/states.h"
#include "read/read.h"

struct load {
    struct state_load state;
    int64_t ttl_ms; /* for Redis */
    struct loader *loader;
    struct db_job job;
    struct task task;
};

struct loader *loader_new(const struct read_path *path);
void loader_free(struct loader *loader);

/* `done` gets `load->task`, on the core loop. The load begins after this call. */
void loader_submit(struct loader *loader, struct load *load, struct key key, void (*done)(struct task *task));
