// Price lists.
#include "support/catalogue.h"

#define LISTS "PRICED_LISTS=de:EUR,jp:JPY"

static struct reply *put_in(const struct instance *instance, const char *list, const char *body) {
    return api(instance, "PUT", fmt("/products/42/price?list=%s", list), .body = json_fmt("%s", body));
}

static struct reply *get_in(const struct instance *instance, const char *list) {
    return api(instance, "GET", fmt("/products/42/price?list=%s", list));
}

TEST(each_list_has_its_own_price_and_none_falls_back_unasked) {
    struct stack s = stack_start(2, LIST(LISTS));
    price_set(s.a, "42", "70");
    expect_problem(get_in(s.b, "de"), 404, "price_not_found");
    expect_status(put_in(s.a, "de", "{'price':'9.90'}"), 201);
    expect_field(expect_price(get_in(s.b, "de"), "9.90"), "/currency", "EUR");
    expect_field(expect_price(get_in(s.b, "default"), "70.00"), "/list", "default");
    expect_status(api(s.a, "DELETE", "/products/42/price?list=de"), 204);
    expect_status(get_in(s.b, "de"), 404);
    expect_price(price_get(s.b, "42"), "70.00");
}

TEST(a_new_price_takes_its_lists_currency) {
    struct stack s = stack_start(1, LIST(LISTS, "PRICED_CURRENCY"));
    expect_problem(price_put(s.a, "42", "1"), 422, "currency_required");
    expect_problem(put_in(s.a, "jp", "{'price':'9.50'}"), 422, "too_many_decimals");
    expect_field(put_in(s.a, "jp", "{'price':'950.00'}"), "/price", "950");
}

TEST(no_write_brings_another_currency_into_a_named_list) {
    struct stack s = stack_start(1, LIST(LISTS));
    expect_problem(put_in(s.a, "de", "{'price':'5','currency':'USD'}"), 422, "wrong_currency");
    expect_status(put_in(s.a, "de", "{'price':'5','currency':'eur'}"), 201);
    expect_problem(put_in(s.a, "de&force=true", "{'price':'5','currency':'USD'}"), 422, "wrong_currency");
    expect_problem(
        catalogue_patch(s.a, "?list=de&dry_run=true", "{'product_id':'7','price':1,'currency':'USD'}"), 422,
        "wrong_currency");
    expect_field(put_in(s.a, "default", "{'price':'5','currency':'USD'}"), "/currency", "USD");
}

TEST(a_price_that_is_stored_in_another_currency_stays_readable_writable_and_revertible) {
    struct stack s = stack_start(1, LIST(LISTS));
    db_query(s.db, "INSERT INTO prices VALUES ('42', 5, 'CHF', 'de')");
    expect_field(put_in(s.a, "de", "{'price':'6'}"), "/currency", "CHF");
    expect_status(put_in(s.a, "de", "{'price':'7','currency':'CHF'}"), 200);
    expect_problem(put_in(s.a, "de", "{'price':'7','currency':'USD'}"), 422, "wrong_currency");
    expect_success(
        catalogue_patch(s.a, "?list=de&batch=euro", "{'product_id':'42','price':8,'currency':'EUR'}"));
    expect_field(api(s.a, "POST", "/batches/euro/revert"), "/reverted", "1");
    expect_field(expect_price(get_in(s.a, "de"), "7.00"), "/currency", "CHF");
}

TEST(every_route_keeps_to_the_list_that_it_is_given) {
    struct stack s = stack_start(1, LIST(LISTS));
    catalogue_fill(s.a, "", 3, "1");
    catalogue_fill(s.a, "?list=de", 1, "2");
    catalogue_fill(s.a, "?list=jp", 2, "3");
    const char *const pages[][3] = {{"/prices", "/prices", "/prices/0/price"},
                                    {"/changes", "/changes", "/changes/0/new/price"},
                                    {"/products/p0/price/history", "/changes", "/changes/0/new/price"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        struct reply *page = api(s.a, "GET", fmt("%s?list=de", pages[i][0]));
        expect(reply_count(page, pages[i][1]) == 1);
        expect_field(page, pages[i][2], "2.00");
    }
    struct reply *found = api(s.a, "POST", "/prices/lookup?list=de", .body = json_fmt("{'ids':['p0','p1']}"));
    expect_field(found, "/prices/0/price", "2.00");
    expect_field(found, "/missing/0", "p1");
}

TEST(a_misspelt_list_changes_no_market) {
    struct stack s = stack_start(1, LIST(LISTS));
    for (const char *const *list = LIST("DE", "fr", "", "de%20"); *list; list++)
        expect_problem(put_in(s.a, *list, "{'price':1}"), 400, "unknown_list");
    for (const char *const *query = LIST("?lsit=de", "?list=de&list=jp", "?list"); *query; query++)
        expect_problem(catalogue_patch(s.a, *query, "{'product_id':'42','price':1}"), 400, "bad_parameter");
    expect_problem(put_in(s.a, "default", "{'price':1,'list':'de'}"), 422, "invalid_field");
    expect(db_number(s.db, "SELECT COUNT(*) FROM prices") == 0);
}
