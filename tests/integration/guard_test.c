// ?max_move=, ?force= and ?reason= on writes, and removals in a bulk write.
#include "support/catalogue.h"

#include <sodium.h>

static struct reply *put(struct stack s, const char *query, const char *body, const char *key) {
    return api(s.a, "PUT", fmt("/products/42/price%s", query), .body = json_fmt("%s", body),
               .headers = {key ? fmt("Idempotency-Key: %s", key) : NULL});
}

TEST(a_guarded_write_is_refused_whole_and_says_what_would_move) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "", 5, "10");
    const char *items =
        "{'product_id':'p0','price':50},{'product_id':'p1','price':'50.01'},"
        "{'product_id':'p2','sales':[{'price':0}]},{'product_id':'p3','price':10,'currency':'EUR'},"
        "{'product_id':'p4','delete':true}";
    for (const char *const *query = LIST("?max_move=5", "?max_move=5&dry_run=true&force=false"); *query;
         query++) {
        struct reply *refused =
            expect_problem(catalogue_patch(s.a, *query, items), 422, "price_move_too_large");
        expect(reply_count(refused, "/errors") == 3);
        expect_contains(reply_text(refused, "/detail"),
                        "/prices/1/price: The price would go from 10.00 to 50.01 CNY");
        expect_field(refused, "/errors/1/pointer", "/prices/2/sales");
        expect_field(refused, "/errors/2/pointer", "/prices/3/currency");
    }
    expect(db_number(s.db, "SELECT COUNT(*) FROM prices WHERE price = 10") == 5);
    expect_field(catalogue_patch(s.a, "?max_move=5&force=true", items), "/updated", "4");
}

TEST(the_history_and_the_feed_keep_the_reason_and_the_force) {
    struct stack s = stack_start(1, NULL);
    expect_success(put(s, "?reason=", "{'price':10}", NULL));
    expect_problem(put(s, "?max_move=1.5", "{'price':16}", NULL), 422, "price_move_too_large");
    expect_success(put(s, "?max_move=1.5&force=true&reason=it%27s+%22%E4%BB%B7%22%5C", "{'price':16}", NULL));
    expect_status(api(s.a, "DELETE", fmt("/products/42/price?max_move=2&reason=%s", repeated("r", 200))),
                  204);
    for (const char *const *path = LIST("/products/42/price/history", "/changes"); *path; path++) {
        struct reply *page = api(s.a, "GET", *path);
        expect_field(page, "/changes/1/reason", "it's \"价\"\\");
        expect_field(page, "/changes/1/forced", "true");
        expect_field(page, "/changes/0/forced", "false");
    }
    expect_field(api(s.a, "GET", "/changes"), "/changes/0/reason", "null");
    expect_field(api(s.a, "GET", "/changes"), "/changes/2/reason", repeated("r", 200));

    for (const char *const *query =
             LIST("?max_move=1", "?max_move=", "?max_move=x", "?force=1", "?reason=%FF", "?reason=a%0Ab",
                  fmt("?reason=%s", repeated("r", 201)));
         *query; query++) {
        expect_problem(put(s, *query, "{'price':1}", NULL), 400, "bad_parameter");
        expect_problem(catalogue_patch(s.a, *query, ""), 400, "bad_parameter");
    }
}

TEST(the_parameters_are_part_of_a_request_and_one_without_them_keeps_the_released_hash) {
    struct stack s = stack_start(1, NULL);
    expect_success(put(s, "", "{'price':10}", "plain"));
    static const unsigned char released[] = "PUT\0default\0"
                                            "42\0\0\0\0{\"price\":10}";
    unsigned char hash[32];
    char hex[65];
    crypto_generichash(hash, sizeof hash, released, sizeof released, NULL, 0);
    expect_text(db_query(s.db, "SELECT LOWER(HEX(request_hash)) FROM price_idempotency"),
                sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
    for (const char *const *query = LIST("?max_move=5", "?force=true", "?reason=5"); *query; query++) {
        expect_problem(put(s, *query, "{'price':10}", "plain"), 422, "idempotency_key_reused");
        expect_success(put(s, *query, "{'price':10}", *query));
        expect_text(reply_header(put(s, *query, "{'price':10}", *query), "Idempotent-Replayed"), "true");
    }
    expect_problem(put(s, "?reason=6", "{'price':10}", "?reason=5"), 422, "idempotency_key_reused");
}

TEST(a_bulk_write_removes_prices) {
    struct stack s = stack_start(2, NULL);
    catalogue_fill(s.a, "", 2, "10");
    const char *version = reply_text(expect_price(price_get(s.b, "p0"), "10.00"), "/version");
    expect_problem(catalogue_patch(s.a, "", "{'product_id':'p0','delete':true,'if_version':999}"), 412,
                   "precondition_failed");
    for (const char *const *rest =
             LIST("true,'price':1", "true,'sales':[]", "true,'currency':'CNY'", "'true'", "false");
         *rest; rest++)
        expect_problem(catalogue_patch(s.a, "", fmt("{'product_id':'p0','delete':%s}", *rest)), 422,
                       "invalid_field");
    expect_problem(put(s, "", "{'delete':true}", NULL), 422, "invalid_field");
    struct reply *done = catalogue_patch(
        s.a, "",
        fmt("{'product_id':'p0','delete':true,'if_version':%s},{'product_id':'none','delete':true},"
            "{'product_id':'p1','delete':false,'price':2}",
            version));
    for (const char *const *count = LIST("/deleted", "/unchanged", "/updated"); *count; count++)
        expect_field(done, *count, "1");
    expect_field(done, "/changes/0/new", "null");
    expect_status(price_get(s.b, "p0"), 404);
}
