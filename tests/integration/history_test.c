// A product's history.
#include "support/stack.h"

static struct reply *history(const struct instance *instance, const char *id, const char *query) {
    return expect_status(api(instance, "GET", fmt("%s/history%s", price_path(id), query)), 200);
}

TEST(the_history_says_what_changed_when_and_by_whom_newest_first) {
    struct stack s = stack_any();
    const char *id = fmt("%s a/b+'\\", unique_id());
    struct reply *created = price_set(s.a, id, "10");
    struct reply *raised = price_set(s.a, id, "12");
    price_set(s.a, id, "12.00");
    expect_status(price_delete(s.a, id), 204);

    struct reply *page = history(s.b, id, "");
    expect(reply_count(page, "/changes") == 3);
    expect_field(page, "/has_more", "false");
    expect_field(page, "/next", "null");
    expect_field(page, "/changes/0/new", "null");
    expect_field(page, "/changes/0/old", reply_text(raised, ""));
    expect(reply_number(page, "/changes/0/version") > reply_number(raised, "/version"));
    expect_field(page, "/changes/1/old", reply_text(created, ""));
    expect_field(page, "/changes/1/new", reply_text(raised, ""));
    expect_field(page, "/changes/1/changed_at", reply_text(raised, "/updated_at"));
    expect_field(page, "/changes/1/product_id", id);
    expect_field(page, "/changes/1/source", "api");
    expect_field(page, "/changes/1/batch", "null");
    expect_field(page, "/changes/2/old", "null");
}

TEST(pages_neither_skip_nor_repeat_while_the_product_changes) {
    struct stack s = stack_any();
    const char *id = unique_id();
    for (int price = 1; price <= 6; price++)
        price_set(s.a, id, fmt("%d", price));
    const char *query = "?limit=2";
    for (int newest = 6; newest > 0; newest -= 2) {
        struct reply *page = history(s.b, id, query);
        expect(reply_count(page, "/changes") == 2);
        expect_field(page, "/changes/0/new/price", fmt("%d.00", newest));
        expect_field(page, "/changes/1/new/price", fmt("%d.00", newest - 1));
        expect_field(page, "/has_more", newest > 2 ? "true" : "false");
        query = fmt("?limit=2&after=%s", reply_text(page, "/next"));
        price_set(s.a, id, fmt("10%d", newest));
    }
}

TEST(a_product_that_never_had_a_price_has_an_empty_history) {
    expect_field(history(stack_any().a, unique_id(), ""), "/changes", "[]");
}

TEST(an_edit_in_sql_is_recorded_as_coming_from_outside) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "42", "10");
    db_query(s.db, "UPDATE prices SET price = 11");
    price_set(s.a, "42", "12");
    struct reply *page = history(s.a, "42", "");
    expect_field(page, "/changes/0/actor", "tester");
    expect_field(page, "/changes/1/source", "outside");
    expect_field(page, "/changes/1/new/price", "11.00");
}

TEST(pages_need_a_token_and_good_parameters) {
    struct stack s = stack_start(1, NULL);
    for (const char *const *path = LIST("/products/42/price/history", "/prices", "/changes"); *path; path++) {
        expect_problem(api(s.a, "GET", *path, .token = NO_TOKEN), 401, "unauthorized");
        expect_status(api(s.a, "GET", fmt("%s?limit=1000", *path), .token = READ_TOKEN), 200);
        for (const char *const *query =
                 LIST("limit=0", "limit=1001", "limit=-1", "limit=1.5", "limit=", "limit=4294967297",
                      "after=", "after=1", "after=0-0", "after=1-2x", "after=1-2.", "after=1-2.AA",
                      "after=1-2.%27", "after=99999999999999999999-1", "wait=61", "offset=1");
             *query; query++)
            expect_problem(api(s.a, "GET", fmt("%s?%s", *path, *query)), 400, "bad_parameter");
    }
}

TEST(no_page_comes_from_a_demoted_primary_or_a_lost_one) {
    struct stack s = stack_start_on(db_private(NULL), cache_start(NULL), 1, NULL);
    const char *const *paths = LIST("/products/42/price/history", "/prices", "/changes");
    for (const char *const *path = paths; *path; path++) {
        db_query(s.db, "SET GLOBAL read_only = OFF");
        eventually(api(s.a, "GET", *path)->status == 200);
        api(s.a, "GET", *path);
        db_query(s.db, "SET GLOBAL read_only = ON");
        expect_problem(api(s.a, "GET", *path), 503, "store_unavailable");
    }
    proxy_set(s.a->mysql, PROXY_REFUSE);
    for (const char *const *path = paths; *path; path++)
        expect_problem(api(s.a, "GET", *path), 503, "store_unavailable");
}
