// One product's price, as a client sees it. These also run against a stack that is already up.
#include "support/stack.h"

static struct reply *put(const struct instance *instance, const char *id, const char *body,
                         const char *header) {
    return api(instance, "PUT", price_path(id), .body = json_fmt("%s", body), .headers = {header});
}

static struct reply *get_unless(const struct instance *instance, const char *id, const char *etags) {
    return api(instance, "GET", price_path(id), .headers = {fmt("If-None-Match: %s", etags)});
}

TEST(a_price_is_created_read_replaced_and_deleted_across_instances) {
    struct stack s = stack_any();
    const char *id = unique_id();
    expect_status(price_get(s.b, id), 404);
    const struct reply *created = expect_status(price_put(s.a, id, "99"), 201);
    struct reply *read = expect_price(price_get(s.b, id), "99.00");
    const char *const fields[][2] = {{"/product_id", id},         {"/list", "default"},
                                     {"/regular_price", "99.00"}, {"/currency", "CNY"},
                                     {"/sale_ends_at", "null"},   {"/sales", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        expect_field(read, fields[i][0], fields[i][1]);
    expect_field(read, "/version", reply_text(created, "/version"));
    expect(g_regex_match_simple("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$",
                                reply_text(read, "/updated_at"), 0, 0));
    expect_contains(reply_header(read, "Content-Type"), "application/json");
    expect_contains(reply_header(read, "Cache-Control"), "no-cache");

    int64_t second = reply_number(expect_price(price_put(s.b, id, "79.5"), "79.50"), "/version");
    expect(second > reply_number(created, "/version"));
    expect_price(price_get(s.a, id), "79.50");
    assert_int_equal(reply_number(expect_status(price_put(s.a, id, "79.50"), 200), "/version"), second);

    expect_status(price_delete(s.a, id), 204);
    expect_status(price_get(s.b, id), 404);
    expect_status(price_delete(s.b, id), 204);
    int64_t third = reply_number(expect_status(price_put(s.b, id, "99"), 201), "/version");
    expect(third > second && third < INT64_C(1) << 53);
}

TEST(cache_status_names_the_tier_that_answered) {
    struct stack s = stack_start(2, NULL);
    price_set(s.a, "42", "1");
    expect_text(reply_header(price_get(s.a, "42"), "Cache-Status"), "priced; fwd=miss");
    eventually(cache_entry(s.cache, "42"));
    expect_text(reply_header(price_get(s.b, "42"), "Cache-Status"), "priced; hit; detail=redis");
    expect_text(reply_header(price_get(s.b, "42"), "Cache-Status"), "priced; hit; detail=memory");
}

TEST(head_is_get_without_the_body) {
    struct stack s = stack_any();
    const char *id = unique_id();
    expect_status(api(s.a, "HEAD", price_path(id)), 404);
    price_set(s.a, id, "1");
    const struct reply *get = price_get(s.a, id);
    const struct reply *head = expect_status(api(s.a, "HEAD", price_path(id), .token = NO_TOKEN), 200);
    expect_text(reply_header(head, "ETag"), reply_header(get, "ETag"));
    expect_text(reply_header(head, "Content-Length"), fmt("%zu", get->body_size));
}

TEST(an_etag_gives_304_until_the_price_changes) {
    struct stack s = stack_any();
    const char *id = unique_id();
    const char *etag = reply_header(price_set(s.a, id, "1"), "ETag");
    for (const char *const *etags = LIST(etag, fmt("W/%s", etag), fmt("\"x\", %s", etag), "*"); *etags;
         etags++)
        expect_text(reply_header(expect_status(get_unless(s.b, id, *etags), 304), "ETag"), etag);
    expect_price(get_unless(s.b, id, "\"x\""), "1.00");
    price_set(s.a, id, "2");
    price_set(s.a, id, "1");
    expect_price(get_unless(s.b, id, etag), "1.00");
    expect_status(price_delete(s.a, id), 204);
    expect_status(get_unless(s.b, id, "*"), 404);
}

TEST(a_write_whose_precondition_fails_changes_nothing) {
    struct stack s = stack_any();
    const char *id = unique_id();
    expect_status(put(s.a, id, "{'price':1}", "If-Match: *"), 412);
    const char *first =
        reply_header(expect_status(put(s.a, id, "{'price':1}", "If-None-Match: *"), 201), "ETag");
    expect_status(put(s.b, id, "{'price':9}", "If-None-Match: *"), 412);
    expect_status(put(s.b, id, "{'price':9}", fmt("If-Match: W/%s", first)), 412);
    expect_status(put(s.b, id, "{'price':9}", "If-Match;"), 412); // libcurl's way to send an empty header
    const char *second =
        reply_header(expect_success(put(s.b, id, "{'price':2}", fmt("If-Match: %s", first))), "ETag");
    expect_status(put(s.a, id, "{'price':9}", fmt("If-Match: %s", first)), 412);
    expect_status(api(s.a, "DELETE", price_path(id), .headers = {fmt("If-Match: %s", first)}), 412);
    expect_price(price_get(s.a, id), "2.00");
    expect_status(api(s.a, "DELETE", price_path(id), .headers = {fmt("If-Match: %s", second)}), 204);
}

TEST(of_many_writes_with_one_etag_exactly_one_wins) {
    struct stack s = stack_any();
    const char *id = unique_id();
    const char *condition = fmt("If-Match: %s", reply_header(price_set(s.a, id, "100"), "ETag"));
    struct call *calls[20];
    for (int i = 0; i < 20; i++)
        calls[i] = api_begin(i % 2 ? s.a : s.b, "PUT", price_path(id), .body = price_body(fmt("%d", i)),
                             .headers = {condition});
    int winner = -1;
    for (int i = 0; i < 20; i++)
        if (winner < 0 && call_finish(calls[i])->status == 200)
            winner = i;
        else
            expect_status(call_finish(calls[i]), 412);
    expect_price(price_get(s.a, id), fmt("%d.00", winner));
}

TEST(any_amount_comes_back_exactly_from_every_tier) {
    struct stack s = stack_any();
    GRand *random = seeded_random();
    const struct {
        const char *code, *largest;
        unsigned decimals;
    } currencies[] = {{"JPY", "999999999999999", 0},
                      {"CNY", "999999999999999.99", 2},
                      {"KWD", "999999999999999.999", 3},
                      {"CLF", "999999999999999.9999", 4}};
    for (int round = 0; round < 120; round++) {
        const char *id = unique_id();
        const char *code = currencies[round % 4].code;
        const char *amount =
            round < 8 ? currencies[round % 4].largest : random_amount(random, currencies[round % 4].decimals);
        const char *quote = round / 4 % 2 ? "'" : "";
        const char *body = fmt("{'price':%s%s%s,'currency':'%s'}", quote, amount, quote, code);
        expect_field(put(s.a, id, body, NULL), "/price", amount);
        for (int read = 0; read < 3; read++)
            expect_field(expect_price(price_get(read ? s.b : s.a, id), amount), "/currency", code);
        if (s.db)
            expect(db_number(s.db, "SELECT price = %s FROM prices WHERE product_id = '%s'", amount, id));
    }
}

TEST(an_amount_is_written_with_its_currencys_decimals) {
    struct stack s = stack_any();
    const char *id = unique_id();
    const char *const cases[][2] = {
        {"{'price':0}", "0.00"},        {" {\n'price' : 1.10000000000000000000 }\r\n", "1.10"},
        {"{'price':1999e-2}", "19.99"}, {"{'currency':'jpy','regular_price':'1000.00'}", "1000"},
        {"{'price':'7'}", "7"},         {"{'price':'1.5','currency':'Kwd'}", "1.500"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_field(put(s.a, id, cases[i][0], NULL), "/price", cases[i][1]);
}

TEST(ids_are_text_and_are_compared_exactly) {
    struct stack s = stack_any();
    const char *stem = unique_id();
    const char *const *endings =
        LIST("1", "01", "1abc", "a", "A", "a ", " a", "a+b", "a b", "a/b", "a%2Fb", "/price", "?list=de", "#",
             "é", "e\xcc\x81", "价格😀", "';DROP TABLE prices;--", "\\", "\"", "%s%n", "}", "}:lock", "{x}",
             "*", repeated("x", 128 - strlen(stem)));
    for (int i = 0; endings[i]; i++)
        expect_status(price_put(s.a, fmt("%s%s", stem, endings[i]), fmt("%d", i)), 201);
    for (int i = 0; endings[i]; i++) {
        const char *id = fmt("%s%s", stem, endings[i]);
        expect_field(expect_price(price_get(s.a, id), fmt("%d.00", i)), "/product_id", id);
        expect_field(expect_price(price_get(s.b, id), fmt("%d.00", i)), "/product_id", id);
    }
    expect_field(api(s.a, "GET", fmt("/products/%sa+b/price", stem)), "/product_id", fmt("%sa+b", stem));
}

static void expect_refusal(struct reply *reply, int status, const char *code, const char *cause) {
    expect_field(expect_problem(reply, status, code), "/status", fmt("%d", status));
    expect_contains(reply_header(reply, "Content-Type"), "application/problem+json");
    for (const char *const *field = LIST("/type", "/title", "/detail"); *field; field++)
        assert_non_null(reply_text(reply, *field));
    expect(g_utf8_validate(reply->body, -1, NULL));
    expect_contains(reply->body, cause);
}

TEST(a_bad_body_is_refused_with_its_cause_and_changes_nothing) {
    struct stack s = stack_any();
    const char *id = unique_id();
    const char *etag = reply_header(price_set(s.a, id, "100"), "ETag");
    const struct {
        const char *body;
        int status;
        const char *code, *cause;
    } cases[] = {
        {"", 400, "malformed_json", "JSON"},
        {"price=1", 400, "malformed_json", "JSON"},
        {"{'price':1} x", 400, "malformed_json", "JSON"},
        {"{'price':01}", 400, "malformed_json", "JSON"},
        {"{'price':1.}", 400, "malformed_json", "JSON"},
        {"{'price':1,'currency':'EUR\xff'}", 400, "malformed_json", "UTF-8"},
        {"{'price':'1\\u00002'}", 400, "malformed_json", "NUL"},
        {"[1]", 422, "invalid_field", "object"},
        {"{}", 422, "invalid_field", "price"},
        {"{'price':1,'price':2}", 422, "invalid_field", "/price"},
        {"{'Price':1}", 422, "invalid_field", "/Price"},
        {"{'price':1,'curency':'EUR'}", 422, "invalid_field", "/curency"},
        {"{'price':1,'regular_price':1}", 422, "invalid_field", "regular_price"},
        {"{'price':null}", 422, "invalid_field", "/price"},
        {"{'price':true}", 422, "invalid_amount", "/price"},
        {"{'price':''}", 422, "invalid_amount", "/price"},
        {"{'price':'1,50'}", 422, "invalid_amount", "/price"},
        {"{'price':-1}", 422, "invalid_amount", "zero or more"},
        {"{'price':1e15}", 422, "invalid_amount", "15"},
        {"{'price':19.995}", 422, "too_many_decimals", "decimal"},
        {"{'price':0.1000000000000000000001}", 422, "too_many_decimals", "decimal"},
        {"{'price':'1.5','currency':'JPY'}", 422, "too_many_decimals", "JPY"},
        {"{'price':1,'currency':'RMB'}", 422, "unknown_currency", "/currency"},
        {"{'price':1,'currency':156}", 422, "unknown_currency", "/currency"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_refusal(put(s.a, id, cases[i].body, NULL), cases[i].status, cases[i].code, cases[i].cause);
    const char cut[] = "{\"price\":1}\0x";
    expect_refusal(api(s.a, "PUT", price_path(id), .body = cut, .body_size = sizeof cut - 1), 400,
                   "malformed_json", "JSON");
    expect_status(get_unless(s.b, id, etag), 304);
}

TEST(a_bad_id_or_query_is_refused_with_its_cause_and_changes_nothing) {
    struct stack s = stack_any();
    const char *id = unique_id();
    price_set(s.a, id, "100");
    const char *const cases[][3] = {
        {"%00x/price", "bad_product_id", "%00"},
        {"%0A/price", "bad_product_id", "control"},
        {"%FF/price", "bad_product_id", "UTF-8"},
        {"%zz/price", "bad_product_id", "%"},
        {fmt("%s/price", repeated("x", 128)), "bad_product_id", "128"},
        {"/price?lsit=de", "bad_parameter", "lsit"},
        {"/price?%FF=1", "bad_parameter", "parameter"},
        {"/price?list=nowhere", "unknown_list", "nowhere"},
        {"/price?list=", "unknown_list", "list"},
        {"/price?list=default%00x", "bad_parameter", "list"},
        {"/price?list=default&list=default", "bad_parameter", "list"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = fmt("/products/%s%s", id, cases[i][0]);
        expect_refusal(api(s.a, "GET", path), 400, cases[i][1], cases[i][2]);
        expect_refusal(api(s.a, "PUT", path, .body = price_body("1")), 400, cases[i][1], cases[i][2]);
        expect_refusal(api(s.a, "DELETE", path), 400, cases[i][1], cases[i][2]);
    }
    expect_price(price_get(s.b, id), "100.00");
}

TEST(an_unknown_path_is_not_an_unknown_product_and_a_wrong_method_lists_the_right_ones) {
    struct stack s = stack_any();
    expect_refusal(price_get(s.a, unique_id()), 404, "price_not_found", "no price");
    for (const char *const *path = LIST("/products/42", "/products/4/2/price", "/products/42/price/x"); *path;
         path++)
        expect_refusal(api(s.a, "GET", *path), 404, "route_not_found", "%2F");
    struct reply *reply = api(s.a, "POST", price_path("42"), .body = "{}");
    expect_refusal(reply, 405, "method_not_allowed", "PUT");
    for (const char *const *method = LIST("GET", "HEAD", "PUT", "DELETE"); *method; method++)
        expect_contains(reply_header(reply, "Allow"), *method);
}

TEST(with_no_default_currency_a_new_price_must_name_one) {
    struct stack s = stack_start(1, LIST("PRICED_CURRENCY"));
    expect_refusal(price_put(s.a, "42", "1"), 422, "currency_required", "currency");
    expect_status(put(s.a, "42", "{'price':1,'currency':'EUR'}", NULL), 201);
    expect_field(price_put(s.a, "42", "2"), "/currency", "EUR");
}
