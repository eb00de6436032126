// Sales, which are worked out when a price is read.
#include "support/plans.h"

enum { PHASE_MS = 3000 };

struct watch {
    int64_t starts_at, ends_at;
    const char *etags[3]; // before, during and after
    int checks[3];
};

static int phase_now(const struct watch *watch) {
    int64_t now = clock_wall_ms();
    return (now >= watch->starts_at) + (now >= watch->ends_at);
}

// Answers that straddle a boundary may be from either side, and are not judged.
static void check_instance(const struct instance *instance, struct watch *watch) {
    int phase = phase_now(watch);
    const char *older = phase > 0 && watch->etags[phase - 1] ? watch->etags[phase - 1] : "\"none\"";
    struct reply *plain = price_get(instance, "42");
    struct reply *cart = api(instance, "POST", "/prices/lookup", .body = json_fmt("{'ids':['42']}"));
    struct reply *outdated =
        api(instance, "GET", price_path("42"), .headers = {fmt("If-None-Match: %s", older)});
    struct reply *current = api(instance, "GET", price_path("42"),
                                .headers = {fmt("If-None-Match: %s", reply_header(plain, "ETag"))});
    if (phase_now(watch) != phase)
        return;
    const char *price = phase == 1 ? "79.00" : "99.00";
    expect_price(plain, price);
    expect_field(plain, "/regular_price", "99.00");
    expect_field(plain, "/sale_ends_at", phase == 1 ? time_text(watch->ends_at) : "null");
    expect_field(cart, "/prices/0/price", price);
    expect_price(outdated, price);
    // Logging the boundary gives the price a new version.
    expect(current->status == 304 || reply_number(current, "/version") > reply_number(plain, "/version"));
    watch->etags[phase] = reply_header(plain, "ETag");
    watch->checks[phase]++;
}

TEST(a_sale_starts_and_ends_on_time_on_every_instance_with_no_load) {
    struct stack s = stack_start(2, NULL);
    int64_t now = clock_wall_ms();
    struct watch watch = {.starts_at = now + PHASE_MS, .ends_at = now + PHASE_MS + PHASE_MS};
    expect_status(
        plan_put(s.a, "42",
                 fmt("{'regular_price':'99','sales':[{'price':'79','starts_at':'%s','ends_at':'%s'}]}",
                     time_text(watch.starts_at), time_text(watch.ends_at))),
        201);
    eventually(g_str_equal(reply_source(price_get(s.a, "42")), "memory"));
    eventually(g_str_equal(reply_source(price_get(s.b, "42")), "memory"));
    int64_t head = db_number(s.db, "SELECT head FROM prices_revision");
    double loads =
        instance_metric(s.a, "priced_mysql_loads_total") + instance_metric(s.b, "priced_mysql_loads_total");

    for (int64_t limit = now_ms() + PATIENCE_MS; watch.checks[2] < 4;) {
        expect(now_ms() < limit);
        check_instance(s.a, &watch);
        check_instance(s.b, &watch);
        sleep_ms(20);
    }
    expect(watch.checks[0] >= 2 && watch.checks[1] >= 2);
    expect(!g_str_equal(watch.etags[0], watch.etags[2]));
    eventually(reply_number(price_get(s.a, "42"), "/version") == head + 2);
    eventually(reply_number(price_get(s.b, "42"), "/version") == head + 2);
    expect(instance_metric(s.a, "priced_mysql_loads_total") +
               instance_metric(s.b, "priced_mysql_loads_total") ==
           loads);
}

TEST(reading_and_writing_back_cannot_make_a_discount_permanent) {
    struct stack s = stack_any();
    const char *id = unique_id();
    plan_put(s.a, id, "{'regular_price':'99','sales':[{'price':'79'}]}");
    expect_problem(price_put(s.b, id, "79"), 409, "sale_running");
    struct reply *bulk = catalogue_patch(s.b, "", fmt("{'product_id':'%s','price':'79'}", id));
    expect_field(expect_problem(bulk, 409, "sale_running"), "/errors/0/pointer", "/prices/0/price");
    expect_field(expect_price(plan_put(s.a, id, "{'regular_price':'89'}"), "79.00"), "/regular_price",
                 "89.00");
    expect_price(plan_put(s.a, id, "{'regular_price':'69'}"), "69.00");
    expect_price(plan_put(s.a, id, "{'regular_price':'99','sales':[]}"), "99.00");
    expect_price(price_put(s.b, id, "79"), "79.00");
}

TEST(future_sales_are_kept_by_other_writes_and_hidden_from_the_public) {
    struct stack s = stack_any();
    const char *id = unique_id();
    plan_put(s.a, id,
             "{'regular_price':'99','sales':[{'price':'79','starts_at':'2999-01-01T08:00:00+08:00'}]}");
    expect_price(price_put(s.a, id, "98"), "98.00");
    expect_field(price_get(s.b, id), "/sales", NULL);
    const char *path = fmt("%s?sales=true", price_path(id));
    expect_status(api(s.b, "GET", path, .token = NO_TOKEN), 401);
    expect_field(api(s.b, "GET", path), "/sales",
                 json_fmt("[{'price':'79.00','starts_at':'2999-01-01T00:00:00.000Z','ends_at':null}]"));
    expect_problem(plan_put(s.a, id, "{'price':'12','currency':'USD'}"), 409, "sales_in_old_currency");
}

TEST(sales_that_overlap_or_lack_an_offset_are_refused) {
    struct stack s = stack_any();
    const char *id = unique_id();
    const char *const *bad = LIST(
        "{'price':1},{'price':2,'starts_at':'2999-01-01T00:00:00Z'}",
        "{'price':1,'starts_at':'2999-01-01T00:00:00'}", "{'price':1,'starts_at':'2999-02-30T00:00:00Z'}",
        "{'price':1,'starts_at':'2999-01-01T00:00:00Z','ends_at':'2999-01-01T01:00:00+01:00'}",
        "{'ends_at':'2999-01-01T00:00:00Z'}");
    for (; *bad; bad++)
        expect_problem(plan_put(s.a, id, fmt("{'regular_price':9,'sales':[%s]}", *bad)), 422, "invalid_sale");
    expect_problem(plan_put(s.a, id, "{'regular_price':9,'sales':[{'price':'1.001'}]}"), 422,
                   "too_many_decimals");
    expect_status(plan_put(s.a, id,
                           "{'regular_price':9,'sales':[{'price':2,'starts_at':'2999-01-01T00:00:00Z'},"
                           "{'price':1,'ends_at':'2999-01-01T00:00:00Z'}]}"),
                  201);
    expect_price(price_get(s.b, id), "1.00");
}

TEST(the_history_prices_a_change_as_of_its_own_time) {
    struct stack s = stack_start(1, NULL);
    plan_put(s.a, "42", "{'regular_price':'99','sales':[{'price':'79','starts_at':'2999-01-01T00:00:00Z'}]}");
    db_query(s.db, "UPDATE price_changes SET changed_at_ms = 40000000000000");
    expect_field(api(s.a, "GET", "/products/42/price/history"), "/changes/0/new/price", "79.00");
    expect_field(api(s.a, "GET", "/prices"), "/prices/0/price", "99.00");
}

#define EASTER \
    "'name':'easter','price':'89','starts_at':'2998-04-01T00:00:00Z','ends_at':'2998-04-08T00:00:00Z'"

TEST(named_sales_overlap_and_each_replaces_only_its_own) {
    struct stack s = stack_any();
    const char *id = unique_id();
    plan_put(s.a, id, "{'regular_price':'99','sales':[{'price':'95'}]}");
    expect_price(plan_put(s.a, id, "{'sale':{" EASTER "}}"), "95.00");
    expect_price(plan_put(s.a, id, "{'sale':{'name':'flash','price':'70'}}"), "70.00");
    expect_price(plan_put(s.a, id, "{'sale':{'name':'flash','price':'97'}}"), "95.00");
    expect_price(plan_put(s.a, id, "{'sales':[],'keep':['named_sales']}"), "97.00");
    struct reply *read = plan_get(s.b, id);
    expect_field(expect_field(read, "/sales/0/name", "flash"), "/sales/1/name", "easter");
    expect_lacks(price_get(s.b, id)->body, "easter");
    struct reply *written =
        api(s.a, "PUT", price_path(id), .body = fmt("{\"sales\":%s}", reply_text(read, "/sales")));
    assert_int_equal(reply_number(written, "/version"), reply_number(read, "/version"));

    for (const char *const *bad = LIST("'sale':{'price':1}", "'sale':{'name':'a b','price':1}",
                                       "'sales':[{" EASTER "},{'name':'easter','price':1}]");
         *bad; bad++)
        expect_problem(plan_put(s.a, id, fmt("{%s}", *bad)), 422, "invalid_sale");
    for (const char *const *bad =
             LIST("'sale':{" EASTER "},'sales':[]", "'sales':[],'keep':['all']", "'keep':[]");
         *bad; bad++)
        expect_problem(plan_put(s.a, id, fmt("{%s}", *bad)), 422, "invalid_field");
}

TEST(ended_sales_are_dropped_however_many) {
    struct stack s = stack_any();
    const char *sales = "{'price':'79','starts_at':'" FAR_FUTURE "'}";
    for (int year = 2000; year < 2020; year++)
        sales = fmt("%s,{'price':1,'starts_at':'%d-01-01T00:00:00Z','ends_at':'%d-02-01T00:00:00Z'}", sales,
                    year, year);
    assert_int_equal(
        reply_count(plan_put(s.a, unique_id(), fmt("{'regular_price':99,'sales':[%s]}", sales)), "/sales"),
        1);
}

TEST(a_sale_that_will_never_be_charged_is_pointed_out) {
    struct stack s = stack_any();
    const char *id = unique_id();
    expect_field(plan_put(s.a, id, "{'regular_price':'99','sale':{" EASTER "}}"), "/warnings", NULL);
    expect_contains(reply_text(price_put(s.a, id, "80"), "/warnings/0"),
                    "easter at 89.00 will never be charged");
    expect_field(catalogue_patch(s.a, "", fmt("{'product_id':'%s','price':'81'}", id)),
                 "/sales_never_charged", "1");
}

TEST(a_named_sale_is_listed_and_cancelled_as_a_batch_that_can_be_undone) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR"));
    catalogue_edit(s.a, "", 1200, "'regular_price':'99','sale':{'name':'now','price':'79'}");
    catalogue_edit(s.a, "", 3, "'sale':{" EASTER "}");
    catalogue_edit(s.a, "?list=de", 1, "'regular_price':'9','sale':{'name':'now','price':'7'}");
    const char *easter = "{'name':'easter','products':3,'starts_at':'2998-04-01T00:00:00.000Z','ends_at':'"
                         "2998-04-08T00:00:00.000Z'}";
    const char *both =
        json_fmt("[%s,{'name':'now','products':1200,'starts_at':null,'ends_at':null}]", easter);
    expect_field(api(s.b, "GET", "/sales", .token = READ_TOKEN), "/sales", both);
    expect_price(price_get(s.b, "p999"), "79.00");

    struct reply *cancelled = api(s.a, "DELETE", "/sales/now?reason=oops", .headers = {"Idempotency-Key: k"});
    expect_field(cancelled, "/reverted", "1200");
    expect_price(price_get(s.b, "p999"), "99.00");
    expect_field(api(s.b, "GET", "/sales"), "/sales", json_fmt("[%s]", easter));
    expect_price(api(s.b, "GET", "/products/p0/price?list=de"), "7.00");
    expect_text(api(s.b, "DELETE", "/sales/now?reason=oops", .headers = {"Idempotency-Key: k"})->body,
                cancelled->body);
    expect_problem(api(s.a, "DELETE", "/sales/now"), 404, "sale_not_found");

    expect_field(api(s.a, "POST", fmt("/batches/%s/revert", reply_text(cancelled, "/batch"))), "/reverted",
                 "1200");
    expect_field(api(s.b, "GET", "/sales"), "/sales", both);
}

TEST(the_client_lists_and_cancels_named_sales) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR"));
    catalogue_edit(s.a, "?list=de", 2, "'regular_price':'99','sale':{" EASTER "}");
    const char *const *client = instance_client(s.a);
    const char *table = priced_run(LIST("sales", "--list", "de"), client, NULL).out;
    expect(g_regex_match_simple("\neaster +2 +2998-04-01T00:00:00.000Z +2998-04-08", table, 0, 0));
    assert_int_equal(priced_run(LIST("sales", "cancel", "easter"), client, NULL).status, 3);
    assert_int_equal(priced_run(LIST("sales", "easter"), client, NULL).status, 2);
    expect_contains(priced_run(LIST("sales", "cancel", "easter", "--list", "de"), client, NULL).out,
                    "off 2 products.\nTo undo it: priced revert cancel-easter-");
    expect_text(priced_run(LIST("sales", "--list", "de", "--json"), client, NULL).out, "");
}
