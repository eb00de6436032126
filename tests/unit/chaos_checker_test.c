// The checker of `make chaos`, on histories that are known to be right or wrong. Times are in microseconds.
#include "chaos/checker.h"
#include "support/test.h"

#define CHANGE(v, n, ...) \
    { .version = (v), .price = (n), __VA_ARGS__ }

// Write 1 made version 11, write 2 version 12, a DELETE version 13, and write 3 version 14.
static const struct change whole_log[] = {CHANGE(11, 1, .write = 1), CHANGE(12, 2, .write = 2),
                                          CHANGE(13, 0, .write = 0), CHANGE(14, 3, .write = 3)};

#define EVENT(what, from, to, ...) \
    { .kind = (what), .began = (from), .ended = (to), __VA_ARGS__ }
#define WROTE(from, to, n, v) EVENT(EVENT_ACKNOWLEDGED, from, to, .write = (n), .price = (n), .version = (v))
#define DELETED(from, to) EVENT(EVENT_ACKNOWLEDGED, from, to, .write = 0)
#define READ(from, to, n, v) EVENT(EVENT_READ, from, to, .price = (n), .version = (v), .prior = (v) > 11)
#define MISSED(from, to) READ(from, to, 0, 0)

enum { UNDER_FAULTS, CALM };

// Judges the events against the first `logged` changes.
#define expect_verdict(wanted, mode, logged, ...) \
    expect_verdict_on(whole_log, wanted, mode, logged, __VA_ARGS__)
#define expect_verdict_on(log, wanted, mode, logged, ...)                                 \
    assert_int_equal(judge(log, mode, logged, (struct event[]){__VA_ARGS__},              \
                           sizeof((struct event[]){__VA_ARGS__}) / sizeof(struct event)), \
                     wanted)

static enum violation judge(const struct change *changes, int mode, unsigned logged,
                            const struct event *history, unsigned count) {
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct change));
    g_array_append_vals(events, history, count);
    g_array_append_vals(log, changes, logged);
    return checker_judge(events, log, mode == CALM).violation;
}

TEST(a_sound_history_passes) {
    expect_verdict(VIOLATION_NONE, CALM, 4, MISSED(11, 12), WROTE(10, 20, 1, 11), READ(31, 32, 1, 11),
                   WROTE(30, 40, 2, 12), READ(33, 34, 2, 12), DELETED(50, 60), MISSED(61, 62),
                   WROTE(70, 80, 3, 14),
                   EVENT(EVENT_LAST_READ, 90, 91, .price = 3, .version = 14, .prior = 1));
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

// At 1 ms, write 1 sets 50, with a sale at 20 from 10 to 20 ms, and 70 from 30 ms on.
#define SALE .sale = 20, .sale_starts_at = 10, .sale_ends_at = 20
#define RISE .scheduled = 70, .scheduled_at = 30
#define PLANNED CHANGE(11, 50, .at = 1, .write = 1, SALE, RISE)
#define SALE_STARTED(v) CHANGE(v, 50, .at = 10, .is_boundary = true, SALE, RISE)
#define SALE_ENDED(v) CHANGE(v, 50, .at = 20, .is_boundary = true, RISE)
#define RISEN(v, n) CHANGE(v, n, .at = 30, .is_boundary = true)
static const struct change planned_log[] = {PLANNED, SALE_STARTED(12), SALE_ENDED(13), RISEN(14, 70)};

#define PLAN(at) EVENT(EVENT_ACKNOWLEDGED, 500, 1500, .write = 1, .scheduled_at = (at))
#define QUOTED(from_ms, to_ms, v, n, low) \
    EVENT(EVENT_READ, 1000 * (from_ms), 1000 * (to_ms), .version = (v), .price = (n), .prior = (low))
#define expect_of_plan(wanted, ...) expect_verdict_on(planned_log, wanted, CALM, 4, PLAN(30), __VA_ARGS__)

TEST(a_read_may_give_any_instant_of_its_own_under_any_version_of_the_plan) {
    expect_of_plan(VIOLATION_NONE, QUOTED(9, 11, 11, 50, 0), QUOTED(9, 11, 11, 20, 50),
                   QUOTED(12, 13, 12, 20, 50), QUOTED(14, 15, 11, 20, 50), QUOTED(21, 22, 11, 50, 20),
                   QUOTED(31, 32, 14, 70, 20), QUOTED(33, 34, 12, 70, 20));
}

TEST(an_amount_from_another_instant_is_caught) {
    expect_of_plan(VIOLATION_INVENTED, QUOTED(8, 9, 11, 20, 50));
    expect_of_plan(VIOLATION_INVENTED, QUOTED(11, 12, 11, 50, 0));
    expect_of_plan(VIOLATION_INVENTED, QUOTED(21, 22, 12, 20, 50));
    expect_of_plan(VIOLATION_INVENTED, QUOTED(21, 22, 14, 70, 20));
}

TEST(a_wrong_prior_price_is_caught) {
    expect_of_plan(VIOLATION_WRONG_PRIOR, QUOTED(11, 12, 11, 20, 0));
    expect_of_plan(VIOLATION_WRONG_PRIOR, QUOTED(11, 12, 12, 20, 20));
    expect_of_plan(VIOLATION_WRONG_PRIOR, QUOTED(31, 32, 14, 70, 50));
}

TEST(a_boundary_that_is_missing_repeated_or_altered_is_caught) {
    const struct change skipped[] = {PLANNED, SALE_ENDED(12), RISEN(13, 70)};
    const struct change twice[] = {PLANNED, SALE_STARTED(12), SALE_STARTED(13), SALE_ENDED(14),
                                   RISEN(15, 70)};
    const struct change altered[] = {PLANNED, SALE_STARTED(12), SALE_ENDED(13), RISEN(14, 50)};
    const struct change overtaken[] = {PLANNED, CHANGE(12, 0, .at = 10)};
    const struct change replaced[] = {PLANNED, CHANGE(12, 0, .at = 9)};
    expect_verdict_on(planned_log, VIOLATION_BOUNDARY, CALM, 3, PLAN(30));
    expect_verdict_on(planned_log, VIOLATION_BOUNDARY, CALM, 4, PLAN(31));
    expect_verdict_on(skipped, VIOLATION_BOUNDARY, CALM, 3, PLAN(30));
    expect_verdict_on(twice, VIOLATION_BOUNDARY, CALM, 5, PLAN(30));
    expect_verdict_on(altered, VIOLATION_BOUNDARY, CALM, 4, PLAN(30));
    expect_verdict_on(overtaken, VIOLATION_BOUNDARY, CALM, 2, PLAN(30));
    expect_verdict_on(replaced, VIOLATION_NONE, CALM, 2, PLAN(30));
}
