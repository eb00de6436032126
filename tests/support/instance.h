// A running `priced serve`, with a proxy of its own in front of each store.
//
// When the test ends its proxies are healed and it is sent SIGTERM. The test fails if it has died on its
// own, exits with anything but 0, has a sanitizer's report, or has logged a secret.
#pragma once

#include "support/cache.h"
#include "support/db.h"
#include "support/proxy.h"

// Instances start with these tokens, named "tester" and "viewer", with currency CNY and with two workers.
// They do not preload, so that a test can stage a miss, unless they have the option WITH_PRELOAD.
#define WITH_PRELOAD "PRICED_PRELOAD"
#define WRITE_TOKEN "write-secret-for-tests"
#define READ_TOKEN "read-secret-for-tests"

// To call some other HTTP server, fill in `url` of a zeroed one.
struct instance {
    const char *url;     // "http://127.0.0.1:<port>"
    const char *token;   // what requests carry unless they say otherwise
    const char *ca_file; // for an https URL
    const char *binary;  // NULL: priced_binary()
    int port;
    struct proxy *mysql, *redis;
    struct process *process;
    const char *const *options; // all of them; list_join() more before a restart
};

// Each of `options` is a variable ("PRICED_THREADS=1"), a variable to unset ("PRICED_TOKENS") or a flag
// ("--threads=1"); later ones win. `cache` may be NULL if the options give PRICED_REDIS_URL.
struct instance *instance_start(const struct db *db, const struct cache *cache, const char *const *options);
// The same in steps.
struct instance *instance_new(const struct db *db, const struct cache *cache, const char *const *options);
void instance_launch(struct instance *instance);
void instance_wait_ready(struct instance *instance);

void instance_freeze(struct instance *instance);
void instance_thaw(struct instance *instance);
void instance_kill(struct instance *instance);
void instance_stop(struct instance *instance);    // SIGTERM, and the checks above
void instance_restart(struct instance *instance); // stops it if it runs; same port

const char *instance_log(const struct instance *instance);
// PRICED_URL and PRICED_TOKEN, for priced_run().
const char *const *instance_client(const struct instance *instance);

// The sum of a metric's series: "priced_reads_total" for all, or with labels, such as
// "priced_reads_total{source=\"redis\"}", for those that have them. No such series fails the test.
double instance_metric(const struct instance *instance, const char *series);
#define instance_wait_metric(instance, series, at_least) \
    eventually(instance_metric(instance, series) >= (at_least))
