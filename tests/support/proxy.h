// A TCP proxy on loopback that stages faults between one instance and one store.
//
//     struct tap *load = proxy_hold_reply(a->mysql, "/* load */");
//     struct call *reader = price_get_begin(a, "42");
//     tap_wait(load, 1); // the row has been read, and the instance has not heard
//     price_set(b, "42", "10");
//     tap_release(load);
//
// Any thread may call these. The proxy knows no protocol but Redis's pub/sub: a "request" is the bytes of
// one read from the socket, and its "reply" is whatever the server sends next on that connection.
#pragma once

#include "support/test.h"

// Matches a Redis script by its step: "read", "fill", "write", "unlock", "release" or "witness".
#define REDIS_STEP(name) "\r\n" name "\r\n"

struct proxy;
// Watches the traffic, from now on, for a text.
struct tap;

enum proxy_mode {
    PROXY_PASS,
    PROXY_BLACK_HOLE, // a partition: nothing moves or closes, and what was sent arrives when it ends
    PROXY_REFUSE,     // closes every connection, and each new one at once
};

struct proxy *proxy_start(int target_port);
int proxy_port(const struct proxy *proxy);
void proxy_set(struct proxy *proxy, enum proxy_mode mode);
void proxy_cut(struct proxy *proxy);                       // closes the connections that are open now
void proxy_delay(struct proxy *proxy, int ms);             // each way; 0 ends it
void proxy_retarget(struct proxy *proxy, int target_port); // also cuts
// Like a load balancer, passes nothing more on a connection that has been idle for longer, and does not close
// it.
void proxy_forget_idle(struct proxy *proxy, int ms);
// Loses the pub/sub messages that contain the text: "" for all, NULL for none.
void proxy_drop_messages(struct proxy *proxy, const char *containing);
// Replaces a text in every request, to imitate another kind of server. `with` is padded to the same length.
void proxy_rewrite(struct proxy *proxy, const char *text, const char *with);
// Back to PROXY_PASS, with no delay and no loss, and every tap released.
void proxy_heal(struct proxy *proxy);
int proxy_connections(struct proxy *proxy); // open now

// Each of these holds once, and with it whatever follows in that direction on the same connection.
struct tap *proxy_hold_request(struct proxy *proxy, const char *containing);
struct tap *proxy_hold_reply(struct proxy *proxy, const char *request_containing);
struct tap *proxy_hold_from_server(struct proxy *proxy, const char *containing);
// Counts how often the text is sent to the server, and holds nothing.
struct tap *proxy_count(struct proxy *proxy, const char *text);

// Occurrences so far; for a hold, 1 once it has caught something.
int tap_count(struct tap *tap);
#define tap_wait(tap, count) tap_wait_at(__FILE__, __LINE__, tap, count)
void tap_wait_at(const char *file, int line, struct tap *tap, int count);
// Delivers what is held, even if its sender has gone, and holds nothing more.
void tap_release(struct tap *tap);
// Loses what is held, and closes its connection.
void tap_drop(struct tap *tap);
