// For tests in which a store is lost.
#pragma once

#include "support/stage.h"

// Returns when the instance has finished a probe of Redis that began after the call.
static inline void await_probes(struct instance *instance) {
    tap_wait(proxy_count(instance->redis, REDIS_STEP("witness")), 3);
}

// A lapsed row, as this instance sees the roster.
static inline void await_need_for_redis(struct instance *instance, bool needed) {
    eventually((instance_metric(instance, "priced_writes_need_redis") > 0) == needed);
}

// From now on, the instance refuses a write that cannot reach Redis.
static inline void add_lapsed_row(struct db *db, struct instance *instance) {
    db_query(
        db,
        "INSERT INTO price_instances (id, name, beat, lease_ms, epoch, applied, lapsed, seen_at_ms, format, "
        "fallback_ms, redis_address, redis_servers) SELECT 1, 'crashed', 1, 2000, 0, 0, TRUE, 1 << 60, 2, "
        "fallback_ms, redis_address, redis_servers FROM price_instances WHERE name LIKE '%%:%d'",
        instance->port);
    stage_await_heartbeat(instance);
}

static inline void lose_redis(struct instance *instance) {
    proxy_set(instance->redis, PROXY_REFUSE);
    stage_await_redis(instance, false);
}

static inline bool answers_from(struct instance *instance, const char *id, const char *source) {
    struct reply *reply = price_get(instance, id);
    return reply->status == 200 && g_str_equal(reply_source(reply), source);
}

// Every worker gets some of these reads.
static inline void expect_never(struct instance *instance, const char *id, const char *price) {
    for (int i = 0; i < 25; i++, sleep_ms(20))
        expect_lacks(price_get(instance, id)->body, fmt("\"price\":\"%s\"", price));
}

// For a stack from stage_start(), whose first instance has no Redis.
static inline void expect_write_refused(struct stack s, const char *naming) {
    await_need_for_redis(s.a, true);
    expect_contains(expect_problem(price_put(s.a, "42", "10"), 503, "store_unavailable")->body, naming);
    expect_text(stage_stored(s.db, "42"), "100.00");
}

static inline void expect_writes(struct stack s) {
    await_need_for_redis(s.a, false);
    price_set(s.a, "42", "10");
}

static inline void declare_gone(struct db *db) {
    process_output(LIST(priced_binary(), "epoch", "--mysql-url", db_url(db, db->port)));
}
