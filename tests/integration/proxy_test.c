// The staged races mean something only if the proxy does what it says, so it is tested against real stores.
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "support/stack.h"

static int send_through(struct proxy *proxy, const char *bytes) {
    return raw_send(&(struct instance){.port = proxy_port(proxy)}, bytes);
}

// What has arrived within the time; NULL if nothing has, and "" once the connection is closed.
static const char *arrived(int fd, int ms) {
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ms) == 0)
        return NULL;
    char *text = scope_alloc(4096);
    return recv(fd, text, 4095, 0) > 0 ? text : "";
}

TEST(a_held_request_reaches_the_server_only_when_released) {
    struct cache *cache = cache_start(NULL);
    struct proxy *proxy = proxy_start(cache->port);
    struct tap *tap = proxy_hold_request(proxy, "held");
    int fd = send_through(proxy, "SET held 1\r\n");
    tap_wait(tap, 1);
    expect_text(arrived(send_through(proxy, "EXISTS held\r\n"), PATIENCE_MS), ":0\r\n");
    tap_release(tap);
    expect_text(arrived(fd, PATIENCE_MS), "+OK\r\n");
}

TEST(a_dropped_reply_leaves_the_command_done) {
    struct cache *cache = cache_start(NULL);
    struct proxy *proxy = proxy_start(cache->port);
    struct tap *tap = proxy_hold_reply(proxy, "held");
    int fd = send_through(proxy, "SET held 1\r\n");
    tap_wait(tap, 1);
    expect_text(cache_command(cache, "GET held"), "1");
    tap_drop(tap);
    expect_text(arrived(fd, PATIENCE_MS), "");
}

TEST(a_text_is_counted_once_across_two_packets) {
    struct proxy *proxy = proxy_start(cache_start(NULL)->port);
    struct tap *tap = proxy_count(proxy, "PING");
    int fd = send_through(proxy, "PING\r\nPI");
    expect_text(arrived(fd, PATIENCE_MS), "+PONG\r\n");
    expect(send(fd, "NG\r\n", 4, 0) == 4);
    expect_text(arrived(fd, PATIENCE_MS), "+PONG\r\n");
    assert_int_equal(tap_count(tap), 2);
}

TEST(a_black_hole_delays_and_a_refusal_closes) {
    struct proxy *proxy = proxy_start(cache_start(NULL)->port);
    proxy_set(proxy, PROXY_BLACK_HOLE);
    int fd = send_through(proxy, "PING\r\n");
    expect_text(arrived(fd, 100), NULL);
    proxy_heal(proxy);
    expect_text(arrived(fd, PATIENCE_MS), "+PONG\r\n");
    proxy_set(proxy, PROXY_REFUSE);
    expect_text(arrived(fd, PATIENCE_MS), "");
}

TEST(only_the_chosen_messages_are_lost) {
    struct cache *cache = cache_start(NULL);
    struct proxy *proxy = proxy_start(cache->port);
    proxy_drop_messages(proxy, "lost");
    int fd = send_through(proxy, "*2\r\n$9\r\nSUBSCRIBE\r\n$4\r\nnews\r\n");
    expect_contains(arrived(fd, PATIENCE_MS), "subscribe");
    cache_command(cache, "PUBLISH news lost");
    cache_command(cache, "PUBLISH news kept");
    expect_text(arrived(fd, PATIENCE_MS), "*3\r\n$7\r\nmessage\r\n$4\r\nnews\r\n$4\r\nkept\r\n");
}

TEST(a_private_mysql_keeps_commits_through_a_kill_and_takes_a_dump_back) {
    struct db *db = db_private(NULL);
    db_query(db, "CREATE TABLE t (n INT); INSERT INTO t VALUES (1)");
    const char *dump = db_dump(db);
    db_query(db, "INSERT INTO t VALUES (NULL)");
    db_kill(db);
    db_restart(db);
    expect_text(db_query(db, "SELECT n, 'x' FROM t"), "1\tx\nNULL\tx");
    db_restore(db, dump);
    assert_int_equal(db_number(db, "SELECT COUNT(*) FROM t"), 1);
    assert_int_equal(db_try(db_shared(), "SELECT * FROM t"), 1146);
}
