// What browsers, HTTP libraries and proxies send, and what the command-line client makes of a proxy's
// answers.
#include <sys/socket.h>
#include <unistd.h>

#include "support/stack.h"

#define PRICE "/products/42/price"
#define TOKEN "Authorization: Bearer " WRITE_TOKEN "\r\n"
#define LAST "Connection: close\r\n\r\n"
#define BODY "{\"price\":77}"

static struct instance *start_with_a_price(void) {
    struct instance *a = stack_start(1, NULL).a;
    price_set(a, "42", "10");
    return a;
}

static const char *expect_raw(const struct instance *instance, const char *request, int status) {
    const char *answer = raw_receive(raw_send(instance, request));
    if (!g_str_has_prefix(answer, fmt("HTTP/1.1 %d", status)))
        test_fail("%.300s\nwas answered\n%s", request, answer);
    return answer;
}

TEST(a_reload_or_a_revalidation_needs_no_token) {
    struct instance *a = start_with_a_price();
    const char *etag = reply_header(price_get(a, "42"), "ETag");
    expect_price(api(a, "GET", PRICE, .token = NO_TOKEN,
                     .headers = {"Cache-Control: no-cache", "Pragma: no-cache", "Authorization: Basic YTpi"}),
                 "10.00");
    expect_status(api(a, "GET", PRICE, .token = NO_TOKEN,
                      .headers = {"Cache-Control: no-cache", fmt("If-None-Match: W/%s", etag)}),
                  304);
}

TEST(a_head_of_16_kib_is_answered_whatever_fills_it) {
    struct instance *a = start_with_a_price();
    const char *lines = repeated("X-Trace: 1\r\n", 35);
    for (const char *const *name = LIST("Cookie", "Referer"); *name; name++) {
        const char *head =
            fmt("PUT " PRICE " HTTP/1.1\r\nHost: x\r\n" TOKEN "Content-Length: 12\r\n%s%s: a=", lines, *name);
        const char *filler = repeated("x", 16384 - strlen(head) - strlen("\r\n" LAST));
        expect_raw(a, fmt("%s%s\r\n" LAST BODY, head, filler), 200);
    }
    expect_price(api(a, "GET", PRICE, .headers = {fmt("Cookie: %s", repeated("a=b; ", 2000))}), "77.00");
}

TEST(a_write_whose_head_leaves_no_room_for_the_answer_is_not_applied) {
    struct instance *a = start_with_a_price();
    int refused = 0;
    for (size_t size = 15000; size < 21000; size += 50) {
        const char *id = fmt("p%zu", size);
        struct reply *reply =
            api(a, "PUT", price_path(id), .body = BODY, .headers = {fmt("Referer: %s", repeated("x", size))});
        expect_status(price_get(a, id), reply->status == 201 ? 200 : 404);
        refused += g_strcmp0(reply_text(reply, "/code"), "headers_too_large") == 0;
    }
    expect(refused > 0);
}

TEST(the_target_may_be_a_whole_url) {
    struct instance *a = stack_start(1, LIST("PRICED_TOKENS")).a;
    expect_raw(
        a, "PUT http://localhost:80" PRICE " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\n" LAST BODY,
        201);
    expect_contains(
        expect_raw(a, "GET HTTPS://shop.example" PRICE "?list=default HTTP/1.1\r\nHost: x\r\n" LAST, 200),
        "77.00");
    expect_raw(a, "DELETE http://shop.example" PRICE " HTTP/1.1\r\nHost: localhost\r\n" LAST, 403);
    expect_raw(a, "GET http://localhost HTTP/1.1\r\nHost: localhost\r\n" LAST, 404);
}

TEST(without_tokens_a_write_as_a_default_nginx_forwards_it_is_refused) {
    struct instance *a = stack_start(1, LIST("PRICED_TOKENS")).a;
    expect_raw(a, "PUT " PRICE " HTTP/1.0\r\nHost: 127.0.0.1:8080\r\nContent-Length: 12\r\n" LAST BODY, 403);
    expect_raw(a, "GET " PRICE " HTTP/1.0\r\nHost: 127.0.0.1:8080\r\n" LAST, 404);
}

TEST(a_partial_or_compressed_body_is_refused) {
    struct instance *a = start_with_a_price();
    expect_problem(api(a, "PUT", PRICE, .body = BODY, .headers = {"Content-Range: bytes 0-11/40"}), 400,
                   "bad_request");
    struct reply *compressed =
        api(a, "PUT", PRICE, .body = "\x1f\x8b\x08", .headers = {"Content-Encoding: gzip"});
    expect_text(reply_header(expect_problem(compressed, 415, "unsupported_encoding"), "Accept-Encoding"),
                "identity");
    expect_raw(
        a, "PUT " PRICE " HTTP/1.0\r\n" TOKEN "Transfer-Encoding: chunked\r\n\r\nc\r\n" BODY "\r\n0\r\n\r\n",
        400);
    expect_price(price_get(a, "42"), "10.00");
    // Some clients name their character set here.
    expect_price(api(a, "PUT", PRICE, .body = BODY, .headers = {"Content-Encoding: UTF-8"}), "77.00");
}

TEST(spaces_after_a_value_are_not_part_of_it) {
    struct instance *a = start_with_a_price();
    expect_status(api(a, "PUT", PRICE, .body = BODY, .headers = {"If-None-Match: * "}), 412);
    expect_status(api(a, "PUT", PRICE, .body = BODY, .token = WRITE_TOKEN " \t"), 200);
}

TEST(prefer_is_read_as_a_list) {
    struct instance *a = start_with_a_price();
    const char *body = json_fmt("{'prices':[{'product_id':'42','price':1}]}");
    const char *path = "/prices?dry_run=true";
    expect_lacks(expect_success(api(a, "PATCH", path, .body = body,
                                    .headers = {"Prefer: wait=5, Return = \"minimal\"; x"}))
                     ->body,
                 "changes");
    expect_contains(api(a, "PATCH", path, .body = body, .headers = {"Prefer: no-return=minimal"})->body,
                    "changes");
}

TEST(other_habits_of_clients_are_tolerated) {
    struct instance *a = start_with_a_price();
    expect_raw(a, "\r\nGET " PRICE " HTTP/1.1\r\nHost: x\r\n" LAST, 200);
    expect_raw(a, "GET " PRICE "? HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\nRange: bytes=0-1\r\n" LAST,
               200);
    expect_raw(a, "GET " PRICE " HTTP/1.1\r\nHost: x\r\nConnection: Upgrade, close\r\nUpgrade: h2c\r\n\r\n",
               200);
    expect_raw(a,
               "PUT " PRICE " HTTP/1.1\r\nHost: x\r\n" TOKEN "Transfer-Encoding: Chunked\r\n" LAST
               "c;x=y\r\n" BODY "\r\n0\r\nX-Sum: 1\r\n\r\n",
               200);
    expect_price(api(a, "PUT", PRICE, .body = "\ufeff{\"price\":5}", .headers = {"Expect: 100-continue"}),
                 "5.00");
    int half_closed = raw_send(a, "DELETE " PRICE " HTTP/1.1\r\nHost: x\r\n" TOKEN LAST);
    shutdown(half_closed, SHUT_WR);
    expect_contains(raw_receive(half_closed), "HTTP/1.1 204");
}

// Runs the client against a server that gives one fixed answer, and returns its exit code.
static int exit_code_after(const char *const *arguments, int status, const char *body) {
    int port;
    int listener = scope_own_fd(port_listen(&port));
    struct process *client = process_start(
        list_join(LIST(priced_binary()),
                  list_join(arguments, LIST("--retries=0", fmt("--url=http://127.0.0.1:%d", port)))),
        NULL, NULL);
    int connection = scope_own_fd(accept(listener, NULL, NULL));
    expect(read(connection, (char[1]){0}, 1) == 1);
    const char *answer =
        fmt("HTTP/1.1 %d X\r\nContent-Length: %zu\r\n" LAST "%s", status, strlen(body), body);
    expect(write(connection, answer, strlen(answer)) > 0);
    return process_finish(client).status;
}

TEST(only_priceds_own_503_tells_the_client_that_nothing_changed) {
    const char *const *set = LIST("set", "42", "10");
    for (int status = 502; status <= 504; status++) {
        assert_int_equal(exit_code_after(set, status, "<h1>No server</h1>"), 7);
        assert_int_equal(exit_code_after(LIST("delete", "42"), status, "{\"detail\":\"upstream reset\"}"), 7);
        assert_int_equal(exit_code_after(LIST("get", "42"), status, ""), 6);
    }
    assert_int_equal(exit_code_after(set, 200, "<h1>Done</h1>"), 7);
    assert_int_equal(
        exit_code_after(set, 503, json_fmt("{'type':'urn:priced:problem:overloaded','detail':'x'}")), 6);
}

TEST(a_404_for_a_wrong_url_is_not_a_missing_price) {
    assert_int_equal(exit_code_after(LIST("history", "42"), 404, "{\"detail\":\"Not Found\"}"), 6);
    struct instance *a = start_with_a_price();
    assert_int_equal(priced_run(LIST("get", "42", fmt("--url=%s/api", a->url)), NULL, NULL).status, 6);
}
