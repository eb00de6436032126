// GET /products/{id}/price?at=TIME.
#include "integration/outside.h"
#include "support/plans.h"

#include <inttypes.h>

#define MINUTE_MS INT64_C(60000)

TEST(the_future_is_by_todays_plan_and_needs_a_token) {
    struct stack s = stack_any();
    const char *id = unique_id();
    struct reply *put = plan_put(
        s.a, id,
        "{'regular_price':'99','scheduled':[{'regular_price':'109','starts_at':'2999-03-01T00:00:00+01:00'}],"
        "'sale':{'name':'a','price':'79','starts_at':'2999-11-26T00:00:00+01:00'}}");
    const char *path = price_path(id);
    expect_price(api(s.b, "GET", fmt("%s?at=2999-02-28T23:59:59.999%%2B01:00", path)), "99.00");
    expect_price(api(s.b, "GET", fmt("%s?at=2999-03-01T00:00:00+01:00", path), .token = READ_TOKEN),
                 "109.00");
    struct reply *later = api(s.b, "GET", fmt("%s?at=3000-01-01T00:00:00Z&sales=true", path));
    expect_field(expect_field(expect_price(later, "79.00"), "/regular_price", "109.00"), "/scheduled", "[]");
    expect_status(api(s.b, "GET", fmt("%s?at=" FAR_FUTURE, path), .token = NO_TOKEN), 401);
    expect_problem(api(s.b, "GET", fmt("%s?at=2999-01-01", path)), 400, "bad_parameter");
    expect_problem(plan_get_at(s.b, id, reply_time(put, "/updated_at") - 1), 404, "price_not_found");
    expect_problem(plan_get_at(s.b, unique_id(), 0), 404, "price_not_found");
}

struct observation {
    int64_t began, ended;
    const char *id, *summary;
};

static const char *summary_of(const struct reply *reply) {
    if (reply->status == 404)
        return "none";
    return fmt("%s %s %s", reply_text(reply, "/price"), reply_text(reply, "/regular_price"),
               reply_text(reply, "/sale_ends_at"));
}

static void write_at_random(struct stack s, const char *id, GRand *random) {
    int amount = g_rand_int_range(random, 1, 100);
    int64_t starts_at = clock_wall_ms() + g_rand_int_range(random, 1, 150);
    const char *times = fmt("'starts_at':'%s','ends_at':'%s'", time_text(starts_at),
                            time_text(starts_at + g_rand_int_range(random, 1, 150)));
    const char *const bodies[] = {
        fmt("{'regular_price':%d}", amount),
        fmt("{'regular_price':%d,'sales':[{'price':%d,%s}]}", amount + 20, amount, times),
        fmt("{'sale':{'name':'n%d','price':%d,%s}}", amount % 3, amount, times),
        fmt("{'scheduled':[{'regular_price':%d,'starts_at':'%s'}],'keep':['scheduled']}", amount,
            time_text(starts_at)),
    };
    int choice = g_rand_int_range(random, 0, 13);
    int status = (choice == 12 ? price_delete(s.a, id) : plan_put(s.a, id, bodies[choice % 4]))->status;
    expect(status < 300 || status == 422);
}

// A read took its price from some instant between its start and its end. Writes keep clear of those.
TEST(the_past_is_what_reads_returned_at_the_time) {
    enum { STEPS = 150 };
    struct stack s = stack_any();
    GRand *random = seeded_random();
    const char *const ids[] = {unique_id(), unique_id()};
    struct observation seen[STEPS];
    for (int i = 0; i < STEPS; i++) {
        const char *id = ids[g_rand_boolean(random)];
        if (g_rand_boolean(random))
            write_at_random(s, id, random);
        sleep_ms(g_rand_int_range(random, 1, 20));
        seen[i] = (struct observation){.id = id, .began = clock_wall_ms()};
        seen[i].summary = summary_of(price_get(s.b, id));
        seen[i].ended = clock_wall_ms();
        plan_await(seen[i].ended);
    }
    for (const struct observation *one = seen; one < seen + STEPS; one++) {
        int64_t at = one->began;
        while (!g_str_equal(summary_of(plan_get_at(s.a, one->id, at)), one->summary))
            if (++at > one->ended)
                test_fail("\"%s\" was read from %" PRId64 " on, but is not in the past", one->summary,
                          one->began);
    }
}

// Change n sets the price n, in minute n.
static void make_history(struct db *db, int count) {
    db_query(db,
             "INSERT INTO price_changes (revision, nonce, price_list, product_id, changed_at_ms, "
             "new_currency, new_price, "
             "old_version, old_updated_at_ms, old_currency, old_price, source) "
             "SELECT n + 1, 1, 'default', '42', 60000 * (n + 1), 'CNY', n + 1, n, 60000 * n, IF(n, 'CNY', "
             "NULL), NULLIF(n, 0), 'api' FROM %s;"
             "INSERT INTO price_states SELECT price_list, product_id, revision, changed_at_ms, new_currency, "
             "new_price, '' "
             "FROM price_changes ORDER BY revision DESC LIMIT 1;"
             "INSERT INTO prices SELECT product_id, price, currency, price_list FROM price_states",
             numbers(count));
    process_output(LIST(priced_binary(), "epoch", "--mysql-url", db_url(db, db->port)));
}

TEST(the_past_reaches_back_as_far_as_the_history) {
    struct db *db = db_shared();
    tables_create(db);
    make_history(db, 1000);
    struct stack s = stack_start_on(db, cache_start(NULL), 1, NULL);
    expect_status(plan_get_at(s.a, "42", MINUTE_MS - 1), 404);
    expect_price(plan_get_at(s.a, "42", 500 * MINUTE_MS - 1), "499.00");
    expect_price(plan_get_at(s.a, "42", 500 * MINUTE_MS), "500.00");

    db_query(db, "DELETE FROM price_changes WHERE revision <= 10");
    expect_price(plan_get_at(s.a, "42", 10 * MINUTE_MS), "10.00");
    expect_problem(plan_get_at(s.a, "42", 10 * MINUTE_MS - 1), 410, "history_pruned");
    db_query(db, "DELETE FROM price_changes WHERE product_id = '42'");
    expect_price(plan_get_at(s.a, "42", 1000 * MINUTE_MS), "1000.00");
    expect_problem(plan_get_at(s.a, "42", 1000 * MINUTE_MS - 1), 410, "history_pruned");
}
