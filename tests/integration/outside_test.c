// Plain SQL on `prices` is served and logged, whoever is elected and whatever is down.
#include "integration/outside.h"

#include <stdatomic.h>

TEST(every_kind_of_edit_is_served_versioned_and_logged) {
    struct stack s = following_on(db_shared());
    expect_served(s, "42", NULL);
    sql_insert(s.db, "42", "10");
    expect_served(s, "42", "10.00");
    int64_t version = reply_number(price_get(s.b, "42"), "/version");
    sql_update(s.db, "42", "11.5");
    expect_served(s, "42", "11.50");
    expect(reply_number(price_get(s.b, "42"), "/version") > version);
    db_query(s.db, "REPLACE INTO prices (product_id, price, currency) VALUES ('42', 12, 'jpy')");
    expect_served(s, "42", "12");
    db_query(s.db, "DELETE FROM prices WHERE product_id = '42'");
    expect_served(s, "42", NULL);
    expect_text(logged_changes(s.db, "42"),
                "outside 10.0000\noutside 11.5000\noutside 12.0000\noutside NULL");
    expect(sweeps(s.a) == 1);
    expect_contains(instance_log(s.a), "\"mode\":\"binlog\"");
    expect_field(api(s.a, "GET", "/status"), "/outside/mode", "binlog");
    expect_field(api(s.b, "GET", "/status"), "/outside/mode", "standby");
}

TEST(truncate_removes_every_price) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    expect_served(s, "42", "10.00");
    db_query(s.db, "TRUNCATE prices");
    expect_served(s, "42", NULL);
    expect_text(logged_changes(s.db, "42"), "api 10.0000\noutside NULL");
    eventually(db_number(s.db, "SELECT COUNT(price) FROM price_states") == 0);
}

TEST(an_edit_is_announced_and_its_redis_entry_deleted) {
    struct stack s = following_on(db_shared());
    price_set(s.b, "42", "10");
    expect_price(price_get(s.b, "42"), "10.00");
    eventually(cache_entry(s.cache, "42") != NULL);
    struct tap *announcement = proxy_count(s.a->redis, "\r\nhead ");
    sql_update(s.db, "42", "20");
    eventually(cache_entry(s.cache, "42") == NULL);
    tap_wait(announcement, 1);
}

TEST(an_edit_made_and_undone_leaves_the_first_price) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    sql_update(s.db, "42", "20");
    expect_served(s, "42", "20.00");
    sql_update(s.db, "42", "10");
    expect_served(s, "42", "10.00");

    // Undone before it is looked at, and read meanwhile, it is never served and is no change.
    struct tap *look = proxy_hold_request(s.a->mysql, "/* lock rows */");
    double reconciled = instance_metric(s.a, "priced_reconciled_total");
    sql_update(s.db, "42", "30");
    tap_wait(look, 1);
    expect_price(api(s.b, "GET", price_path("42"), .headers = {"Cache-Control: no-cache"}), "10.00");
    sql_update(s.db, "42", "10");
    tap_release(look);
    instance_wait_metric(s.a, "priced_reconciled_total", reconciled + 1);
    expect_served(s, "42", "10.00");
    expect_text(logged_changes(s.db, "42"), "api 10.0000\noutside 20.0000\noutside 10.0000");
}

TEST(edits_made_while_every_instance_is_stopped_are_found) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "changed", "10");
    price_set(s.a, "deleted", "10");
    expect_served(s, "changed", "10.00");
    expect_served(s, "deleted", "10.00");
    instance_stop(s.b);
    instance_stop(s.a);
    sql_update(s.db, "changed", "20");
    sql_insert(s.db, "new", "30");
    db_query(s.db, "DELETE FROM prices WHERE product_id = 'deleted'");
    instance_restart(s.a);
    instance_restart(s.b);
    expect_served(s, "changed", "20.00");
    expect_served(s, "new", "30.00");
    expect_served(s, "deleted", NULL);
}

TEST(an_edit_is_served_while_redis_is_down_and_after) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    expect_served(s, "42", "10.00");
    eventually(cache_entry(s.cache, "42") != NULL);
    cache_command(s.cache, "SAVE");
    cache_kill(s.cache);
    sql_update(s.db, "42", "20");
    expect_served(s, "42", "20.00");
    cache_restart(s.cache); // with the old entry
    expect_price(price_get(instance_start(s.db, s.cache, NULL), "42"), "20.00");
}

static void expect_takeover(void (*fault)(struct instance *)) {
    struct stack s = following_on(db_shared());
    price_set(s.b, "42", "10");
    expect(in_mode(s.b, "standby") && sweeps(s.b) == 0);
    fault(s.a);
    sql_update(s.db, "42", "20"); // before b's stream begins
    eventually(serves(s.b, "42", "20.00"));
    expect(in_mode(s.b, "binlog"));
    sql_update(s.db, "42", "30");
    eventually(serves(s.b, "42", "30.00"));
    if (fault != instance_freeze)
        return;
    instance_thaw(s.a);
    eventually(in_mode(s.a, "standby"));
    expect_text(logged_changes(s.db, "42"), "api 10.0000\noutside 20.0000\noutside 30.0000");
}

TEST(another_instance_takes_over_from_a_killed_one) {
    expect_takeover(instance_kill);
}

TEST(another_instance_takes_over_from_a_frozen_one) {
    expect_takeover(instance_freeze);
}

TEST(each_database_on_a_server_has_a_leader_of_its_own) {
    struct stack first = following_on(db_shared());
    struct stack second = following_on(db_shared());
    sql_insert(second.db, "42", "10");
    expect_served(second, "42", "10.00");
    sql_insert(first.db, "43", "10");
    expect_served(first, "43", "10.00");
    instance_wait_metric(first.a, "priced_reconciled_total", 1);
    expect(instance_metric(first.a, "priced_reconciled_total") == 1);
}

TEST(edits_are_followed_again_after_mysql_restarts) {
    struct stack s = following_on(db_private(NULL));
    price_set(s.a, "42", "10");
    db_restart(s.db);
    sql_update(s.db, "42", "20");
    expect_served(s, "42", "20.00");
    eventually(in_mode(s.a, "binlog") || in_mode(s.b, "binlog"));
}

static void replace_table(struct db *db, const char *table) {
    db_query(db,
             "CREATE TABLE copy LIKE %s; INSERT INTO copy SELECT * FROM %s;"
             "RENAME TABLE %s TO former, copy TO %s; DROP TABLE former",
             table, table, table, table);
}

// A dump replaces the states before `prices`. In between, every product looks edited.
TEST(nothing_is_logged_halfway_through_a_restore) {
    struct stack s = following_on(db_shared());
    price_set(s.a, "42", "10");
    eventually(db_number(s.db,
                         "SELECT MAX(create_time) < NOW() - INTERVAL 1 SECOND FROM information_schema.tables "
                         "WHERE table_schema = DATABASE()"));
    replace_table(s.db, "price_states");
    db_query(s.db, "DELETE FROM prices WHERE product_id = '42'");
    eventually(strstr(instance_log(s.a), "the tables are being replaced") != NULL);
    sql_insert(s.db, "42", "10");
    sql_insert(s.db, "43", "20");
    replace_table(s.db, "prices_revision");
    expect_served(s, "43", "20.00");
    expect_text(logged_changes(s.db, "42"), "api 10.0000");
}

struct customers {
    struct instance *instance;
    atomic_int calls, failures;
};

static void read_and_write(struct client *client, void *context) {
    struct customers *customers = context;
    int call = customers->calls++;
    g_autofree char *body = g_strdup_printf("{\"price\":\"%d\"}", call);
    const struct request *request = call % 2 ? REQUEST("GET", "/products/!0000007/price")
                                             : REQUEST("PUT", "/products/busy/price", .body = body);
    customers->failures += client_call(client, customers->instance, request)->status / 100 != 2;
}

// More rows than the decoder keeps keys for. `make scale` does the same with a million.
TEST(one_large_update_converges_while_reads_and_writes_go_on) {
    enum { ROWS = 60000 };
    struct db *db = db_shared();
    tables_create(db);
    tables_fill(db, ROWS);
    struct stack s = stack_start_on(db, cache_start(NULL), 1, LIST(SLOW_SWEEP));
    eventually(sweeps(s.a) == 1);
    struct customers *customers = scope_alloc(sizeof *customers);
    customers->instance = s.a;
    struct traffic *traffic = traffic_start(1, read_and_write, customers);
    db_query(db, "UPDATE prices SET price = 2 WHERE product_id < '#'");
    int calls = customers->calls;
    eventually_within(4 * PATIENCE_MS, instance_metric(s.a, "priced_outside_edits_total") == ROWS);
    traffic_stop(traffic);
    expect(customers->calls > calls && customers->failures == 0);
    expect(db_number(db, "SELECT COUNT(*) FROM price_states WHERE price = 2 AND product_id < '#'") == ROWS);
    expect_price(price_get(s.a, "!0000007"), "2.00");
    expect_contains(instance_log(s.a), "a very large transaction");
}
