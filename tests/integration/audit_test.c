// The audit holds cached copies against MySQL.
#include "integration/outside.h"

#include <stdatomic.h>

#define MISMATCHES "priced_audit_mismatches_total"

// Changes the amount of a product's Redis entry from 10 to 99, and leaves its stamp good.
static void corrupt_entry(const struct cache *cache, const char *id) {
    eventually(cache_entry(cache, id) != NULL);
    GString *text = g_string_new(cache_entry(cache, id));
    bool replaced = g_string_replace(text, "CNY 10", "CNY 99", 1) == 1;
    cache_command(cache, "SET %s %s", cache_entry_key(id), scope_own(g_string_free(text, false), g_free));
    expect(replaced);
}

TEST(a_wrong_redis_entry_is_counted_and_removed) {
    struct stack s = stack_start(1, LIST("PRICED_MEMORY_CACHE_MB=0"));
    for (int i = 0; i < 3; i++)
        db_query(s.db, "INSERT INTO prices SELECT n, 1, 'CNY', 'a%d' FROM %s", i, numbers(100));
    price_set(s.a, "42", "10"); // beyond the first sample
    expect_price(price_get(s.a, "42"), "10.00");
    corrupt_entry(s.cache, "42");
    instance_wait_metric(s.a, MISMATCHES, 1);
    eventually(serves(s.a, "42", "10.00"));
    expect(instance_metric(s.a, MISMATCHES) == 1);
    expect_contains(instance_log(s.a), "\"tier\":\"redis\"");
}

// No revision tells of these changes, so to the floors the copies stay good.
TEST(a_wrong_copy_in_memory_is_counted_and_dropped_on_a_standby_too) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    for (int i = 0; i < 2; i++)
        expect_served(s, "42", "10.00");
    expect_served(s, "43", NULL);
    expect_text(reply_source(price_get(s.b, "43")), "memory");
    db_query(s.db, "SET sql_log_bin = 0; BEGIN; UPDATE prices SET price = 20 WHERE product_id = '42';"
                   "UPDATE price_states SET price = 20 WHERE product_id = '42';"
                   "INSERT INTO prices VALUES ('43', 30, 'CNY', 'default');"
                   "INSERT INTO price_states VALUES ('default', '43', 0, 0, 'CNY', 30, ''); COMMIT");
    expect_served(s, "42", "20.00");
    expect_served(s, "43", "30.00");
    expect(instance_metric(s.b, MISMATCHES) >= 2);
    expect_contains(instance_log(s.b), "\"tier\":\"memory\"");
}

TEST(so_is_the_belief_that_memory_holds_every_price) {
    struct stack s = stack_start(1, LIST(WITH_PRELOAD));
    instance_wait_metric(s.a, "priced_preloads_total", 1);
    db_query(s.db, "SET sql_log_bin = 0; BEGIN; INSERT INTO prices VALUES ('43', 30, 'CNY', 'default');"
                   "INSERT INTO price_states VALUES ('default', '43', 0, 0, 'CNY', 30, ''); COMMIT");
    instance_wait_metric(s.a, MISMATCHES, 1);
    expect_price(price_get(s.a, "43"), "30.00");
}

TEST(an_old_copy_that_the_floors_let_pass_is_wrong) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    for (int i = 0; i < 2; i++)
        expect_served(s, "42", "10.00");
    price_set(s.a, "other", "1");
    // A change whose revision the log gives to another product.
    db_query(s.db, "SET sql_log_bin = 0; BEGIN; UPDATE prices SET price = 20 WHERE product_id = '42';"
                   "UPDATE price_states SET price = 20, version = (SELECT head FROM prices_revision) "
                   "WHERE product_id = '42'; COMMIT");
    expect_served(s, "42", "20.00");
    expect(instance_metric(s.b, MISMATCHES) >= 1);
}

TEST(a_copy_that_is_older_or_newer_than_the_audits_read_raises_no_alarm) {
    struct stack s = stack_start(1, NULL);
    const char *const *ids = LIST("older", "newer", "same");
    for (const char *const *id = ids; *id; id++) {
        price_set(s.a, *id, "10");
        expect_price(price_get(s.a, *id), "10.00");
    }
    price_set(s.a, "older", "20"); // Memory's copy is void, and is left out.
    struct tap *read = proxy_hold_reply(s.a->mysql, "/* audit */ SELECT price_list, product_id, version");
    tap_wait(read, 1);
    price_set(s.a, "newer", "20");
    expect_price(price_get(s.a, "newer"), "20.00");
    double audited = instance_metric(s.a, "priced_audited_total");
    tap_release(read);
    instance_wait_metric(s.a, "priced_audited_total", audited + 2); // "same" in both tiers
    expect(instance_metric(s.a, MISMATCHES) == 0);
}

struct crowd {
    struct stack s;
    atomic_int calls;
};

static void mill_about(struct client *client, void *context) {
    struct crowd *crowd = context;
    int call = crowd->calls++;
    g_autofree char *path = g_strdup_printf("/products/%d/price", call % 7);
    g_autofree char *body = g_strdup_printf("{\"price\":\"%d\"}", call);
    const char *method = call % 5 ? "GET" : call % 3 ? "PUT" : "DELETE";
    client_call(client, call % 2 ? crowd->s.a : crowd->s.b,
                REQUEST(method, path, .body = *method == 'P' ? body : NULL));
}

TEST(concurrent_writes_raise_no_alarm) {
    struct crowd *crowd = scope_alloc(sizeof *crowd);
    struct stack s = crowd->s = stack_start(2, NULL);
    struct traffic *traffic = traffic_start(3, mill_about, crowd);
    instance_wait_metric(s.a, "priced_audited_total", 1);
    instance_wait_metric(s.b, "priced_audited_total", 1);
    traffic_stop(traffic);
    expect(instance_metric(s.a, MISMATCHES) + instance_metric(s.b, MISMATCHES) == 0);
}
