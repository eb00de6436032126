// Who gets the lock next. The script runs in a real Redis, with a clock that the test sets.
#include "support/stack.h"

#define GO "0"
#define WAIT_FOR_LOADER "1"
#define WAIT_FOR_WRITER "2"

// `arguments` is Lua: the step's own, after the token.
static const char *step_at(const struct cache *cache, int ms, const char *step, const char *token,
                           const char *arguments) {
    const char *script =
        fmt("local real = redis\n"
            "local redis = { pcall = real.pcall, call = function(name, ...)\n"
            "    if name == 'TIME' then return { 1000, %d } end\n"
            "    return real.call(name, ...)\n"
            "end }\n"
            "local ARGV = { '%s', 'events', '%s', %s }\n%s",
            ms * 1000, step, token, arguments, file_text(source_path("service/redis/lock.lua")));
    return g_strchomp((char *)cache_command(cache, "EVAL %s 2 {42} {42}:lock", script));
}

#define write_at(ms, token, waited) step_at(cache, ms, "write", token, "'" #waited "'")
#define read_at(ms, token) step_at(cache, ms, "read", token, "'1', '0', '0', '1'")
#define unlock_at(ms, token) step_at(cache, ms, "unlock", token, "")

TEST(the_writer_that_has_waited_longest_goes_next) {
    struct cache *cache = cache_start(NULL);
    expect_text(write_at(0, "first", 0), GO);
    expect_text(write_at(10, "young", 0), WAIT_FOR_WRITER);
    expect_text(write_at(11, "old", 500), WAIT_FOR_WRITER);
    unlock_at(12, "first");
    expect_text(write_at(13, "young", 3), WAIT_FOR_WRITER);
    expect_text(write_at(14, "old", 503), GO);
}

TEST(a_writer_in_line_keeps_new_readers_out_until_its_claim_lapses) {
    struct cache *cache = cache_start(NULL);
    expect_text(write_at(0, "first", 0), GO);
    expect_text(write_at(1, "dies", 0), WAIT_FOR_WRITER);
    unlock_at(2, "first");
    expect_text(read_at(3, "reader"), WAIT_FOR_WRITER);
    expect_text(read_at(300, "reader"), GO);
}

TEST(a_writer_waits_for_one_loader_and_for_no_later_one) {
    struct cache *cache = cache_start(NULL);
    expect_text(read_at(0, "loader"), GO);
    expect_text(write_at(100, "writer", 0), WAIT_FOR_LOADER);
    expect_text(read_at(260, "later"), WAIT_FOR_WRITER);
    expect_text(write_at(261, "writer", 161), GO);
}

TEST(readers_that_waited_get_a_turn_between_two_writers) {
    struct cache *cache = cache_start(NULL);
    expect_text(write_at(0, "first", 0), GO);
    expect_text(write_at(1, "second", 0), WAIT_FOR_WRITER);
    expect_text(read_at(2, "reader"), WAIT_FOR_WRITER);
    unlock_at(3, "first");
    expect_text(write_at(4, "second", 3), WAIT_FOR_WRITER);
    expect_text(read_at(5, "reader"), GO);
    expect_text(write_at(6, "second", 5), WAIT_FOR_LOADER);
}

// It does not wait, so nobody would take the turn, and the next writer would sit it out.
TEST(a_refresh_that_meets_a_writer_asks_for_no_turn) {
    struct stack s = stack_start(1, LIST(WITH_PRELOAD));
    price_set(s.a, "42", "100");
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    struct call *write = price_put_begin(s.a, "42", "10");
    tap_wait(commit, 1);
    struct tap *refresh = proxy_hold_reply(s.a->redis, REDIS_STEP("read"));
    expect_text(reply_source(expect_price(price_get(s.a, "42"), "100.00")), "memory");
    tap_wait(refresh, 1);
    tap_release(refresh);
    tap_release(commit);
    expect_success(call_finish(write));
    assert_int_equal(cache_number(s.cache, "EXISTS %s", cache_lock_key("42")), 0);
}
