// POST /prices/lookup.
#include "support/catalogue.h"

static struct reply *lookup(const struct instance *instance, const char *ids) {
    return api(instance, "POST", "/prices/lookup", .body = json_fmt("{'ids':[%s]}", ids), .token = NO_TOKEN);
}

static const char *first_ids(int count) {
    const char *ids = "'p0'";
    for (int i = 1; i < count; i++)
        ids = fmt("%s,'p%d'", ids, i);
    return ids;
}

TEST(prices_come_in_the_order_asked_and_as_a_get_gives_them) {
    struct stack s = stack_start(2, NULL);
    price_set(s.a, "b", "2");
    price_set(s.a, "7", "7");
    price_set(s.a, "a/ +", "1");
    for (int round = 0; round < 3; round++) { // cold, warm, and from prepared answers
        struct reply *found = expect_status(lookup(s.b, "'b','nope','a/ +',7,'B','b'"), 200);
        const char *const *order = LIST("b", "a/ +", "7", "b");
        expect(reply_count(found, "/prices") == 4);
        for (int i = 0; order[i]; i++)
            expect_field(found, fmt("/prices/%d", i), reply_text(price_get(s.a, order[i]), ""));
        expect_field(found, "/missing", json_fmt("['nope','B']"));
    }
    expect_field(lookup(s.b, ""), "", json_fmt("{'prices':[],'missing':[]}"));
}

TEST(misses_load_together_and_are_then_cached) {
    struct stack s = stack_start(2, NULL);
    catalogue_fill(s.a, "", 200, "1");
    struct tap *loads = proxy_count(s.b->mysql, "/* load */");
    struct reply *cold = lookup(s.b, first_ids(250));
    expect(reply_count(cold, "/prices") == 200 && reply_count(cold, "/missing") == 50);
    expect_text(reply_source(cold), "miss");
    expect(tap_count(loads) <= 5); // Redis's grants may arrive in a few reads.
    instance_wait_metric(s.b, "priced_fills_total{result=\"stored\"}", 250);
    expect_text(reply_source(lookup(s.a, first_ids(250))), "redis");
    eventually(g_str_equal(reply_source(lookup(s.b, first_ids(250))), "memory"));
    expect(instance_metric(s.b, "priced_mysql_loads_total") == 250);
}

TEST(a_lookup_sees_an_answered_write_on_another_instance) {
    struct stack s = stack_start(2, NULL);
    for (int price = 1; price <= 10; price++) {
        catalogue_fill(s.a, "", 20, fmt("%d", price));
        for (int round = 0; round < 3; round++) {
            struct reply *found = lookup(s.b, first_ids(20));
            for (int i = 0; i < 20; i++)
                expect_field(found, fmt("/prices/%d/price", i), fmt("%d.00", price));
        }
    }
}

TEST(a_price_that_cannot_be_loaded_is_never_called_missing) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "", 2, "1");
    price_get(s.a, "p0");
    eventually(cache_entry(s.cache, "p0"));
    proxy_set(s.a->mysql, PROXY_REFUSE);
    expect_problem(lookup(s.a, "'p0','p1'"), 503, "store_unavailable");
    expect_field(lookup(s.a, "'p0'"), "/prices/0/price", "1.00");
}

TEST(each_bad_id_is_named_and_the_limit_holds) {
    struct stack s = stack_any();
    struct reply *refused =
        expect_problem(lookup(s.a, "'good','',1.5,null,['x'],'a\\nb'"), 422, "invalid_field");
    expect(reply_count(refused, "/errors") == 5);
    for (int i = 0; i < 5; i++)
        expect_field(refused, fmt("/errors/%d/pointer", i), fmt("/ids/%d", i + 1));
    expect_problem(lookup(s.a, first_ids(251)), 413, "too_large");
    expect_problem(api(s.a, "POST", "/prices/lookup", .body = "{}"), 422, "invalid_field");
}
