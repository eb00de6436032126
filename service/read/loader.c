#include "read/loader.h"

#include "base/clock.h"
#include "base/util.h"
#include "read/expiry.h"

struct loader {
    const struct read_path *path;
    GQueue jobs;
    struct event *flush;
};

static void run_loads(GQueue *jobs, struct db *db) {
    size_t count = jobs->length;
    g_autofree struct state_load **states = g_new(struct state_load *, count);
    for (size_t i = 0; i < count; i++)
        states[i] = &CONTAINER_OF(queue_pop(jobs), struct load, job)->state;
    if (db) {
        metric_add(METRIC_LOADS, (int64_t)count);
        states_load(db, states, count);
    }
    const struct read_path *path = NULL;
    int64_t wall_now = clock_wall_ms();
    GQueue results = G_QUEUE_INIT;
    for (size_t i = 0; i < count; i++) {
        struct load *load = CONTAINER_OF(states[i], struct load, state);
        path = load->loader->path;
        if (load->state.entry)
            load->ttl_ms = expiry_assign(path->settings, load->state.entry, wall_now);
        queue_push(&results, &load->task.link, &load->task);
    }
    if (path)
        loop_post_all(path->core, &results);
}

static void flush(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct loader *loader = context;
    db_pool_submit_all(loader->path->loads, &loader->jobs);
}

void loader_submit(struct loader *loader, struct load *load, struct key key,
                   void (*done)(struct task *task)) {
    *load = (struct load){.state = {.key = key},
                          .loader = loader,
                          .job = {.weight = 1, .run = run_loads},
                          .task = {.run = done}};
    if (loader->jobs.length == 0)
        event_active(loader->flush, 0, 0);
    queue_push(&loader->jobs, &load->job.link, &load->job);
}

struct loader *loader_new(const struct read_path *path) {
    struct loader *loader = g_new(struct loader, 1);
    *loader = (struct loader){.path = path, .flush = evtimer_new(loop_base(path->core), flush, loader)};
    return loader;
}

void loader_free(struct loader *loader) {
    event_free(loader->flush);
    g_free(loader);
}
