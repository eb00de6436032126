#include "chaos/faults.h"

#include <inttypes.h>

#include "support/stage.h"

enum { LONGEST_PAUSE_MS = 2600 }; // a little over a lease

static int pick(struct world *world, int count) {
    return g_rand_int_range(world->random, 0, count);
}

static bool redis_runs(struct world *world) {
    process_signal(world->cache->process, SIGCONT);
    return process_running(world->cache->process);
}

static void freeze(struct world *world, int victim) {
    instance_freeze(world->instances[victim]);
}

static void thaw(struct world *world, int victim) {
    instance_thaw(world->instances[victim]);
}

static void kill_instance(struct world *world, int victim) {
    if (world->instances[victim]->process->pid && !world->stopping[victim])
        instance_kill(world->instances[victim]);
}

static void stop_instance(struct world *world, int victim) {
    if (!world->instances[victim]->process->pid || world->stopping[victim])
        return;
    world->stopping[victim] = true;
    process_signal(world->instances[victim]->process, SIGTERM);
}

static enum proxy_mode some_outage(struct world *world) {
    return pick(world, 2) ? PROXY_BLACK_HOLE : PROXY_REFUSE;
}

static void lose_mysql(struct world *world, int victim) {
    proxy_set(world->instances[victim]->mysql, some_outage(world));
}

static void lose_redis(struct world *world, int victim) {
    proxy_set(world->instances[victim]->redis, some_outage(world));
}

static void regain_redis(struct world *world, int victim) {
    proxy_heal(world->instances[victim]->redis);
}

static void slow_down(struct world *world, int victim) {
    proxy_delay(world->instances[victim]->mysql, pick(world, 200));
    proxy_delay(world->instances[victim]->redis, pick(world, 200));
}

static void lose_messages(struct world *world, int victim) {
    proxy_drop_messages(world->instances[victim]->redis, "");
}

static void cut_connections(struct world *world, int victim) {
    proxy_cut(world->instances[victim]->mysql);
    proxy_cut(world->instances[victim]->redis);
}

static void stall_a_load(struct world *world, int victim) {
    struct tap *tap = proxy_hold_reply(world->instances[victim]->mysql, "/* load */");
    sleep_ms(300 + pick(world, 500));
    tap_release(tap);
}

static void stall_a_script(struct world *world, int victim) {
    static const char *const steps[] = {REDIS_STEP("fill"), REDIS_STEP("write"), REDIS_STEP("unlock")};
    proxy_hold_request(world->instances[victim]->redis, steps[pick(world, G_N_ELEMENTS(steps))]);
}

static struct tap *catch_a_commit(struct world *world, int victim) {
    struct tap *tap = proxy_hold_reply(world->instances[victim]->mysql, "/* commit */");
    for (int64_t until = now_ms() + 500; !tap_count(tap) && now_ms() < until;)
        sleep_ms(1);
    return tap;
}

static void lose_a_commit_answer(struct world *world, int victim) {
    tap_drop(catch_a_commit(world, victim));
}

static void kill_after_a_commit(struct world *world, int victim) {
    catch_a_commit(world, victim);
    kill_instance(world, victim);
}

static void flush_redis(struct world *world, int victim) {
    if (redis_runs(world))
        cache_command(world->cache, victim ? "FLUSHALL" : "SCRIPT FLUSH");
}

static void evict_locks(struct world *world, int victim) {
    (void)victim;
    const char *script = "for _, key in ipairs(redis.call('KEYS', '*:lock')) do redis.call('DEL', key) end";
    for (int i = 0; i < 100 && redis_runs(world); i++, sleep_ms(5))
        cache_command(world->cache, "EVAL %s 0", script);
}

static void roll_redis_back(struct world *world, int victim) {
    (void)victim;
    cache_restart(world->cache);
}

static void kill_a_store(struct world *world, int victim) {
    if (victim)
        cache_kill(world->cache);
    else
        db_kill(world->db);
}

static void freeze_a_store(struct world *world, int victim) {
    process_signal(victim ? world->cache->process : world->db->process, SIGSTOP);
}

// The instance misses writes altogether, and comes back to a Redis that has forgotten their deletes.
static void return_to_an_old_redis(struct world *world, int victim) {
    lose_mysql(world, victim);
    lose_redis(world, victim);
    sleep_ms(LONGEST_PAUSE_MS);
    roll_redis_back(world, victim);
    regain_redis(world, victim);
}

static void evict_witness(struct world *world, int victim) {
    (void)victim;
    if (redis_runs(world))
        cache_command(world->cache, "DEL priced:witness");
}

static void outlast_a_lease_without_mysql(struct world *world, int victim) {
    (void)victim;
    enum proxy_mode how = some_outage(world);
    for (int i = 0; i < INSTANCES; i++)
        proxy_set(world->instances[i]->mysql, how);
    sleep_ms(LONGEST_PAUSE_MS);
}

static void go_on_without_redis(struct world *world, int victim) {
    (void)victim;
    cache_kill(world->cache);
    sleep_ms(LONGEST_PAUSE_MS);
}

// The instance has only Redis, and the others have only MySQL.
static void partition(struct world *world, int victim) {
    for (int i = 0; i < INSTANCES; i++)
        (i == victim ? lose_mysql : lose_redis)(world, i);
    sleep_ms(LONGEST_PAUSE_MS);
}

// Redis comes back with the entries that writes without it have replaced, and is then all that there is.
static void return_from_a_snapshot_and_lose_mysql(struct world *world, int victim) {
    go_on_without_redis(world, victim);
    roll_redis_back(world, victim);
    sleep_ms(pick(world, 1500));
    outlast_a_lease_without_mysql(world, victim);
}

// These three need both stores, so they come first in an episode.
static void hold_a_row(struct world *world, int victim) {
    world->outsider = db_session(world->db);
    (void)db_try(world->outsider,
                 "START TRANSACTION; SELECT 1 FROM prices WHERE product_id = '%u-%d' FOR UPDATE",
                 world->round, victim);
}

static void start_an_epoch(struct world *world, int victim) {
    expect(priced_run(LIST("epoch"), world->instances[victim]->options, NULL).status == 0);
}

static void split_redis(struct world *world, int victim) {
    faults_await_calm(world);
    proxy_retarget(world->instances[victim]->redis, world->spare_cache->port);
    sleep_ms(LONGEST_PAUSE_MS);
    proxy_retarget(world->instances[victim]->redis, world->cache->port);
    faults_await_calm(world); // promise 1 leaves out losing MySQL while Redis is split
}

#define FAULT(name) \
    { #name, name }
enum { OPENINGS = 3 };
static const struct fault {
    const char *name;
    void (*strike)(struct world *world, int victim);
} faults[] = {
    FAULT(hold_a_row),
    FAULT(start_an_epoch),
    FAULT(split_redis),
    FAULT(freeze),
    FAULT(thaw),
    FAULT(kill_instance),
    FAULT(stop_instance),
    FAULT(lose_mysql),
    FAULT(lose_redis),
    FAULT(regain_redis),
    FAULT(slow_down),
    FAULT(lose_messages),
    FAULT(stall_a_load),
    FAULT(cut_connections),
    FAULT(stall_a_script),
    FAULT(flush_redis),
    FAULT(lose_a_commit_answer),
    FAULT(kill_after_a_commit),
    FAULT(evict_locks),
    FAULT(roll_redis_back),
    FAULT(kill_a_store),
    FAULT(freeze_a_store),
    FAULT(return_to_an_old_redis),
    FAULT(evict_witness),
    FAULT(outlast_a_lease_without_mysql),
    FAULT(go_on_without_redis),
    FAULT(partition),
    FAULT(return_from_a_snapshot_and_lose_mysql),
};

static void note(struct world *world, const char *what, int victim) {
    g_string_append_printf(world->diary, "# %" PRId64 " %s %d\n", clients_time(world->clients), what, victim);
}

static void heal(struct world *world) {
    note(world, "heal", 0);
    for (int i = 0; i < INSTANCES; i++)
        thaw(world, i); // first, so that it wakes to requests and not to news
    sleep_ms(pick(world, 300));
    process_signal(world->db->process, SIGCONT);
    if (!process_running(world->db->process))
        db_restart(world->db);
    if (!redis_runs(world))
        cache_restart(world->cache);
    if (world->outsider)
        (void)db_try(g_steal_pointer(&world->outsider), "ROLLBACK");
    for (int i = 0; i < INSTANCES; i++) {
        struct instance *instance = world->instances[i];
        proxy_heal(instance->mysql);
        proxy_heal(instance->redis);
        if (world->stopping[i])
            expect(process_finish(instance->process).status == 0);
        world->stopping[i] = false;
        if (!instance->process->pid &&
            (instance->process->status == 0 || instance->process->status == 128 + SIGKILL))
            instance_launch(instance);
    }
    for (int i = 0; i < INSTANCES; i++)
        instance_wait_ready(world->instances[i]);
}

void faults_run_episode(struct world *world) {
    cache_command(world->cache, "SAVE"); // what a restart goes back to
    int victim = pick(world, INSTANCES);
    int count = 2 + pick(world, 3);
    for (int i = 0; i < count; i++) {
        int first = i == 0 ? 0 : OPENINGS;
        const struct fault *fault = &faults[first + pick(world, (int)G_N_ELEMENTS(faults) - first)];
        note(world, fault->name, victim);
        fault->strike(world, victim);
        world->faults++;
        sleep_ms(pick(world, pick(world, 3) ? 500 : LONGEST_PAUSE_MS));
        victim = pick(world, 2) ? victim : pick(world, INSTANCES);
    }
    heal(world);
    sleep_ms(500 + pick(world, 1000));
}

void faults_add_latency(struct world *world) {
    proxy_delay(world->instances[pick(world, INSTANCES)]->mysql, 2);
}

void faults_await_calm(struct world *world) {
    static const char beats[] = "priced_beats_total{result=\"ok\"}";
    double before[INSTANCES];
    for (int i = 0; i < INSTANCES; i++) {
        stage_await_redis(world->instances[i], true);
        eventually(price_put(world->instances[i], "probe", "1")->status / 100 == 2);
        before[i] = instance_metric(world->instances[i], beats);
    }
    for (int i = 0; i < INSTANCES; i++)
        instance_wait_metric(world->instances[i], beats, before[i] + 2);
}
