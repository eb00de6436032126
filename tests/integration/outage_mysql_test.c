// Without a lease, memory answers for as long as the witness shows that it lacks no answered write.
#include "integration/outage.h"
#include "support/catalogue.h"
#include "support/lists.h"

static struct reply *look_up(struct instance *instance, int count) {
    const char *ids = "";
    for (int i = 0; i < count; i++)
        ids = fmt("%s,\"p%d\"", ids, i);
    return api(instance, "POST", "/prices/lookup", .body = fmt("{\"ids\":[%s]}", ids + 1), .token = NO_TOKEN);
}

static void delete_entries(struct cache *cache) {
    cache_command(cache, "EVAL %s 0",
                  "for _, key in ipairs(redis.call('KEYS', '*}')) do redis.call('DEL', key) end");
}

TEST(after_a_bulk_write_and_a_deploy_all_of_memory_outlives_mysql) {
    enum { COUNT = 200 };
    struct stack s = stack_start_on(db_private(NULL), cache_start(NULL), 2, NULL);
    catalogue_fill(s.a, "", COUNT, "5");
    for (struct instance **instance = (struct instance *[]){s.a, s.b, NULL}; *instance; instance++) {
        instance_restart(*instance);
        eventually(g_str_equal(reply_source(look_up(*instance, COUNT)), "memory"));
    }
    stage_await_heartbeat(s.b);
    db_kill(s.db);
    for (struct instance **instance = (struct instance *[]){s.a, s.b, NULL}; *instance; instance++) {
        eventually(instance_metric(*instance, "priced_lease_valid") == 0);
        delete_entries(s.cache);
        eventually(answers_from(*instance, "p0", "memory"));
        assert_int_equal(reply_count(expect_status(look_up(*instance, COUNT), 200), "/prices"), COUNT);
    }
}

TEST(so_does_the_knowledge_that_a_product_has_no_price_which_a_fallback_needs) {
    struct stack s = stack_start_on(db_private(NULL), cache_start(NULL), 1, LIST(WITH_ADMIN, WITH_PRELOAD));
    list_set(s.a, "b2b", "'currency':'CNY','fallback':'default'");
    price_set(s.a, "42", "100");
    instance_restart(s.a);
    instance_wait_metric(s.a, "priced_preloads_total", 1);
    stage_await_heartbeat(s.a);
    eventually(answers_from(s.a, "42", "memory"));
    db_kill(s.db);
    eventually(instance_metric(s.a, "priced_lease_valid") == 0);
    eventually(answers_from(s.a, "42", "memory"));
    expect_price(price_get_in(s.a, "b2b", "42"), "100.00");
    expect_status(price_get(s.a, "unknown"), 404);
}

TEST(a_write_that_mysql_fails_under_costs_no_instance_its_memory) {
    struct stack s = stage_start(2);
    stage_await_heartbeat(s.a);
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    struct call *write = price_put_begin(s.a, "other", "10");
    tap_wait(commit, 1);
    proxy_rewrite(s.a->mysql, "/* roster */ SELECT", "nonsense"); // but for the packet that is held
    proxy_set(s.b->mysql, PROXY_REFUSE);
    tap_release(commit);
    expect_problem(call_finish(write), 504, "outcome_unknown");
    expect_text(stage_stored(s.db, "other"), "10.00"); // a has applied it, and b has not

    await_probes(s.a);
    delete_entries(s.cache);
    eventually(answers_from(s.a, "42", "memory"));
    eventually(answers_from(s.b, "42", "memory"));
}

TEST(an_instance_that_has_missed_a_write_goes_by_the_entries_alone) {
    struct stack s = stage_start(2);
    stage_lose_mysql(s.b, PROXY_REFUSE);
    eventually(answers_from(s.b, "42", "memory"));
    price_set(s.a, "other", "1");
    expect_text(reply_source(expect_price(price_get(s.b, "42"), "100.00")), "redis");
    price_set(s.a, "42", "10");
    expect_never(s.b, "42", "100.00");
}

TEST(so_does_one_that_has_missed_an_outside_edit) {
    struct stack s = stage_start(2);
    stage_lose_mysql(s.b, PROXY_REFUSE);
    eventually(answers_from(s.b, "42", "memory"));
    db_query(s.db, "UPDATE prices SET price = 10 WHERE product_id = '42'");
    eventually(g_strcmp0(reply_text(price_get(s.b, "42"), "/price"), "100.00") != 0);
}

TEST(a_request_does_not_share_a_read_of_the_witness_from_before_the_last_write) {
    struct stack s = stack_start(2, LIST("PRICED_THREADS=1", "PRICED_REDIS_TIMEOUT_MS=10000"));
    price_set(s.a, "42", "100");
    stage_warm(s.b, "42", "100.00");
    stage_lose_mysql(s.b, PROXY_REFUSE);
    eventually(answers_from(s.b, "42", "memory"));
    await_need_for_redis(s.a, true);
    struct tap *witness = proxy_hold_reply(s.b->redis, REDIS_STEP("lists"));
    struct call *early = price_get_begin(s.b, "42");
    tap_wait(witness, 1);
    price_set(s.a, "42", "10");

    struct call *late = price_get_begin(s.b, "42");
    eventually(call_done(late) || instance_metric(s.b, "priced_http_requests_parked") == 2);
    tap_release(witness);
    expect_lacks(call_finish(late)->body, "100.00");
    call_finish(early);
}

TEST(memory_is_believed_only_for_as_long_as_the_roster_says) {
    struct stack s = stack_start(
        1, LIST("PRICED_TTL_SECONDS=4", "PRICED_TTL_JITTER_SECONDS=0", "PRICED_NULL_TTL_SECONDS=1"));
    price_set(s.a, "42", "100");
    stage_warm(s.a, "42", "100.00");
    stage_lose_mysql(s.a, PROXY_REFUSE);
    eventually(price_get(s.a, "42")->status == 503);
}
