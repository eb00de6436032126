// Instance b has lost MySQL and missed a write. Then Redis forgets that write, and only b is left to tell it
// anything.
#pragma once

#include <string.h>

#include "integration/outage.h"
#include "support/topology.h"

#define WITNESS "priced:witness"

static inline struct stack start_with_b_cut_off(struct cache *cache, const char *const *options) {
    struct stack s = stack_start_on(db_shared(), cache, 2, options);
    stage_await_redis(s.a, true);
    stage_await_redis(s.b, true);
    price_set(s.a, "42", "100");
    stage_warm(s.b, "42", "100.00");
    stage_lose_mysql(s.b, PROXY_REFUSE);
    eventually(answers_from(s.b, "42", "memory"));
    return s;
}

static inline void write_and_leave(struct stack s) {
    price_set(s.a, "42", "10");
    instance_stop(s.a);
}

// Its own probes put back a witness that agrees with it.
static inline void expect_b_is_not_fooled(struct stack s, const struct cache *holder) {
    const char *applied = reply_text(api(s.b, "GET", "/status"), "/revision");
    eventually(g_strcmp0(cache_command(holder, "HGET " WITNESS " revision"), applied) == 0);
    stage_await_redis(s.b, true);
    expect_never(s.b, "42", "100.00");
}

static inline void evict_and_flush(struct stack s, const struct cache *holder) {
    write_and_leave(s);
    cache_command(holder, "DEL " WITNESS);
    expect_b_is_not_fooled(s, holder);
    cache_command(holder, "FLUSHALL");
    expect_b_is_not_fooled(s, holder);
}

static inline void roll_back(struct stack s, struct cache *holder) {
    cache_command(holder, "SAVE");
    write_and_leave(s);
    cache_restart(holder);
    eventually(!strstr(cache_command(holder, "INFO cluster"), "enabled:1") ||
               strstr(cache_command(holder, "CLUSTER INFO"), "cluster_state:ok"));
    expect_b_is_not_fooled(s, holder);
}
