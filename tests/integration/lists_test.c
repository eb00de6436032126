// Price lists.
#include "support/catalogue.h"

#define LISTS "PRICED_LISTS=de:EUR,jp:JPY"

static struct reply *put_in(const struct instance *instance, const char *list, const char *body) {
    return api(instance, "PUT", fmt("/products/42/price?list=%s", list), .body = json_fmt("%s", body));
}

static struct reply *get_in(const struct instance *instance, const char *list) {
    return api(instance, "GET", fmt("/products/42/price?list=%s", list));
}

TEST(each_list_has_its_own_price_and_none_falls_back) {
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

TEST(a_new_price_takes_its_lists_currency_unless_it_names_one) {
    struct stack s = stack_start(1, LIST(LISTS, "PRICED_CURRENCY"));
    expect_problem(price_put(s.a, "42", "1"), 422, "currency_required");
    expect_problem(put_in(s.a, "jp", "{'price':'9.50'}"), 422, "too_many_decimals");
    expect_field(put_in(s.a, "jp", "{'price':'950.00'}"), "/price", "950");
    expect_field(put_in(s.a, "de", "{'price':'5','currency':'chf'}"), "/currency", "CHF");
    expect_field(put_in(s.a, "de", "{'price':'6'}"), "/currency", "CHF");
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
