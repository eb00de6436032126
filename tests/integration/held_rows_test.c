// A row or a gap that another transaction holds delays only the writes that need it.
#include "support/stage.h"

#define RETRIES "priced_row_retries_total"

static struct call *begin_bulk(const struct instance *instance, const char *const *ids) {
    const char *items = "";
    for (; *ids; ids++)
        items = fmt("%s%s{'product_id':'%s','price':'10'}", items, *items ? "," : "", *ids);
    return api_begin(instance, "PATCH", "/prices", .body = json_fmt("{'prices':[%s]}", items));
}

static struct stack start(void) {
    struct stack s = stack_start(2, LIST("PRICED_MEMORY_CACHE_MB=0"));
    for (const char *const *id = LIST("a", "c", "e", "g"); *id; id++)
        price_set(s.a, *id, "100");
    return s;
}

static void await_more_tries(const struct instance *instance) {
    double tries = instance_metric(instance, RETRIES);
    instance_wait_metric(instance, RETRIES, tries + 3);
}

static void expect_others_go_on(const char *held) {
    struct stack s = start();
    struct db *outsider = db_hold_row(s.db, held);
    struct call *bulk = begin_bulk(s.a, LIST("a", "b", held, "g"));
    instance_wait_metric(s.a, RETRIES, 2);

    struct tap *locks = proxy_count(s.a->redis, REDIS_STEP("write"));
    struct tap *rows = proxy_count(s.a->mysql, "'g'");
    expect_price(price_put(s.b, "a", "20"), "20.00");
    expect_status(price_put(s.b, "b", "20"), 201);
    stage_fill(s.b, s.cache, "g", NULL);
    await_more_tries(s.a);
    expect(!call_done(bulk) && tap_count(locks) == 0 && tap_count(rows) == 0);
    expect(instance_metric(s.b, "priced_lock_bypasses_total") == 0);

    // What was cached meanwhile is deleted, under the lock, before the commit.
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    db_query(outsider, "COMMIT");
    tap_wait(commit, 1);
    expect_text(cache_entry(s.cache, "g"), NULL);
    expect(cache_number(s.cache, "EXISTS %s", cache_lock_key("g")) == 1);
    tap_release(commit);
    expect_success(call_finish(bulk));
    for (const char *const *id = LIST("a", "b", held, "g"); *id; id++)
        expect_price(price_get(s.b, *id), "10.00");
}

TEST(a_bulk_write_that_waits_for_a_row_leaves_its_other_products_free) {
    expect_others_go_on("e");
}

TEST(a_bulk_write_that_waits_for_a_gap_leaves_its_other_products_free) {
    expect_others_go_on("d");
}

TEST(a_bulk_write_waits_for_one_held_row_after_another) {
    struct stack s = start();
    struct db *outsiders[] = {db_hold_row(s.db, "c"), db_hold_row(s.db, "e")};
    struct call *bulk = begin_bulk(s.a, LIST("a", "c", "e"));
    for (int i = 0; i < 2; i++) {
        await_more_tries(s.a);
        price_set(s.b, "a", fmt("%d", 20 + i));
        expect(!call_done(bulk));
        db_query(outsiders[i], "COMMIT");
    }
    expect_field(expect_success(call_finish(bulk)), "/updated", "3");
}

TEST(a_bulk_write_behind_a_write_that_waits_for_a_row_leaves_its_other_products_free) {
    struct stack s = start();
    struct db *outsider = db_hold_row(s.db, "e");
    struct call *single = price_put_begin(s.a, "e", "50");
    instance_wait_metric(s.a, RETRIES, 1);
    struct call *bulk = begin_bulk(s.a, LIST("a", "e", "g"));
    instance_wait_metric(s.a, "priced_lock_waits_total{side=\"write\"}", 1);
    price_set(s.b, "a", "20");
    expect(!call_done(bulk) && !call_done(single));
    db_query(outsider, "COMMIT");
    expect_success(call_finish(single));
    expect_success(call_finish(bulk));
    expect_price(price_get(s.b, "a"), "10.00");
    expect_price(price_get(s.b, "e"), "10.00");
}

// On MySQL, a lock wait that is left to run out takes a second or more.
TEST(a_new_product_under_a_gap_lock_does_not_hold_its_commit_group) {
    struct stack s = start();
    const char *timeouts = "SELECT count FROM information_schema.innodb_metrics WHERE name = 'lock_timeouts'";
    int64_t timeouts_before = db_number(s.db, "%s", timeouts);
    struct db *outsider = db_hold_row(s.db, "d");
    struct tap *busy[2];
    for (int i = 0; i < 2; i++)
        busy[i] = stage_commit(s.a, s.db, fmt("z%d", i), "1.00").commit;
    struct call *blocked = price_put_begin(s.a, "d", "10");
    struct call *others[] = {price_put_begin(s.a, "a", "10"), price_put_begin(s.a, "f", "10")};
    instance_wait_metric(s.a, "priced_queue_depth{queue=\"commits\"}", 3);
    tap_release(busy[0]);
    tap_release(busy[1]);

    expect_success(call_finish(others[0]));
    expect_success(call_finish(others[1]));
    expect(!call_done(blocked));
    expect(s.db->mariadb || db_number(s.db, "%s", timeouts) == timeouts_before);
    db_query(outsider, "COMMIT");
    expect_status(call_finish(blocked), 201);
}

TEST(a_slow_insert_is_not_taken_for_a_lock_for_ever) {
    struct stack s = start();
    db_query(s.db, "CREATE TRIGGER slow BEFORE INSERT ON prices FOR EACH ROW SET @slept = SLEEP(0.1)");
    expect_field(expect_success(call_finish(begin_bulk(s.a, LIST("b", "d", "f", "h")))), "/created", "4");
}
