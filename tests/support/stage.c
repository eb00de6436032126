#include "support/stage.h"

static bool is_in_memory(struct instance *instance, const char *id, const char *price) {
    return g_str_equal(reply_source(expect_price(price_get(instance, id), price)), "memory");
}

void stage_warm(struct instance *instance, const char *id, const char *price) {
    eventually(is_in_memory(instance, id, price));
}

static bool is_filled(struct instance *instance, struct cache *cache, const char *id, const char *replaced) {
    price_get(instance, id);
    const char *entry = cache_entry(cache, id);
    return entry && g_strcmp0(entry, replaced) != 0;
}

void stage_fill(struct instance *instance, struct cache *cache, const char *id, const char *replaced) {
    eventually(is_filled(instance, cache, id, replaced));
}

struct stack stage_start_on(struct db *db, int instances) {
    struct stack s = stack_start_on(db, cache_start(NULL), instances, NULL);
    price_set(s.a, "42", "100");
    stage_fill(s.a, s.cache, "42", NULL);
    struct instance *all[] = {s.a, s.b, s.c, NULL};
    for (struct instance **instance = all; *instance; instance++)
        stage_warm(*instance, "42", "100.00");
    return s;
}

struct stack stage_start(int instances) {
    return stage_start_on(db_shared(), instances);
}

void stage_await_heartbeat(struct instance *instance) {
    double beats = instance_metric(instance, "priced_beats_total{result=\"ok\"}");
    instance_wait_metric(instance, "priced_beats_total{result=\"ok\"}", beats + 2);
}

void stage_await_redis(struct instance *instance, bool up) {
    eventually((instance_metric(instance, "priced_redis_up") > 0) == up);
}

void stage_lose_mysql(struct instance *instance, enum proxy_mode how) {
    stage_await_heartbeat(instance);
    proxy_set(instance->mysql, how);
    eventually(instance_metric(instance, "priced_lease_valid") == 0);
}

struct held_write stage_commit(struct instance *instance, struct db *db, const char *id, const char *price) {
    struct held_write write = {.commit = proxy_hold_reply(instance->mysql, "INSERT INTO price_changes")};
    write.call = price_put_begin(instance, id, price);
    tap_wait(write.commit, 1);
    eventually(g_str_equal(stage_stored(db, id), price));
    return write;
}

const char *stage_stored(struct db *db, const char *id) {
    return db_query(db, "SELECT ROUND(price, 2) FROM prices WHERE product_id = '%s'", id);
}

int64_t stage_history(struct db *db, const char *id) {
    return db_number(db, "SELECT COUNT(*) FROM price_changes WHERE product_id = '%s'", id);
}

int64_t stage_epoch(struct instance *instance) {
    return reply_number(api(instance, "GET", "/status"), "/epoch");
}
