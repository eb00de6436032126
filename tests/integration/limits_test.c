// Requests that are too large, ambiguously framed or too slow, and the places where libmicrohttpd's own
// behaviour would not do.
#include <sys/socket.h>

#include "support/stack.h"

#define PUT_HEAD \
    "PUT /products/42/price HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " WRITE_TOKEN "\r\n"
#define HEALTH "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
#define LAST "Connection: close\r\n\r\n"
#define BODY "{\"price\":10}"

enum { BODY_LIMIT = 16384 };

static const char *exchange(const struct instance *instance, const char *request) {
    return raw_receive(raw_send(instance, request));
}

static int count_answers(const char *text) {
    int count = 0;
    for (; (text = strstr(text, "HTTP/1.1 ")); text++)
        count++;
    return count;
}

TEST(ambiguous_framing_is_refused_and_ends_the_connection) {
    struct stack s = stack_start(1, NULL);
    const char *const *framings =
        LIST("Content-Length: 12\r\nContent-Length: 13\r\n\r\n" BODY,
             "Content-Length: 12\r\nTransfer-Encoding: chunked\r\n\r\nc\r\n" BODY "\r\n0\r\n\r\n",
             "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity\r\n\r\nc\r\n" BODY "\r\n0\r\n\r\n",
             "Transfer-Encoding: gzip\r\n\r\n" BODY, "Content-Length : 12\r\n\r\n" BODY,
             "Content-Length: -12\r\n\r\n" BODY, "Content-Length: 12, 12\r\n\r\n" BODY);
    for (; *framings; framings++) {
        const char *answer = exchange(s.a, fmt(PUT_HEAD "%s" HEALTH LAST, *framings));
        // libmicrohttpd 1.x answers an unknown encoding itself, with 501.
        bool refused = g_str_has_prefix(answer, "HTTP/1.1 400") || g_str_has_prefix(answer, "HTTP/1.1 501");
        if (!refused || strstr(answer, "HTTP/1.1 200") || strstr(answer, "malformed_json"))
            test_fail("%s\nwas answered\n%s", *framings, answer);
    }
    expect_status(price_get(s.a, "42"), 404);
}

TEST(one_connection_carries_pipelined_chunked_and_refused_requests) {
    struct stack s = stack_start(1, NULL);
    const char *answers = exchange(
        s.a, PUT_HEAD "Transfer-Encoding: chunked\r\n\r\n5\r\n{\"pri\r\n7\r\nce\":10}\r\n0\r\n\r\n" PUT_HEAD
                      "Content-Length: 2\r\n\r\n{}"
                      "GET /products/43/price HTTP/1.1\r\nHost: localhost\r\n\r\n"
                      "GET /products/42/price HTTP/1.1\r\nHost: localhost\r\n" LAST);
    assert_int_equal(count_answers(answers), 4);
    expect(g_pattern_match_simple("HTTP/1.1 201*HTTP/1.1 422*HTTP/1.1 404*HTTP/1.1 200*\"10.00\"*", answers));
}

TEST(a_body_may_reach_the_limit_and_not_pass_it) {
    struct stack s = stack_start(1, NULL);
    const char *full = fmt(BODY "%s", repeated(" ", BODY_LIMIT - strlen(BODY)));
    // A huge one is refused before any of the body has been sent.
    expect_contains(exchange(s.a, PUT_HEAD "Content-Length: 1000000000\r\n\r\n"), "HTTP/1.1 413");
    expect_problem(api(s.a, "PUT", price_path("42"), .body = repeated(full, 32)), 413, "too_large");
    int status =
        api(s.a, "PUT", price_path("42"), .body = fmt("%s ", full), .headers = {"Transfer-Encoding: chunked"})
            ->status;
    assert_int_equal(status, 413);
    expect_status(price_get(s.a, "42"), 404);
    expect_status(api(s.a, "PUT", price_path("42"), .body = full), 201);
}

TEST(deep_nesting_and_huge_headers_are_refused) {
    struct stack s = stack_start(1, NULL);
    expect_status(api(s.a, "PUT", price_path("42"), .body = repeated("[", BODY_LIMIT)), 400);
    expect_status(api(s.a, "PUT", price_path("42"), .body = repeated("{\"a\":", 3000)), 400);
    const char *filler = repeated("x", 40000);
    expect_contains(exchange(s.a, fmt(HEALTH "X-Filler: %s\r\n" LAST, filler)), "HTTP/1.1 431");
    expect_contains(exchange(s.a, fmt("GET /%s HTTP/1.1\r\n" LAST, filler)), "HTTP/1.1 414");
    expect_status(api(s.a, "GET", "/healthz"), 200);
}

TEST(a_body_cut_short_changes_nothing) {
    struct stack s = stack_start(1, NULL);
    int fd = raw_send(s.a, PUT_HEAD "Content-Length: 13\r\n\r\n" BODY);
    shutdown(fd, SHUT_WR);
    expect_lacks(raw_receive(fd), "HTTP/1.1 2");
    expect_status(price_get(s.a, "42"), 404);
}

TEST(exactly_128_or_256_ready_connections_are_all_answered) {
    struct stack s = stack_start(1, LIST("PRICED_THREADS=1"));
    for (int count = 128; count <= 256; count *= 2) {
        int sockets[256];
        for (int i = 0; i < count; i++)
            sockets[i] = raw_send(s.a, HEALTH);
        instance_wait_metric(s.a, "priced_http_connections", count + 1);
        instance_freeze(s.a);
        for (int i = 0; i < count; i++)
            expect(send(sockets[i], LAST, strlen(LAST), 0) > 0);
        instance_thaw(s.a);
        for (int i = 0; i < count; i++)
            expect_contains(raw_receive(sockets[i]), "HTTP/1.1 200");
    }
}

TEST(a_request_that_drips_in_is_cut_off) {
    struct stack s = stack_start(1, LIST("PRICED_IDLE_TIMEOUT_SECONDS=1"));
    int fd = raw_send(s.a, HEALTH "X-Drip: ");
    eventually(send(fd, "x", 1, 0) < 0);
    expect_status(api(s.a, "GET", "/healthz"), 200);
}

TEST(idle_connections_make_room_for_a_client_with_work) {
    struct stack s = stack_start(1, LIST("PRICED_MAX_CONNECTIONS=32"));
    for (int i = 0; i < 100; i++)
        raw_send(s.a, "GET /");
    price_set(s.a, "42", "10");
    eventually(instance_metric(s.a, "priced_http_connections") <= 32 + 2);
    expect(instance_metric(s.a, "priced_http_connections_evicted_total") >= 100 - 32);
}
