// HTTP calls through libcurl, and checks of their answers.
//
//     api(a, "GET", "/healthz");
//     api(a, "PUT", price_path("42"), .body = "{\"price\":\"10\"}", .headers = {"If-None-Match: *"});
#pragma once

#include <cjson/cJSON.h>

#include "support/instance.h"

#define NO_TOKEN ""

struct request {
    const char *method, *path;
    const char *body;
    size_t body_size;       // 0: the body is a C string
    const char *token;      // NULL: the instance's write token
    const char *headers[6]; // "Name: value"
    int timeout_ms;         // 0: PATIENCE_MS
};

struct reply {
    int status;       // 0: no answer, and `body` says why
    const char *body; // never NULL
    size_t body_size;
    cJSON *json; // NULL unless the body is JSON
    GHashTable *headers;
    int64_t elapsed_ms;
};

// One request on a connection of its own.
#define REQUEST(verb, ...) (&(struct request){.method = (verb), .path = __VA_ARGS__})
#define api(instance, ...) api_call(instance, REQUEST(__VA_ARGS__))
struct reply *api_call(const struct instance *instance, const struct request *request);

// The same in the background. It returns once the request is on its way, even to a frozen instance.
struct call;
#define api_begin(instance, ...) call_begin(instance, REQUEST(__VA_ARGS__))
struct call *call_begin(const struct instance *instance, const struct request *request);
bool call_done(const struct call *call);
struct reply *call_finish(struct call *call);
void call_hang_up(struct call *call);

// Keeps connections alive, for loops and other threads: it never fails the test, and grows no scope. One
// thread uses it at a time, and a reply lasts until its next call.
struct client;
struct client *client_new(void);
struct reply *client_call(struct client *client, const struct instance *instance,
                          const struct request *request);

// Threads that call step() over and over, each with its own client, until traffic_stop() or the test's end.
// Take `context` from scope_alloc(), since a failed test's stack is gone before they stop.
struct traffic;
struct traffic *traffic_start(int threads, void (*step)(struct client *, void *context), void *context);
void traffic_stop(struct traffic *traffic);

// Sends bytes as they are, for what libcurl would not send. The socket is closed with the scope.
int raw_send(const struct instance *instance, const char *bytes);
// Everything that arrives until the server closes the connection.
const char *raw_receive(int socket);

// A header's value by its name in any case, or NULL.
const char *reply_header(const struct reply *reply, const char *name);
// The JSON value at a pointer such as "/prices/0/price", or NULL.
const cJSON *reply_at(const struct reply *reply, const char *pointer);
// That value as text: a string's content, anything else as JSON, and NULL if there is none.
const char *reply_text(const struct reply *reply, const char *pointer);
int64_t reply_number(const struct reply *reply, const char *pointer); // fails the test if it is not one
int reply_count(const struct reply *reply, const char *pointer);      // of an array; likewise
// From Cache-Status: "memory", "redis", "miss", or else the whole header.
const char *reply_source(const struct reply *reply);

// Each shows the answer if it fails, and otherwise returns it.
#define expect_status(reply, status) expect_reply_at(__FILE__, __LINE__, reply, status, NULL, NULL)
#define expect_field(reply, pointer, text) expect_reply_at(__FILE__, __LINE__, reply, -1, pointer, text)
#define expect_price(reply, price) expect_reply_at(__FILE__, __LINE__, reply, 200, "/price", price)
#define expect_problem(reply, status, code) expect_reply_at(__FILE__, __LINE__, reply, status, "/code", code)
struct reply *expect_reply_at(const char *file, int line, struct reply *reply, int status,
                              const char *pointer, const char *text);

// The everyday calls, on the default list. Reads carry no token.
const char *price_path(const char *id); // "/products/<id, percent-encoded>/price"
const char *price_body(const char *price);
// A bulk write of 1,000 products with ids of 100 digits.
const char *large_bulk_body(const char *price);
#define price_get(instance, id) api(instance, "GET", price_path(id), .token = NO_TOKEN)
#define price_get_begin(instance, id) api_begin(instance, "GET", price_path(id), .token = NO_TOKEN)
#define price_put(instance, id, price) api(instance, "PUT", price_path(id), .body = price_body(price))
#define price_put_begin(instance, id, price) \
    api_begin(instance, "PUT", price_path(id), .body = price_body(price))
#define price_delete(instance, id) api(instance, "DELETE", price_path(id))
// A PUT that must succeed.
#define price_set(instance, id, price) expect_success(price_put(instance, id, price))
#define expect_success(reply) expect_success_at(__FILE__, __LINE__, reply)
struct reply *expect_success_at(const char *file, int line, struct reply *reply);

// JSON written with single quotes, formatted as by printf: json_fmt("{'price':'%d'}", 10).
#define json_fmt(...) g_strdelimit((char *)fmt(__VA_ARGS__), "'", '"')
