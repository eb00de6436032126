// Sales outlive a reload of `prices` by plain SQL.
#include "integration/outside.h"

static void put_on_sale(const struct instance *instance, const char *id) {
    expect_success(api(instance, "PUT", price_path(id),
                       .body = json_fmt("{'regular_price':'99','sales':[{'price':'79'}]}")));
}

static void remove_all(struct stack s, const char *sql) {
    db_query(s.db, "%s", sql);
    eventually(db_number(s.db, "SELECT COUNT(price) FROM price_states") == 0);
}

TEST(every_way_to_reload_the_table_keeps_the_sales) {
    struct stack s = stack_start(2, NULL);
    put_on_sale(s.a, "42");
    db_query(s.db, "CREATE TABLE blank LIKE prices");
    const char *const *ways =
        LIST("TRUNCATE prices", "DELETE FROM prices", "DROP TABLE prices; CREATE TABLE prices LIKE blank",
             "RENAME TABLE prices TO former, blank TO prices");
    for (int i = 0; ways[i]; i++) {
        remove_all(s, ways[i]);
        expect_served(s, "42", NULL);
        expect(reply_count(api(s.b, "GET", "/prices"), "/prices") == 0);
        sql_insert(s.db, "42", fmt("%d", 100 + i));
        eventually(!serves(s.b, "42", NULL));
        expect_field(expect_price(price_get(s.b, "42"), "79.00"), "/regular_price", fmt("%d.00", 100 + i));
    }
}

TEST(sales_return_after_the_removal_is_pruned_from_the_history) {
    struct stack s = stack_start(1, LIST("PRICED_HISTORY_DAYS=7"));
    put_on_sale(s.a, "42");
    remove_all(s, "DELETE FROM prices");
    price_set(s.a, "head", "1");
    db_query(s.db, "UPDATE price_changes SET changed_at_ms = 0");
    eventually(!*logged_changes(s.db, "42"));
    sql_insert(s.db, "42", "100");
    eventually(!serves(s.a, "42", NULL));
    expect_price(price_get(s.a, "42"), "79.00");
}

TEST(sales_do_not_return_in_another_currency_or_after_a_write_through_the_api) {
    struct stack s = stack_start(1, NULL);
    const char *const *ids = LIST("deleted-before", "deleted-after", "put", "dollars", "kept");
    for (const char *const *id = ids; *id; id++)
        put_on_sale(s.a, *id);
    expect_success(price_delete(s.a, "deleted-before"));
    remove_all(s, "DELETE FROM prices");
    expect_success(price_delete(s.a, "deleted-after"));
    expect_status(api(s.a, "DELETE", price_path("kept"), .headers = {"If-Match: *"}), 412);
    expect_field(price_put(s.a, "put", "90"), "/price", "90.00");

    db_query(s.db, "REPLACE INTO prices (product_id, price, currency) VALUES ('deleted-before', 100, 'CNY'), "
                   "('deleted-after', 100, 'CNY'), ('put', 100, 'CNY'), ('dollars', 100, 'USD'), "
                   "('kept', 100, 'CNY')");
    for (const char *const *id = ids; *id; id++) {
        eventually(g_strcmp0(reply_text(price_get(s.a, *id), "/regular_price"), "100.00") == 0);
        expect_price(price_get(s.a, *id), g_str_equal(*id, "kept") ? "79.00" : "100.00");
    }
}
