// PATCH /prices and its dry run.
#include "support/catalogue.h"

#define MIXED "{'product_id':'p0','price':'1'},{'product_id':'p1','price':'5'},{'product_id':'new','price':7}"

static void expect_mixed_outcome(struct reply *reply) {
    expect_status(reply, 200);
    for (const char *const *count = LIST("/created", "/updated", "/unchanged"); *count; count++)
        expect_field(reply, *count, "1");
    expect(reply_count(reply, "/changes") == 2);
    expect_field(reply, "/changes/0/old/price", "1.00");
    expect_field(reply, "/changes/0/new/price", "5.00");
    expect_field(reply, "/changes/1/old", "null");
}

static int64_t logged(struct db *db) {
    return db_number(db, "SELECT COUNT(*) FROM price_changes WHERE product_id <> ''");
}

TEST(a_bulk_write_reports_its_changes_and_logs_only_those) {
    struct stack s = stack_start(2, NULL);
    catalogue_fill(s.a, "", 2, "1");
    expect_price(price_get(s.b, "p1"), "1.00");
    expect_status(price_get(s.b, "new"), 404);
    struct reply *written = catalogue_patch(s.a, "", MIXED);
    expect_mixed_outcome(written);
    expect_field(expect_price(price_get(s.b, "p1"), "5.00"), "/version",
                 reply_text(written, "/changes/0/new/version"));
    expect_price(price_get(s.b, "new"), "7.00");
    expect_field(api(s.b, "GET", "/products/new/price/history"), "/changes/0/batch",
                 reply_text(written, "/batch"));
    expect_field(catalogue_patch(s.b, "", MIXED), "/unchanged", "3");
    expect(logged(s.db) == 4);
}

TEST(a_dry_run_gives_the_same_report_and_touches_nothing) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "", 2, "1");
    struct tap *locks = proxy_count(s.a->redis, REDIS_STEP("write"));
    const char *body = json_fmt("{'prices':[" MIXED "]}");
    struct reply *dry =
        api(s.a, "PATCH", "/prices?dry_run=true", .body = body, .headers = {"Idempotency-Key: k"});
    expect_mixed_outcome(expect_field(dry, "/dry_run", "true"));
    expect_problem(catalogue_patch(s.a, "?dry_run=true", "{'product_id':'p0','price':'1.001'}"), 422,
                   "too_many_decimals");
    expect_problem(catalogue_patch(s.a, "?dry_run=1", MIXED), 400, "bad_parameter");
    expect(logged(s.db) == 2 && tap_count(locks) == 0);
    expect_price(price_get(s.a, "p1"), "1.00");

    expect_mixed_outcome(api(s.a, "PATCH", "/prices", .body = body, .headers = {"Idempotency-Key: k"}));
    expect_price(price_get(s.a, "p1"), "5.00");
}

TEST(one_bad_item_stops_them_all_and_each_is_named) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "", 2, "1");
    struct reply *malformed = catalogue_patch(s.a, "",
                                              "{'product_id':'p0','price':2},{'product_id':'a','price':-1},"
                                              "{'price':1},{'product_id':'p0','price':3},7");
    expect_problem(malformed, 422, "invalid_amount");
    const char *const *pointers =
        LIST("/prices/1/price", "/prices/2/product_id", "/prices/3/product_id", "/prices/4");
    for (int i = 0; pointers[i]; i++)
        expect_field(malformed, fmt("/errors/%d/pointer", i), pointers[i]);

    struct reply *rejected =
        catalogue_patch(s.a, "", "{'product_id':'p0','price':2},{'product_id':'p1','price':'2.001'}");
    expect_field(expect_problem(rejected, 422, "too_many_decimals"), "/errors/0/pointer", "/prices/1/price");
    expect_price(price_get(s.a, "p0"), "1.00");
    expect(logged(s.db) == 2);
}

TEST(items_can_require_a_version_or_no_price) {
    struct stack s = stack_start(1, NULL);
    const char *version = reply_text(price_set(s.a, "old", "1"), "/version");
    const char *items =
        fmt("{'product_id':'old','price':2,'if_version':%s},{'product_id':'new','price':2,'if_version':0}",
            version);
    expect_status(catalogue_patch(s.a, "", items), 200);
    struct reply *again = expect_problem(catalogue_patch(s.a, "", items), 412, "precondition_failed");
    expect_field(again, "/errors/0/pointer", "/prices/0/if_version");
    expect_field(again, "/errors/1/pointer", "/prices/1/if_version");
    expect_problem(
        api(s.a, "PATCH", "/prices", .body = json_fmt("{'prices':[]}"), .headers = {"If-Match: *"}), 400,
        "bad_request");
}

TEST(a_request_takes_from_no_items_to_a_thousand_in_one_transaction) {
    struct stack s = stack_start(1, NULL);
    expect_field(catalogue_patch(s.a, "", ""), "/changes", "[]");
    expect_problem(catalogue_patch(s.a, "", fmt("%s{}", repeated("{},", 1000))), 413, "too_large");
    catalogue_fill(s.a, "?batch=b", 1000, "1");
    expect_text(db_query(s.db, "SELECT COUNT(*), COUNT(DISTINCT nonce) FROM price_changes WHERE batch = 'b'"),
                "1000\t1");
}

TEST(a_minimal_answer_leaves_out_the_changes) {
    struct reply *reply = api(stack_any().a, "PATCH", "/prices", .headers = {"Prefer: return=minimal"},
                              .body = json_fmt("{'prices':[{'product_id':'%s','price':1}]}", unique_id()));
    expect_field(reply, "/created", "1");
    expect_field(reply, "/changes", NULL);
}

TEST(a_batch_cannot_take_the_name_of_a_revert_or_a_bad_one) {
    for (const char *const *name = LIST("undo-b", "", "a%20b", "%27", repeated("b", 65)); *name; name++)
        expect_problem(catalogue_patch(stack_any().a, fmt("?batch=%s", *name), ""), 400, "bad_parameter");
}
