// GET /prices/table compares the states with `prices` in three ways, which must agree.
#include "support/catalogue.h"

// The ids that are marked as edited.
static const char *edited(const struct reply *table) {
    g_auto(GStrv) lines = g_strsplit(table->body, "\n", -1);
    const char *ids = "";
    for (char **line = lines; *line; line++)
        if (g_str_has_suffix(*line, "\t1"))
            ids = fmt("%s%.*s ", ids, (int)strcspn(*line, "\t"), *line);
    return ids;
}

static const char *edited_in(const struct instance *instance, const char *query) {
    return edited(expect_status(api(instance, "GET", fmt("/prices/table?%s", query)), 200));
}

TEST(edits_by_sql_show_in_short_pages_long_pages_and_sparse_lists) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR"));
    catalogue_fill(s.a, "", 200, "1");
    for (const char *const *id = LIST("p0", "p150", "p198", "p99"); *id; id++)
        expect_success(api(s.a, "PUT", fmt("%s?list=de", price_path(*id)), .body = price_body("2")));
    struct tap *reconciler = proxy_hold_request(s.a->mysql, "/* lock rows */");
    db_query(s.db, "START TRANSACTION; DELETE FROM prices WHERE product_id IN ('p0', 'p99');"
                   "UPDATE prices SET price = 1.01 WHERE product_id = 'p150';"
                   "UPDATE prices SET currency = 'USD' WHERE product_id = 'p2';"
                   "INSERT INTO prices VALUES ('p10x', 1, 'CNY', 'default'); COMMIT");
    tap_wait(reconciler, 1);

    struct tap *joins = proxy_count(s.a->mysql, "p.price FROM price_states");
    expect_text(edited_in(s.a, "limit=999"), "p0 p150 p2 p99 ");
    expect_text(edited_in(s.a, "limit=1000"), "p0 p150 p2 p99 ");
    expect_text(edited_in(s.a, "after=p150"), "p2 p99 ");
    assert_int_equal(tap_count(joins), 0);
    expect_text(edited_in(s.a, "list=de"), "p0 p150 p99 ");
    assert_int_equal(tap_count(joins), 1);
    tap_release(reconciler);
}

TEST(a_write_between_the_two_tables_is_no_edit) {
    struct stack s = stack_start(2, NULL);
    catalogue_fill(s.a, "", 3, "1");
    struct tap *prices = proxy_hold_request(s.a->mysql, "p.price FROM prices");
    struct call *call = api_begin(s.a, "GET", "/prices/table");
    tap_wait(prices, 1);
    price_set(s.b, "p1", "2");
    tap_release(prices);
    expect_text(edited(expect_status(call_finish(call), 200)), "");
}
