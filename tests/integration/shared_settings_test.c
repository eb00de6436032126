// Instances whose settings differ where they ought to agree.
#include <string.h>

#include "support/stage.h"

static void expect_refused(struct instance *instance, const char *cause) {
    struct outcome outcome = process_finish(instance->process);
    assert_int_not_equal(outcome.status, 0);
    expect_contains(outcome.err, cause);
}

static void expect_no_start(struct instance *instance, const char *cause) {
    instance_launch(instance);
    expect_refused(instance, cause);
    expect_lacks(instance_log(instance), "listening");
}

TEST(another_database_cannot_start_on_a_prefix_that_is_in_use) {
    struct stack s = stage_start(1);
    int64_t epoch = stage_epoch(s.a);
    struct db *staging = db_shared();
    expect_no_start(instance_new(staging, s.cache, NULL), "PRICED_REDIS_PREFIX");
    price_set(instance_start(staging, s.cache, LIST("PRICED_REDIS_PREFIX=staging:")), "42", "1");
    stage_await_heartbeat(s.a);
    assert_int_equal(stage_epoch(s.a), epoch);
}

TEST(nor_can_a_copy_of_the_database) {
    struct stack s = stage_start_on(db_private(NULL), 1);
    int64_t epoch = stage_epoch(s.a);
    const char *dump = db_dump(s.db);
    sleep_ms(1000); // Tables know their age only in seconds.
    struct db *copy = db_private(NULL);
    db_restore(copy, dump);
    expect_no_start(instance_new(copy, s.cache, NULL), "PRICED_REDIS_PREFIX");

    // The copied roster names an instance that uses another prefix and never beats. It holds up no write.
    struct instance *staging = instance_start(copy, s.cache, LIST("PRICED_REDIS_PREFIX=staging:"));
    price_set(staging, "42", "1");
    price_set(staging, "42", "2");
    expect_price(price_get(s.a, "42"), "100.00");
    assert_int_equal(stage_epoch(s.a), epoch);
}

TEST(a_database_that_took_the_prefix_during_an_outage_gives_it_back) {
    struct stack s = stage_start(1);
    stage_lose_mysql(s.a, PROXY_REFUSE);
    struct instance *staging = instance_start(db_shared(), s.cache, NULL);
    proxy_heal(s.a->mysql);
    expect_refused(staging, "PRICED_REDIS_PREFIX");
    eventually(price_put(s.a, "42", "10")->status == 200);
}

TEST(a_list_has_one_currency_on_every_instance) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR"));
    expect_no_start(instance_new(s.db, s.cache, LIST("PRICED_LISTS=de:USD")),
                    "the list de is in USD here, but in EUR");
    expect_no_start(instance_new(s.db, s.cache, LIST("PRICED_CURRENCY=EUR")), "PRICED_CURRENCY");
    instance_start(s.db, s.cache, LIST("PRICED_LISTS=us:USD")); // Lists may be added.
    price_set(s.a, "42", "10");
}

TEST(a_currency_can_change_after_a_crash_and_an_instance_that_returns_follows) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR"));
    instance_freeze(s.a);
    struct instance *new = instance_start(s.db, s.cache, LIST("PRICED_LISTS=de:USD"));
    instance_thaw(s.a);
    eventually(g_strcmp0(reply_text(api(s.a, "GET", "/lists/de"), "/currency"), "USD") == 0);
    expect_field(api(new, "PUT", "/products/42/price?list=de", .body = price_body("10")), "/currency", "USD");
}

TEST(history_is_kept_for_as_long_as_any_instance_is_set_to) {
    struct stack s = stack_start(1, LIST("PRICED_HISTORY_DAYS=1"));
    instance_wait_metric(s.a, "priced_outside_mode{mode=\"binlog\"}", 1);
    struct instance *keeps_all = instance_start(s.db, s.cache, NULL);
    price_set(s.a, "42", "100");
    expect_success(
        api(s.a, "PUT", price_path("42"), .body = price_body("10"), .headers = {"Idempotency-Key: 1"}));
    db_query(s.db,
             "UPDATE price_changes SET changed_at_ms = 0; UPDATE price_idempotency SET created_at_ms = 0");
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_idempotency") ==
               0); // A round of pruning has begun.
    stage_await_heartbeat(s.a);
    assert_int_equal(stage_history(s.db, "42"), 2);
    instance_stop(keeps_all);
    eventually(stage_history(s.db, "42") == 1);
}
