// Writers that die, freeze, or do not hear from a store.
#include "support/stage.h"

TEST(a_writer_killed_after_its_commit_leaves_no_old_price) {
    struct stack s = stage_start(2);
    stage_commit(s.a, s.db, "42", "10.00");
    instance_kill(s.a);
    expect_text(cache_entry(s.cache, "42"), NULL);

    expect_price(price_put(s.b, "42", "10"), "10.00"); // outlasts the dead writer's lock
    expect_price(price_get(s.b, "42"), "10.00");
    assert_int_equal(stage_history(s.db, "42"), 2);
}

TEST(a_retry_that_changes_nothing_still_waits_for_the_other_instances) {
    struct stack s = stage_start(3);
    stage_await_heartbeat(s.c);
    proxy_set(s.c->mysql, PROXY_BLACK_HOLE); // c keeps its lease for two seconds, and learns nothing
    stage_commit(s.a, s.db, "42", "10.00");
    instance_kill(s.a);
    cache_command(s.cache, "DEL %s",
                  cache_lock_key("42")); // or waiting for the lock would outlast that lease

    price_set(s.b, "42", "10");
    assert_int_equal(instance_metric(s.c, "priced_lease_valid"), 0);
    stage_fill(s.b, s.cache, "42", NULL);
    expect_price(price_get(s.c, "42"), "10.00");
}

TEST(a_commit_whose_answer_is_lost_is_not_reported_as_refused) {
    struct stack s = stage_start(2);
    struct held_write write = stage_commit(s.a, s.db, "42", "10.00");
    tap_drop(write.commit);
    expect_problem(call_finish(write.call), 504, "outcome_unknown");

    price_set(s.a, "42", "10");
    expect_price(price_get(s.a, "42"), "10.00");
    expect_price(price_get(s.b, "42"), "10.00");
    assert_int_equal(stage_history(s.db, "42"), 2);
}

TEST(a_commit_that_never_arrives_changes_nothing_and_frees_the_product) {
    struct stack s = stage_start(2);
    struct tap *commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes");
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(commit, 1);
    tap_drop(commit);
    expect_problem(call_finish(write), 504, "outcome_unknown");
    expect_text(stage_stored(s.db, "42"), "100.00");
    expect_price(price_get(s.b, "42"), "100.00");
    expect_price(price_put(s.b, "42", "20"), "20.00");
}

TEST(a_second_delete_that_is_not_confirmed_matters_only_if_an_instance_misses_the_write) {
    struct stack s = stage_start(2);
    struct held_write write = stage_commit(s.a, s.db, "42", "10.00");
    proxy_set(s.a->redis, PROXY_REFUSE);
    tap_release(write.commit);
    expect_success(call_finish(write.call));
    expect_price(price_get(s.b, "42"), "10.00");

    proxy_heal(s.a->redis);
    stage_await_redis(s.a, true);
    stage_lose_mysql(s.b, PROXY_REFUSE);
    write = stage_commit(s.a, s.db, "42", "20.00");
    proxy_set(s.a->redis, PROXY_REFUSE);
    tap_release(write.commit);
    expect_problem(call_finish(write.call), 504, "outcome_unknown");
}

TEST(a_second_delete_that_is_lost_once_is_sent_again) {
    struct stack s = stage_start(1);
    struct tap *unlock = proxy_hold_request(s.a->redis, REDIS_STEP("unlock"));
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(unlock, 1);
    tap_drop(unlock);
    expect_price(call_finish(write), "10.00");
    expect_text(cache_command(s.cache, "GET %s", cache_lock_key("42")), NULL);
}

static bool counter_is_free(struct db *db) {
    return db_try(db, "SELECT head FROM prices_revision FOR UPDATE NOWAIT") == 0;
}

TEST(a_writer_frozen_as_it_commits_does_not_sit_on_the_counter) {
    struct stack s = stage_start(2);
    struct tap *commit = proxy_hold_request(s.a->mysql, "UPDATE prices_revision");
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(commit, 1);
    expect(counter_is_free(s.db));
    instance_freeze(s.a);
    tap_release(commit);
    eventually(g_str_equal(stage_stored(s.db, "42"), "10.00")); // with no further word from a

    price_set(s.b, "43", "1");
    assert_int_equal(instance_metric(s.b, "priced_row_retries_total"), 0);
    instance_thaw(s.a);
    expect_price(call_finish(write), "10.00");
}

TEST(a_writer_frozen_on_its_rows_loses_them_and_overwrites_nothing) {
    struct stack s = stage_start(2);
    struct tap *rows = proxy_hold_reply(s.a->mysql, "/* lock rows */");
    struct call *frozen = price_put_begin(s.a, "42", "10");
    tap_wait(rows, 1);
    instance_freeze(s.a);
    tap_release(rows);

    expect(counter_is_free(s.db));
    price_set(s.b, "42", "20");
    instance_thaw(s.a);
    expect(call_finish(frozen)->status >= 503);
    expect_text(stage_stored(s.db, "42"), "20.00");
    expect_price(price_get(s.a, "42"), "20.00");
}

TEST(two_writers_that_both_have_the_lock_cannot_both_meet_one_precondition) {
    struct stack s = stage_start(2);
    const char *if_match = fmt("If-Match: %s", reply_header(price_get(s.a, "42"), "ETag"));
    struct tap *commit = proxy_hold_request(s.a->mysql, "INSERT INTO price_changes");
    struct call *first =
        api_begin(s.a, "PUT", price_path("42"), .body = price_body("10"), .headers = {if_match});
    tap_wait(commit, 1);
    cache_command(s.cache, "FLUSHALL");
    struct call *second =
        api_begin(s.b, "PUT", price_path("42"), .body = price_body("20"), .headers = {if_match});
    eventually(call_done(second) || instance_metric(s.b, "priced_row_retries_total") > 0);
    tap_release(commit);

    expect_price(call_finish(first), "10.00");
    expect_problem(call_finish(second), 412, "precondition_failed");
}
