// The checker of `make chaos`, on histories that are known to be right or wrong. Times are in microseconds.
#include "chaos/checker.h"
#include "support/test.h"

// Write 1 made version 11, write 2 version 12, a DELETE version 13, and write 3 version 14.
static const struct change whole_log[] = {{11, 1, 1}, {12, 2, 2}, {13, 0, 0}, {14, 3, 3}};

#define EVENT(what, from, to, ...) \
    { .kind = (what), .began = (from), .ended = (to), __VA_ARGS__ }
#define WROTE(from, to, n, v) EVENT(EVENT_ACKNOWLEDGED, from, to, .write = (n), .price = (n), .version = (v))
#define DELETED(from, to) EVENT(EVENT_ACKNOWLEDGED, from, to, .write = 0)
#define READ(from, to, n, v) EVENT(EVENT_READ, from, to, .price = (n), .version = (v))
#define MISSED(from, to) READ(from, to, 0, 0)

enum { UNDER_FAULTS, CALM };

// Judges the events against the first `logged` changes.
#define expect_verdict(wanted, mode, logged, ...)                                         \
    assert_int_equal(judge(mode, logged, (struct event[]){__VA_ARGS__},                   \
                           sizeof((struct event[]){__VA_ARGS__}) / sizeof(struct event)), \
                     wanted)

static enum violation judge(int mode, unsigned logged, const struct event *history, unsigned count) {
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct change));
    g_array_append_vals(events, history, count);
    g_array_append_vals(log, whole_log, logged);
    return checker_judge(events, log, mode == CALM).violation;
}

TEST(a_sound_history_passes) {
    expect_verdict(VIOLATION_NONE, CALM, 4, MISSED(11, 12), WROTE(10, 20, 1, 11), READ(31, 32, 1, 11),
                   WROTE(30, 40, 2, 12), READ(33, 34, 2, 12), DELETED(50, 60), MISSED(61, 62),
                   WROTE(70, 80, 3, 14), EVENT(EVENT_LAST_READ, 90, 91, .price = 3, .version = 14));
}

TEST(a_stale_read_is_caught) {
    expect_verdict(VIOLATION_STALE_READ, UNDER_FAULTS, 2, WROTE(10, 20, 1, 11), WROTE(30, 40, 2, 12),
                   READ(41, 42, 1, 11));
    expect_verdict(VIOLATION_STALE_READ, UNDER_FAULTS, 1, WROTE(10, 20, 1, 11), MISSED(21, 22));
    expect_verdict(VIOLATION_STALE_READ, UNDER_FAULTS, 3, WROTE(10, 20, 1, 11), WROTE(30, 40, 2, 12),
                   DELETED(50, 60), READ(61, 62, 2, 12));
}

TEST(a_later_delete_does_not_excuse_a_stale_null_marker) {
    expect_verdict(VIOLATION_STALE_READ, UNDER_FAULTS, 3, WROTE(10, 20, 1, 11), MISSED(21, 22),
                   WROTE(30, 40, 2, 12), DELETED(50, 60));
}

TEST(a_write_of_unknown_outcome_may_stand_or_not_and_binds_only_the_last_read) {
    for (unsigned logged = 1; logged <= 2; logged++)
        expect_verdict(VIOLATION_NONE, UNDER_FAULTS, logged, WROTE(10, 20, 1, 11),
                       EVENT(EVENT_UNKNOWN, 30, 40, .write = 2), READ(41, 42, 1, 11));
    expect_verdict(VIOLATION_STALE_READ, UNDER_FAULTS, 2, WROTE(10, 20, 1, 11),
                   EVENT(EVENT_UNKNOWN, 30, 40, .write = 2),
                   EVENT(EVENT_LAST_READ, 90, 91, .price = 1, .version = 11));
}

TEST(a_lost_write_is_caught) {
    expect_verdict(VIOLATION_LOST_WRITE, UNDER_FAULTS, 1, WROTE(10, 20, 1, 11), WROTE(30, 40, 2, 12));
    expect_verdict(VIOLATION_LOST_WRITE, UNDER_FAULTS, 1, WROTE(10, 20, 1, 11), DELETED(30, 40));
    expect_verdict(VIOLATION_LOST_WRITE, UNDER_FAULTS, 2, WROTE(10, 20, 2, 12), WROTE(30, 40, 1, 11));
}

TEST(a_refused_write_that_stands_is_caught) {
    expect_verdict(VIOLATION_REFUSED_WRITE_STANDS, UNDER_FAULTS, 1, EVENT(EVENT_REFUSED, 10, 20, .write = 1));
}

TEST(a_price_that_nobody_wrote_is_caught) {
    expect_verdict(VIOLATION_INVENTED, UNDER_FAULTS, 1, WROTE(10, 20, 1, 11), READ(21, 22, 9, 11));
    expect_verdict(VIOLATION_INVENTED, UNDER_FAULTS, 1, READ(1, 2, 1, 11), WROTE(10, 20, 1, 11));
    expect_verdict(VIOLATION_INVENTED, UNDER_FAULTS, 2, WROTE(10, 20, 1, 11));
}

TEST(new_then_old_during_a_write_is_caught_only_while_promise_2_holds) {
#define NEW_THEN_OLD(write_us) \
    WROTE(10, 20, 1, 11), WROTE(30, 30 + (write_us), 2, 12), READ(31, 32, 2, 12), READ(33, 34, 1, 11)
    expect_verdict(VIOLATION_OUT_OF_ORDER, CALM, 2, NEW_THEN_OLD(SLOW_US - 1));
    expect_verdict(VIOLATION_NONE, CALM, 2, NEW_THEN_OLD(SLOW_US));
    expect_verdict(VIOLATION_NONE, UNDER_FAULTS, 2, NEW_THEN_OLD(10));
}
