// Races between a rebuild and a write. The floors would hide a broken lock from every reader, so these
// tests also look at what Redis itself holds.
#include <string.h>

#include "support/stack.h"

#define LOAD "/* load */"
#define COMMIT "/* commit */"
#define FILLS "priced_fills_total"
#define STORED_FILLS FILLS "{result=\"stored\"}"
#define REFUSED_FILLS FILLS "{result=\"refused\"}"

// Two instances without a memory tier, and product 42 at 100 in MySQL only.
static struct stack start(void) {
    struct stack s = stack_start(2, LIST("PRICED_MEMORY_CACHE_MB=0"));
    price_set(s.b, "42", "100");
    expect_text(cache_entry(s.cache, "42"), NULL);
    return s;
}

// A reader that has its read token and its row, and stalls before it hears of the row.
struct stalled {
    struct tap *tap;
    struct call *call;
};

static struct stalled stall_reader(struct instance *instance, const char *id) {
    struct stalled reader = {.tap = proxy_hold_reply(instance->mysql, LOAD)};
    reader.call = price_get_begin(instance, id);
    tap_wait(reader.tap, 1);
    return reader;
}

// Returns the reader's answer once Redis has judged its fill.
static struct reply *resume_reader(struct instance *instance, struct stalled reader) {
    double fills = instance_metric(instance, FILLS);
    tap_release(reader.tap);
    instance_wait_metric(instance, FILLS, fills + 1);
    return call_finish(reader.call);
}

// A writer that has the write lock and has not committed.
static struct stalled stall_writer(struct instance *instance) {
    struct stalled writer = {.tap = proxy_hold_request(instance->mysql, COMMIT)};
    writer.call = price_put_begin(instance, "42", "10");
    tap_wait(writer.tap, 1);
    return writer;
}

static void resume_writer(struct stalled writer) {
    tap_release(writer.tap);
    expect_success(call_finish(writer.call));
}

static void expect_only_the_new_price(struct stack s, const char *id) {
    const char *entry = cache_entry(s.cache, id);
    if (entry)
        expect_contains(entry, " CNY 10.00 ");
    expect_price(price_get(s.a, id), "10.00");
    expect_price(price_get(s.b, id), "10.00");
}

// True if the reader's fill was stored. The writer may take its token away only once the token is 250 ms old.
static bool writer_waited_for_fill(struct stack s) {
    const char *id = unique_id();
    price_set(s.b, id, "100");
    const char *writer_waits = "priced_lock_waits_total{side=\"write\"}";
    double waits = instance_metric(s.b, writer_waits);
    double stored = instance_metric(s.a, STORED_FILLS);
    int64_t began = now_ms();
    struct stalled reader = stall_reader(s.a, id);
    struct call *writer = price_put_begin(s.b, id, "10");
    eventually(call_done(writer) || instance_metric(s.b, writer_waits) > waits);
    sleep_ms(50); // time for a writer that gives up early to do so
    expect_price(resume_reader(s.a, reader), "100.00");
    bool waited = instance_metric(s.a, STORED_FILLS) > stored;
    expect(waited || now_ms() - began >= 250);
    expect_success(call_finish(writer));
    expect_only_the_new_price(s, id);
    return waited;
}

// On a busy machine the stall can outlast the 250 ms, and the race is then staged again.
TEST(a_writer_waits_for_a_reader_that_stalls_briefly) {
    struct stack s = start();
    eventually(writer_waited_for_fill(s));
}

TEST(a_reader_that_stalls_through_a_write_does_not_put_the_old_price_back) {
    struct stack s = start();
    struct stalled reader = stall_reader(s.a, "42");
    price_set(s.b, "42", "10");
    expect_price(resume_reader(s.a, reader), "100.00");
    expect_only_the_new_price(s, "42");
    expect(instance_metric(s.a, REFUSED_FILLS) == 1);
}

TEST(a_reader_frozen_past_its_lease_does_not_put_the_old_price_back) {
    struct stack s = start();
    struct tap *fill = proxy_hold_request(s.a->redis, REDIS_STEP("fill"));
    price_get_begin(s.a, "42");
    tap_wait(fill, 1);
    instance_freeze(s.a);
    price_set(s.b, "42", "10");
    expect(instance_metric(s.b, "priced_lease_waits_total") >= 1);

    struct tap *fill_reply = proxy_hold_from_server(s.a->redis, "*1\r\n:");
    tap_release(fill);
    tap_wait(fill_reply, 1);
    expect_text(cache_entry(s.cache, "42"), NULL);
    tap_release(fill_reply);
    instance_thaw(s.a);
    expect_only_the_new_price(s, "42");
}

TEST(a_late_null_marker_does_not_hide_a_new_product) {
    struct stack s = start();
    struct stalled reader = stall_reader(s.a, "new");
    price_set(s.b, "new", "10");
    expect_status(resume_reader(s.a, reader), 404);
    expect_only_the_new_price(s, "new");
}

static void expect_no_sharing_across_a_write(struct stack s) {
    struct stalled early = stall_reader(s.a, "42");
    price_set(s.b, "42", "10");
    expect_price(price_get(s.a, "42"), "10.00");
    tap_release(early.tap);
    expect_status(call_finish(early.call), 200);
}

TEST(a_read_after_a_write_does_not_share_an_older_load) {
    expect_no_sharing_across_a_write(start());
}

TEST(a_read_after_a_write_does_not_share_an_older_load_without_redis) {
    struct stack s = start();
    proxy_set(s.a->redis, PROXY_REFUSE);
    expect_no_sharing_across_a_write(s);
}

TEST(the_entry_is_gone_before_the_commit) {
    struct stack s = start();
    expect_price(price_get(s.a, "42"), "100.00");
    eventually(cache_entry(s.cache, "42"));
    struct stalled writer = stall_writer(s.b);
    expect_text(cache_entry(s.cache, "42"), NULL);
    resume_writer(writer);
}

TEST(a_fill_that_the_writer_waited_for_is_gone_before_the_commit) {
    struct stack s = start();
    struct stalled reader = stall_reader(s.a, "42");
    struct tap *commit = proxy_hold_request(s.b->mysql, COMMIT);
    price_put_begin(s.b, "42", "10");
    instance_wait_metric(s.b, "priced_lock_waits_total{side=\"write\"}", 1);
    resume_reader(s.a, reader);
    tap_wait(commit, 1);
    expect_text(cache_entry(s.cache, "42"), NULL);
}

TEST(an_overdue_reader_cannot_fill_while_the_write_goes_on) {
    struct stack s = start();
    struct stalled reader = stall_reader(s.a, "42");
    struct stalled writer = stall_writer(s.b);
    resume_reader(s.a, reader);
    expect_text(cache_entry(s.cache, "42"), NULL);
    resume_writer(writer);
}

TEST(a_reader_behind_a_slow_writer_reads_the_primary_and_does_not_fill) {
    struct stack s = start();
    struct stalled writer = stall_writer(s.b);
    expect_price(price_get(s.a, "42"), "100.00");
    expect(instance_metric(s.a, "priced_lock_bypasses_total") == 1);
    resume_writer(writer);
    expect(instance_metric(s.a, STORED_FILLS) == 0);
    expect_only_the_new_price(s, "42");
}

TEST(a_slow_load_with_no_writer_about_still_fills) {
    struct stack s = start();
    struct stalled reader = stall_reader(s.a, "42");
    sleep_ms(400); // past the 250 ms for which a read lock keeps others waiting
    expect_price(resume_reader(s.a, reader), "100.00");
    expect_contains(cache_entry(s.cache, "42"), " CNY 100.00 ");
}

// Revisions reach 16 digits, and Lua keeps 14 when it turns a number into text.
TEST(a_late_fill_never_lowers_the_stamp_however_large) {
    struct db *db = db_shared();
    process_output(LIST(priced_binary(), "migrate", "--mysql-url", db_url(db, db->port)));
    db_query(db, "UPDATE prices_revision SET head = 8000000000000000");
    process_output(LIST(priced_binary(), "epoch", "--mysql-url", db_url(db, db->port)));
    struct stack s = stack_start_on(db, cache_start(NULL), 2, NULL);
    expect(reply_number(price_set(s.b, "42", "100"), "/version") > 8000000000000000);
    struct stalled reader = stall_reader(s.a, "42");
    price_set(s.b, "other", "1");
    expect_price(price_get(s.b, "42"), "100.00");
    eventually(cache_entry(s.cache, "42"));
    const char *newer = cache_entry(s.cache, "42");
    resume_reader(s.a, reader);
    expect_text(cache_entry(s.cache, "42"), newer);
}

TEST(a_reader_whose_lock_was_evicted_answers_and_does_not_fill) {
    struct stack s = start();
    struct stalled reader = stall_reader(s.a, "42");
    expect(cache_number(s.cache, "DEL %s", cache_lock_key("42")) == 1);
    expect_price(resume_reader(s.a, reader), "100.00");
    expect_text(cache_entry(s.cache, "42"), NULL);
}

TEST(the_second_delete_removes_what_was_filled_while_the_write_lock_was_evicted) {
    struct stack s = start();
    struct stalled writer = stall_writer(s.b);
    expect(cache_number(s.cache, "DEL %s", cache_lock_key("42")) == 1);
    expect_price(price_get(s.a, "42"), "100.00");
    eventually(cache_entry(s.cache, "42"));
    expect_contains(cache_entry(s.cache, "42"), " CNY 100.00 ");
    resume_writer(writer);
    expect_only_the_new_price(s, "42");
}

TEST(the_second_delete_voids_a_read_token_given_while_the_write_lock_was_evicted) {
    struct stack s = start();
    struct stalled writer = stall_writer(s.b);
    expect(cache_number(s.cache, "DEL %s", cache_lock_key("42")) == 1);
    struct stalled reader = stall_reader(s.a, "42");
    resume_writer(writer);
    expect_price(resume_reader(s.a, reader), "100.00");
    expect_only_the_new_price(s, "42");
}

TEST(a_write_lock_is_renewed_while_its_write_goes_on) {
    struct stack s = start();
    struct db *outsider = db_session(s.db);
    db_query(outsider, "BEGIN; SELECT * FROM prices FOR UPDATE");
    struct call *writer = price_put_begin(s.b, "42", "10");
    instance_wait_metric(s.b, "priced_row_retries_total", 1);
    sleep_ms(3100); // past the 3 s that a write lock lasts
    expect_price(price_get(s.a, "42"), "100.00");
    db_query(outsider, "ROLLBACK");
    expect_success(call_finish(writer));
    expect(instance_metric(s.a, "priced_lock_bypasses_total") == 1);
}
