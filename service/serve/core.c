#include "serve/core.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "coherence/heartbeat.h"
#include "coherence/redis_probe.h"
#include "outside/outside.h"
#include "read/pin_loader.h"
#include "read/preloader.h"
#include "read/rebuilder.h"
#include "write/writer.h"

enum { CONNECT_WAIT_MS = 1000, LEASE_WAIT_MS = 7000, POLL_US = 1000 };

static void on_progress(void *context) {
    writer_note_progress(((struct core *)context)->writes.writer);
}

static void on_wake(void *context, struct key key) {
    struct core *core = context;
    rebuilder_note_unlock(core->reads.rebuilder, key);
    writer_note_unlock(core->writes.writer, key);
}

static void on_cold_redis(void *context) {
    memory_mark_all_due(((struct core *)context)->reads.memory);
}

static void start_pools(struct core *core, const struct settings *settings, struct db_server *mysql) {
    core->reads.loads =
        db_pool_new(mysql, (struct db_pool_options){.name = "load",
                                                    .threads = (unsigned)settings->mysql_readers,
                                                    .loop = core->loop,
                                                    .group_weight = 500,
                                                    .queue_weight = 32768,
                                                    .spare_after_ms = 2,
                                                    .timeout_seconds = 3,
                                                    .depth = METRIC_QUEUE_LOADS});
    core->writes.commits = db_pool_new(mysql, (struct db_pool_options){.name = "commit",
                                                                       .threads = 2,
                                                                       .loop = core->loop,
                                                                       .group_weight = 1000,
                                                                       .queue_weight = 16384,
                                                                       .spare_after_ms = 10,
                                                                       .timeout_seconds = 5,
                                                                       .flags = DB_LOCKS,
                                                                       .depth = METRIC_QUEUE_COMMITS});
    core->writes.queries = db_pool_new(mysql, (struct db_pool_options){.name = "query",
                                                                       .threads = 2,
                                                                       .group_weight = 1,
                                                                       .queue_weight = 4096,
                                                                       .timeout_seconds = 10,
                                                                       .depth = METRIC_QUEUE_QUERIES});
}

static bool has_joined(struct core *core) {
    struct coherence *coherence = &core->coherence;
    g_autofree char *conflict = notice_get(&coherence->settings_conflict);
    return conflict ||
           (coherence_view(coherence, clock_ms()).leased && (coherence->has_prefix || !coherence->redis_up));
}

/* The first heartbeat should already know Redis's witness and identity. */
static void take_lease(struct core *core) {
    struct coherence *coherence = &core->coherence;
    int64_t started_at = clock_ms();
    while (!(coherence->redis_up && coherence->subscribed) && clock_ms() - started_at < CONNECT_WAIT_MS)
        g_usleep(POLL_US);
    heartbeat_start(coherence->heartbeat);
    while (!has_joined(core) && clock_ms() - started_at < LEASE_WAIT_MS)
        g_usleep(POLL_US);
    while (!db_pool_is_connected(core->reads.loads) && clock_ms() - started_at < CONNECT_WAIT_MS)
        g_usleep(POLL_US);
}

static int64_t longest_ttl_ms(const struct settings *settings) {
    return 1000 * MAX(settings->ttl_seconds + settings->ttl_jitter_seconds, settings->null_ttl_seconds);
}

/* This instance's row on the roster. Others time `fallback_ms` by another clock, so it has a margin. */
static struct instance describe_self(const struct settings *settings, const struct redis_config *redis,
                                     const char *name) {
    g_autofree char *address = g_strconcat(g_get_host_name(), " ", settings->listen, NULL);
    struct instance self = {.id = random_id(),
                            .lease_ms = LEASE_MS,
                            .address = text_fingerprint(address),
                            .redis_address = redis_config_fingerprint(redis),
                            .fallback_ms = longest_ttl_ms(settings) * 101 / 100 + LEASE_MS,
                            .history_days = settings->history_days,
                            .format = STORED_FORMAT};
    if (g_str_has_suffix(settings->listen, ":0")) /* any free port, so nobody is its successor */
        self.address = self.id;
    g_strlcpy(self.name, name, sizeof self.name);
    return self;
}

struct core *core_start(const struct settings *settings, const struct price_lists *lists,
                        struct db_server *mysql, const struct redis_config *redis, const char *name) {
    struct instance self = describe_self(settings, redis, name);
    struct core *core = g_new(struct core, 1);
    struct coherence *coherence = &core->coherence;
    struct memory *memory = memory_new((size_t)settings->memory_cache_mb << 20, settings->preload);
    struct loop *loop = loop_new();
    *core =
        (struct core){.coherence = {.id = self.id,
                                    .fallback_ms = longest_ttl_ms(settings),
                                    .overdue_after = -1,
                                    .lists = {.current = lists},
                                    .floors = floors_new(memory),
                                    .memory = memory,
                                    .roster = roster_new(&self),
                                    .redis_identity = redis_identity_new()},
                      .reads = {.settings = settings, .coherence = coherence, .memory = memory, .core = loop},
                      .writes = {.coherence = coherence, .memory = memory, .core = loop},
                      .loop = loop,
                      .steps = steps_new(redis, loop)};
    start_pools(core, settings, mysql);
    core->pubsub =
        pubsub_new(coherence, loop, core->steps, (struct pubsub_listener){on_progress, on_wake, core});
    core->probe = redis_probe_new(coherence, loop, core->steps, redis, on_cold_redis, core);
    coherence->heartbeat = heartbeat_new(coherence, mysql, &self, pubsub_report_progress, core->pubsub);
    core->reads.rebuilder = rebuilder_new(&core->reads, core->steps);
    core->writes.writer = writer_new(&core->writes, core->steps, core->pubsub);
    core->preloader = preloader_new(&core->reads, core->writes.queries);
    core->pin_loader = pin_loader_new(&core->reads, core->writes.queries);
    loop_start(loop, "core");
    take_lease(core);
    core->redis_calls = redis_calls_new(loop, core->steps, core->pubsub);
    core->maintenance.audit =
        (struct audit){.coherence = coherence, .memory = memory, .redis_calls = core->redis_calls};
    core->outside = outside_start(settings, coherence, mysql, core->redis_calls,
                                  (struct periodic_job){maintenance_step, &core->maintenance});
    db_pool_open_spares(core->reads.loads);
    db_pool_open_spares(core->writes.commits);
    db_pool_open_spares(core->writes.queries);
    return core;
}

static gboolean is_idle(void *context) {
    const struct core *core = context;
    bool preloader_is_idle = preloader_stop(core->preloader);
    return pin_loader_stop(core->pin_loader) && preloader_is_idle &&
           rebuilder_is_idle(core->reads.rebuilder) && writer_is_idle(core->writes.writer);
}

void core_stop(struct core *core) {
    outside_stop(core->outside);
    redis_calls_free(core->redis_calls);
    heartbeat_stop(core->coherence.heartbeat);
    loop_stop(core->loop, is_idle, core);
    db_pool_free(core->reads.loads);
    db_pool_free(core->writes.commits);
    db_pool_free(core->writes.queries);
    steps_free(core->steps);
    preloader_free(core->preloader);
    pin_loader_free(core->pin_loader);
    writer_free(core->writes.writer);
    rebuilder_free(core->reads.rebuilder);
    pubsub_free(core->pubsub);
    redis_probe_free(core->probe);
    heartbeat_free(core->coherence.heartbeat);
    loop_free(core->loop);
    memory_free(core->reads.memory);
    redis_identity_free(core->coherence.redis_identity);
    roster_free(core->coherence.roster);
    snapshot_set(&core->coherence.lists, NULL);
    floors_free(core->coherence.floors);
    g_free(core);
}
