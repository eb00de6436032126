// Scheduled prices, and how boundaries are logged.
#include "integration/outside.h"
#include "support/plans.h"
#include "support/stage.h"

#include <inttypes.h>

#define RISE "'scheduled':[{'regular_price':'109','starts_at':'" FAR_FUTURE "'}]"

static struct stack start_paused(int instances) {
    struct stack s = stack_start(1, NULL);
    eventually(!in_mode(s.a, "standby"));
    plan_pause_logging(s.a, true);
    s.b = instances > 1 ? instance_start(s.db, s.cache, NULL) : NULL;
    return s;
}

static const char *number(int64_t value) {
    return fmt("%" PRId64, value);
}

TEST(a_schedule_is_kept_by_other_writes_and_hidden_from_the_public) {
    struct stack s = stack_any();
    const char *id = unique_id();
    expect_field(plan_put(s.a, id, "{'price':'99'," RISE "}"), "/price", "99.00");
    price_set(s.a, id, "98");
    plan_put(s.a, id, "{'sales':[]}");
    expect_field(plan_get(s.b, id), "/scheduled",
                 json_fmt("[{'regular_price':'109.00','starts_at':'" FAR_FUTURE "'}]"));
    expect_lacks(price_get(s.b, id)->body, "2999");
    expect_lacks(api(s.b, "POST", "/prices/lookup", .body = json_fmt("{'ids':['%s']}", id))->body, "2999");
    expect_problem(plan_put(s.a, id, "{'price':'12','currency':'USD'}"), 409, "sales_in_old_currency");
    for (const char *const *bad =
             LIST("{'regular_price':1,'starts_at':'2020-01-01T00:00:00Z'}", "{'regular_price':1}",
                  "{'regular_price':1,'starts_at':'2999-01-01T00:00:00'}",
                  "{'regular_price':1,'starts_at':'" FAR_FUTURE "'},"
                  "{'regular_price':2,'starts_at':'2999-01-01T01:00:00+01:00'}");
         *bad; bad++)
        expect_problem(plan_put(s.a, id, fmt("{'scheduled':[%s]}", *bad)), 422, "invalid_schedule");
    struct reply *refused =
        api(s.a, "PUT", fmt("%s?max_move=5", price_path(id)),
            .body = json_fmt("{'scheduled':[{'regular_price':'9800','starts_at':'" FAR_FUTURE "'}]}"));
    expect_field(expect_problem(refused, 422, "price_move_too_large"), "/errors/0/pointer", "/scheduled");
    expect_field(plan_put(s.a, id, "{'scheduled':[]}"), "/scheduled", "[]");
}

TEST(a_scheduled_price_is_served_before_it_is_logged_and_then_reaches_the_feed_and_the_table) {
    struct stack s = start_paused(2);
    int64_t at = plan_schedule_soon(s.a, "", "42", "109", "'price':'99'");
    const char *cursor = reply_text(api(s.b, "GET", "/changes?after=now"), "/next");
    plan_await(at);
    expect_field(expect_price(price_get(s.b, "42"), "109.00"), "/regular_price", "109.00");
    expect_text(stage_stored(s.db, "42"), "99.00");

    plan_pause_logging(s.a, false);
    struct reply *feed = api(s.b, "GET", fmt("/changes?after=%s&wait=25", cursor));
    expect_field(expect_field(feed, "/changes/0/source", "schedule"), "/changes/0/changed_at", time_text(at));
    expect_field(expect_field(feed, "/changes/0/old/price", "99.00"), "/changes/0/new/price", "109.00");
    expect_text(stage_stored(s.db, "42"), "109.00");
    eventually(reply_number(price_get(s.b, "42"), "/version") == reply_number(feed, "/changes/0/version"));
    price_set(s.a, "42", "110");
    expect_text(logged_changes(s.db, "42"), "api 99.0000\nschedule 109.0000\napi 110.0000");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_plans"), 0);
}

TEST(a_scheduled_price_starts_while_mysql_is_down) {
    struct stack s = start_paused(1);
    int64_t at = plan_schedule_soon(s.a, "", "42", "109", "'price':'99'");
    stage_fill(s.a, s.cache, "42", NULL);
    stage_lose_mysql(s.a, PROXY_REFUSE);
    plan_await(at);
    expect_price(price_get(s.a, "42"), "109.00");
}

TEST(a_write_or_an_sql_edit_comes_after_the_boundaries_that_were_due) {
    struct stack s = start_paused(1);
    plan_schedule_soon(s.a, "", "api", "109", "'price':'99'");
    plan_await(plan_schedule_soon(s.a, "", "sql", "109", "'price':'99'"));
    price_set(s.a, "api", "99");
    expect_text(logged_changes(s.db, "api"), "api 99.0000\nschedule 109.0000\napi 99.0000");
    sql_update(s.db, "sql", "120");
    eventually(serves(s.a, "sql", "120.00"));
    expect_text(logged_changes(s.db, "sql"), "api 99.0000\nschedule 109.0000\noutside 120.0000");
    expect_text(stage_stored(s.db, "sql"), "120.00");
}

// The instance dies before it hears of its commit, and another is elected.
TEST(a_boundary_is_logged_once_across_a_failover) {
    struct stack s = start_paused(2);
    int64_t first = plan_schedule_soon(s.b, "", "42", "109", "'price':'99'");
    struct tap *commit = proxy_hold_reply(s.a->mysql, "/* commit */");
    plan_pause_logging(s.a, false);
    tap_wait(commit, 1);
    instance_kill(s.a);
    proxy_cut(s.a->mysql);
    int64_t second = plan_schedule_soon(s.b, "", "43", "109", "'price':'99'");
    eventually(g_str_equal(plan_logged_times(s.db, "43"), number(second)));
    expect_text(plan_logged_times(s.db, "42"), number(first));
}

// The index of due products is missing too, as it is for sales that release 0.1.0 wrote.
TEST(boundaries_that_passed_while_no_instance_ran_are_logged_in_order_with_their_own_times) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "42", "99");
    instance_stop(s.a);
    db_query(s.db, "UPDATE price_states SET updated_at_ms = 1500, sales = "
                   "'1.0000/1000/1200,79.0000/1400/2000,69.0000/2000/3000,59.0000/4000/'");
    instance_restart(s.a);
    eventually(g_str_equal(plan_logged_times(s.db, "42"), "2000\n3000\n4000"));
    struct reply *history = api(s.a, "GET", "/products/42/price/history");
    expect_field(expect_field(history, "/changes/2/old/price", "79.00"), "/changes/2/new/price", "69.00");
    expect_field(expect_field(history, "/changes/1/new/price", "99.00"), "/changes/0/new/price", "59.00");
    assert_int_equal(reply_count(plan_get(s.a, "42"), "/sales"), 1);
}

static int count_from_memory(const struct instance *instance, int products, const char *price) {
    double before = instance_metric(instance, "priced_reads_total{source=\"memory\"}");
    for (int first = 0; first < products; first += 250) {
        const char *ids = fmt("'p%d'", first);
        for (int i = first + 1; i < first + 250; i++)
            ids = fmt("%s,'p%d'", ids, i);
        struct reply *reply = api(instance, "POST", "/prices/lookup", .body = json_fmt("{'ids':[%s]}", ids));
        expect_field(expect_field(reply, "/prices/0/price", price), "/prices/249/price", price);
    }
    return (int)(instance_metric(instance, "priced_reads_total{source=\"memory\"}") - before);
}

// A few products share a floor with another, and are loaded again.
TEST(a_whole_list_switches_without_leaving_memory_and_past_rows_that_are_locked) {
    enum { PRODUCTS = 1500, LOCKED = 500 };
    struct stack s = start_paused(2);
    instance_stop(s.b);
    catalogue_edit(s.a, "", PRODUCTS, "'price':'99'," RISE);
    db_query(s.db, "UPDATE price_states SET updated_at_ms = 1000, sales = ';109.0000/2000';"
                   "UPDATE price_plans SET due_at_ms = 2000");
    instance_restart(s.b);
    eventually(count_from_memory(s.a, PRODUCTS, "109.00") == PRODUCTS);
    eventually(count_from_memory(s.b, PRODUCTS, "109.00") == PRODUCTS);
    struct db *holder = db_session(s.db);
    db_query(holder, "START TRANSACTION; SELECT 1 FROM prices ORDER BY product_id LIMIT %d FOR UPDATE",
             LOCKED);

    const char *logged = "SELECT COUNT(*) FROM price_changes WHERE source = 'schedule'";
    plan_pause_logging(s.a, false);
    eventually(db_number(s.db, "%s", logged) == PRODUCTS - LOCKED);
    db_query(holder, "COMMIT");
    eventually(db_number(s.db, "%s", logged) == PRODUCTS);
    price_set(s.a, "other", "1");
    expect(count_from_memory(s.a, PRODUCTS, "109.00") > PRODUCTS - 20);
    expect(count_from_memory(s.b, PRODUCTS, "109.00") > PRODUCTS - 20);
}

TEST(a_boundary_does_not_make_a_revert_skip_or_stop_short) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "once", "50");
    price_set(s.a, "twice", "50");
    plan_schedule_soon(s.a, "?batch=b", "once", "109", "'price':'99'");
    plan_schedule_soon(s.a, "?batch=b", "twice", "109", "'price':'99'");
    eventually(*plan_logged_times(s.db, "once") && *plan_logged_times(s.db, "twice"));
    expect_status(catalogue_patch(s.a, "?batch=b", "{'product_id':'twice','price':'119'}"), 200);
    expect_field(api(s.a, "POST", "/batches/b/revert"), "/reverted", "2");
    expect_price(price_get(s.a, "once"), "50.00");
    expect_price(price_get(s.a, "twice"), "50.00");

    expect_field(api(s.a, "POST", "/batches/undo-b/revert"), "/reverted", "2");
    expect_price(price_get(s.a, "once"), "109.00");
}

TEST(what_an_earlier_release_cannot_read_is_refused_while_one_runs) {
    struct stack s = stack_start(1, NULL);
    db_query(s.db,
             "CREATE TRIGGER keep BEFORE UPDATE ON price_instances FOR EACH ROW SET NEW.lapsed = FALSE");
    db_query(s.db, "INSERT INTO price_instances (id, name, beat, lease_ms, epoch, applied) VALUES (1, 'old', "
                   "1, 1, 0, 0)");
    stage_await_heartbeat(s.a);
    expect_contains(
        expect_problem(plan_put(s.a, "42", "{'price':'99'," RISE "}"), 409, "upgrade_unfinished")->body,
        "instance old");
    expect_problem(
        catalogue_patch(s.a, "", "{'product_id':'42','regular_price':9,'sale':{'name':'a','price':8}}"), 409,
        "upgrade_unfinished");
    expect_status(plan_put(s.a, "42", "{'regular_price':'99','sales':[{'price':'79'}],'scheduled':[]}"), 201);
    db_query(s.db, "DELETE FROM price_instances WHERE id = 1");
    eventually(plan_put(s.a, "42", "{" RISE "}")->status == 200);
}
