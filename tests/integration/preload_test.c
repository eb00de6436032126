// Every price comes to be in memory without being read, and is neither stale nor early there.
#include "support/catalogue.h"
#include "support/stack.h"

#define PRELOADS "priced_preloads_total"
#define PAGE "/* preload */"
#define FOLLOW "/* follow */"

static const char *source_of(const struct instance *instance, const char *id, const char *price) {
    return reply_source(expect_price(price_get(instance, id), price));
}

// Heartbeats release what is held, and each may be the first of a pair.
static void await_heartbeats(const struct instance *instance) {
    const char *beats = "priced_beats_total{result=\"ok\"}";
    double before = instance_metric(instance, beats);
    instance_wait_metric(instance, beats, before + 3);
}

// Until the instance has seen that every other has applied the whole log.
static void await_release(struct db *db, const struct instance *instance) {
    eventually(
        db_number(db, "SELECT MIN(applied) >= (SELECT head FROM prices_revision) FROM price_instances"));
    await_heartbeats(instance);
}

static void expect_all_in_memory(const struct instance *instance, int count, const char *price) {
    for (int first = 0; first < count; first += 250) {
        size_t mark = scope_mark();
        g_autoptr(GString) ids = g_string_new(NULL);
        for (int i = first; i < MIN(first + 250, count); i++)
            g_string_append_printf(ids, "%s'p%d'", i > first ? "," : "", i);
        struct reply *reply =
            api(instance, "POST", "/prices/lookup", .body = json_fmt("{'ids':[%s]}", ids->str));
        expect_text(reply_source(expect_status(reply, 200)), "memory");
        expect_field(reply, "/prices/0/price", price);
        expect_contains(reply->body, "\"missing\":[]");
        scope_release(mark);
    }
}

TEST(every_price_is_in_memory_after_a_bulk_write_a_start_and_a_new_epoch) {
    enum { COUNT = 10500 }; // more than a page
    struct stack s = stack_start(2, LIST(WITH_PRELOAD));
    instance_wait_metric(s.a, PRELOADS, 1);
    instance_wait_metric(s.b, PRELOADS, 1);
    await_heartbeats(s.a); // The log is empty, which is no reason to void anything.
    catalogue_fill(s.a, "", COUNT, "10");
    await_release(s.db, s.a);
    await_release(s.db, s.b);
    expect(instance_metric(s.a, PRELOADS) + instance_metric(s.b, PRELOADS) == 2);
    expect_all_in_memory(s.a, COUNT, "10.00");
    expect_all_in_memory(s.b, COUNT, "10.00");

    instance_stop(s.a);
    instance_restart(s.b);
    instance_wait_metric(s.b, PRELOADS, 1);
    await_release(s.db, s.b);
    expect_all_in_memory(s.b, COUNT, "10.00");

    db_query(s.db, "BEGIN; UPDATE prices SET price = 20; UPDATE price_states SET price = 20; COMMIT");
    expect(priced_run(LIST("epoch"), s.b->options, NULL).status == 0);
    instance_wait_metric(s.b, PRELOADS, 2);
    await_release(s.db, s.b);
    expect_all_in_memory(s.b, COUNT, "20.00");
}

TEST(a_catalogue_beyond_the_budget_fills_it_and_its_hot_prices_get_in) {
    struct stack s = stack_start(1, LIST(WITH_PRELOAD, "PRICED_MEMORY_CACHE_MB=1"));
    const char *padding = fmt("%0120d", 0);
    for (int first = 0; first < 6000; first += 1000) {
        g_autoptr(GString) items = g_string_new(NULL);
        for (int i = first; i < first + 1000; i++)
            g_string_append_printf(items, "%s{'product_id':'%s%04d','price':1}", i > first ? "," : "",
                                   padding, i);
        expect_status(catalogue_patch(s.a, "", items->str), 200);
    }
    instance_restart(s.a);
    instance_wait_metric(s.a, PRELOADS, 1);
    assert_in_range(instance_metric(s.a, "priced_memory_cache_bytes"), 3 << 18, 1 << 20);
    expect_contains(instance_log(s.a), "preloaded");
    expect_text(source_of(s.a, fmt("%s5999", padding), "1.00"), "miss");
    expect_text(source_of(s.a, fmt("%s5999", padding), "1.00"), "memory");
}

TEST(an_unknown_product_is_a_hit_that_reaches_redis_and_a_damaged_one_is_not_called_unknown) {
    struct stack s = stack_start(2, LIST(WITH_PRELOAD, "PRICED_MEMORY_CACHE_MB=1"));
    instance_wait_metric(s.b, PRELOADS, 1);
    expect_text(reply_source(expect_status(price_get(s.b, "new"), 404)), "memory");
    eventually((price_get(s.b, "new"), cache_entry(s.cache, "new") != NULL));
    price_set(s.a, "new", "10");
    price_set(s.a, "unread", "20");
    expect_price(price_get(s.b, "new"), "10.00");
    expect_price(price_get(s.b, "unread"), "20.00");

    price_set(s.a, "damaged", "30");
    instance_stop(s.a);
    instance_stop(s.b);
    db_query(s.db, "UPDATE price_states SET sales = 'nonsense' WHERE product_id = 'damaged'");
    instance_restart(s.b);
    instance_wait_metric(s.b, PRELOADS, 1);
    await_release(s.db, s.b);
    expect(price_get(s.b, "damaged")->status != 404);
}

TEST(a_page_that_was_read_before_a_write_does_not_put_the_old_price_back) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "changed", "100");
    price_set(s.a, "deleted", "100");
    price_set(s.a, "same", "100");
    struct instance *b = instance_new(s.db, s.cache, LIST(WITH_PRELOAD));
    struct tap *page = proxy_hold_reply(b->mysql, PAGE);
    instance_launch(b);
    tap_wait(page, 1);
    instance_wait_ready(b);
    expect_price(price_get(b, "changed"), "100.00"); // Reads do not wait for the preload.
    price_set(s.a, "changed", "10");
    expect_success(api(s.a, "DELETE", price_path("deleted")));
    tap_release(page);

    instance_wait_metric(b, PRELOADS, 1);
    await_release(s.db, b);
    expect_text(source_of(b, "changed", "10.00"), "memory");
    expect_text(source_of(b, "same", "100.00"), "memory");
    expect_status(price_get(b, "deleted"), 404);
}

// About eight of these products share a floor with one that is written, and as many do afterwards.
TEST(writes_to_another_list_keep_no_price_out_of_memory_and_void_none) {
    enum { COUNT = 3000 };
    struct stack s = stack_start(1, LIST("PRICED_LISTS=other:CNY"));
    catalogue_fill(s.a, "", COUNT, "10");
    struct instance *b = instance_new(s.db, s.cache, LIST(WITH_PRELOAD));
    struct tap *page = proxy_hold_reply(b->mysql, PAGE);
    instance_launch(b);
    tap_wait(page, 1);
    instance_wait_ready(b);
    catalogue_fill(s.a, "?list=other", COUNT, "1");
    tap_release(page);
    instance_wait_metric(b, PRELOADS, 1);
    catalogue_fill(s.a, "?list=other", COUNT, "2");
    await_release(s.db, b);
    expect_all_in_memory(b, COUNT, "10.00");
}

TEST(a_load_that_was_read_before_a_write_does_not_get_into_memory) {
    struct stack s = stack_start(2, NULL);
    price_set(s.b, "42", "100");
    struct tap *load = proxy_hold_reply(s.a->mysql, "/* load */");
    struct call *reader = price_get_begin(s.a, "42");
    tap_wait(load, 1);
    price_set(s.b, "42", "10");
    tap_release(load);
    call_finish(reader);
    expect_price(price_get(s.a, "42"), "10.00");
}

// A new price must not be a hit while `behind` serves the old one. On a slow machine it may lapse first.
static void expect_not_early(const struct instance *instance, const struct instance *behind,
                             double revision) {
    struct reply *reply = price_get(instance, "42");
    bool is_new_hit =
        g_str_equal(reply_source(reply), "memory") && g_str_equal(reply_text(reply, "/price"), "10.00");
    expect(!is_new_hit || instance_metric(behind, "priced_lease_valid") == 0 ||
           instance_metric(behind, "priced_revision") >= revision);
}

TEST(a_new_price_is_no_hit_until_every_instance_has_applied_it) {
    struct stack s = stack_start(3, LIST(WITH_PRELOAD));
    price_set(s.a, "42", "100");
    struct instance *late = instance_new(s.db, s.cache, LIST(WITH_PRELOAD));

    struct tap *follow = proxy_hold_request(s.c->mysql, FOLLOW);
    tap_wait(follow, 1);
    double revision = instance_metric(s.a, "priced_revision") + 1;
    struct call *write = price_put_begin(s.a, "42", "10");
    instance_wait_metric(s.a, "priced_revision", revision);
    instance_wait_metric(s.b, "priced_revision", revision);
    instance_restart(late); // It gets the price by its preload, and the others by the change.
    instance_wait_metric(late, PRELOADS, 1);
    for (int i = 0; i < 2; i++) { // Each read waits for the lock, so heartbeats come in between.
        expect_not_early(late, s.c, revision);
        expect_not_early(s.a, s.c, revision);
        expect_not_early(s.b, s.c, revision);
    }
    tap_release(follow);
    expect_success(call_finish(write));
}

TEST(a_preloaded_price_reaches_redis_once_it_is_read_and_no_faster_than_the_limit) {
    enum { COUNT = 2000 };
    struct stack s = stack_start(1, LIST(WITH_PRELOAD));
    catalogue_fill(s.a, "", COUNT, "10");
    await_release(s.db, s.a);
    int64_t began = g_get_monotonic_time();
    expect_all_in_memory(s.a, COUNT, "10.00");
    eventually((price_get(s.a, "p0"), cache_entry(s.cache, "p0") != NULL));
    double refreshes = instance_metric(s.a, "priced_refreshes_total");
    int64_t periods = (g_get_monotonic_time() - began) / 100000 + 2;
    expect(refreshes <= 32 * (double)periods);
    eventually((price_get(s.a, "p1999"), cache_entry(s.cache, "p1999") != NULL));
}
