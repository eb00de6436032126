// The elected instance deletes old idempotency keys and, if asked to, old history.
#include "integration/outside.h"

#define WEEK_OF_HISTORY LIST("PRICED_HISTORY_DAYS=7")
#define CHANGES "SELECT COUNT(*) FROM price_changes"

static void age_history(struct db *db, int days, const char *condition) {
    db_query(db, "UPDATE price_changes SET changed_at_ms = changed_at_ms - %d * 86400000 WHERE %s", days,
             condition);
}

static void write_many(struct stack s, int count) {
    db_query(s.db, "INSERT INTO prices SELECT CONCAT('many-', n), 1, 'CNY', 'default' FROM %s",
             numbers(count));
    instance_wait_metric(s.a, "priced_outside_edits_total", count);
}

TEST(idempotency_keys_are_kept_for_a_day_and_history_for_ever) {
    struct stack s = stack_start(1, NULL);
    expect_success(
        api(s.a, "PUT", price_path("42"), .body = price_body("10"), .headers = {"Idempotency-Key: k"}));
    price_set(s.a, "42", "20");
    age_history(s.db, 5000, "TRUE");
    int64_t changes = db_number(s.db, CHANGES);
    struct tap *deletes = proxy_count(s.a->mysql, "/* prune */ DELETE");
    db_query(s.db,
             "UPDATE price_idempotency SET created_at_ms = created_at_ms - 23 * 3600000;"
             "INSERT INTO price_idempotency SELECT UNHEX(SHA2(n, 256)), UNHEX(SHA2(n, 256)), "
             "(UNIX_TIMESTAMP() - 25 * 3600) * 1000, 0, '' FROM %s",
             numbers(2500));
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_idempotency") <= 1);
    expect(tap_count(deletes) == 3);
    expect_success(
        api(s.a, "PUT", price_path("42"), .body = price_body("10"), .headers = {"Idempotency-Key: k"}));
    expect_price(price_get(s.a, "42"), "20.00"); // replayed, not repeated
    expect(db_number(s.db, CHANGES) == changes);
}

TEST(history_is_pruned_up_to_the_first_young_change) {
    struct stack s = stack_start(1, WEEK_OF_HISTORY);
    write_many(s, 2500);
    for (const char *const *id = LIST("young", "old", "head"); *id; id++)
        price_set(s.a, *id, "10");
    age_history(s.db, 6, "TRUE");
    age_history(s.db, 2, "product_id <> 'young'");
    eventually(db_number(s.db, CHANGES) <= 3);
    expect_text(db_query(s.db, "SELECT product_id FROM price_changes ORDER BY revision"), "young\nold\nhead");
}

TEST(a_batch_that_pruning_has_cut_is_not_half_reverted) {
    struct stack s = stack_start(1, WEEK_OF_HISTORY);
    for (const char *const *id = LIST("old", "young"); *id; id++)
        expect_success(api(s.a, "PATCH", "/prices?batch=cut",
                           .body = json_fmt("{'prices':[{'product_id':'%s','price':'10'}]}", *id)));
    age_history(s.db, 8, "product_id <> 'young'");
    eventually(db_number(s.db, CHANGES) == 1);
    expect_problem(api(s.a, "POST", "/batches/cut/revert"), 410, "batch_pruned");
}

TEST(pruning_harms_no_running_lagging_or_starting_instance) {
    struct stack s = stack_start(1, WEEK_OF_HISTORY);
    eventually(in_mode(s.a, "binlog"));
    s.b = instance_start(s.db, s.cache, NULL);
    price_set(s.a, "42", "10");
    expect_served(s, "42", "10.00");
    const char *epoch = db_query(s.db, "SELECT epoch FROM prices_revision");
    instance_freeze(s.b); // The change to 42 is pruned before b can read it.
    price_set(s.a, "42", "20");
    price_set(s.a, "head", "30");
    age_history(s.db, 8, "TRUE");
    eventually(db_number(s.db, CHANGES) <= 1);
    expect_text(db_query(s.db, "SELECT product_id FROM price_changes"), "head");

    instance_thaw(s.b);
    s.c = instance_start(s.db, s.cache, NULL);
    struct instance *instances[] = {s.b, s.c, s.a};
    for (int i = 0; i < 3; i++) {
        expect_price(price_get(instances[i], "42"), "20.00");
        price_set(instances[i], "43", fmt("%d", i));
        expect_price(price_get(instances[i], "42"), "20.00");
    }
    expect_text(db_query(s.db, "SELECT epoch FROM prices_revision"), epoch);
}
