// POST /batches/{batch}/revert.
#include "integration/outage.h"
#include "support/catalogue.h"

#define UNDO_CHUNK "/* undo */"

static struct reply *undo(const struct instance *instance, const char *batch) {
    return api(instance, "POST", fmt("/batches/%s/revert", batch));
}

static struct reply *undo_with_key(const struct instance *instance, const char *batch, const char *key) {
    return api(instance, "POST", fmt("/batches/%s/revert", batch),
               .headers = {fmt("Idempotency-Key: %s", key)});
}

// Reverted, already reverted and skipped.
static const char *counts(struct reply *reply) {
    expect_status(reply, 200);
    return fmt("%s %s %s", reply_text(reply, "/reverted"), reply_text(reply, "/already_reverted"),
               reply_text(reply, "/skipped_count"));
}

static void set_in(const struct instance *instance, const char *batch, const char *id, const char *price) {
    expect_status(catalogue_patch(instance, fmt("?batch=%s", batch),
                                  fmt("{'product_id':'%s','price':'%s'}", id, price)),
                  200);
}

static int64_t rows_at(struct db *db, int price) {
    return db_number(db, "SELECT COUNT(*) FROM prices WHERE price = %d", price);
}

// Has the pruner take the history up to and including the row that `which`, MIN or MAX, picks from the batch.
static void prune_to(struct db *db, const char *which, const char *batch) {
    int64_t last = db_number(db, "SELECT %s(revision) FROM price_changes WHERE batch = '%s'", which, batch);
    db_query(db, "UPDATE price_changes SET changed_at_ms = 0 WHERE revision <= %" G_GINT64_FORMAT, last);
    eventually(db_number(db, "SELECT MIN(revision) FROM price_changes") > last);
}

struct paused {
    struct call *call;
    struct tap *second_read;
};

// Raises 2,500 prices from 1 to 2, and holds their revert before it reads its second chunk.
static struct paused pause_revert(struct stack s) {
    catalogue_fill(s.a, "", 2500, "1");
    catalogue_fill(s.a, "?batch=raise", 2500, "2");
    struct tap *first_read = proxy_hold_reply(s.a->mysql, UNDO_CHUNK);
    struct call *call = api_begin(s.a, "POST", "/batches/raise/revert", .headers = {"Idempotency-Key: k"});
    tap_wait(first_read, 1);
    struct tap *second_read = proxy_hold_request(s.a->mysql, UNDO_CHUNK);
    tap_release(first_read);
    tap_wait(second_read, 1);
    expect(rows_at(s.db, 1) == 1000);
    return (struct paused){call, second_read};
}

TEST(a_revert_restores_prices_sales_currencies_and_absences_on_every_instance) {
    struct stack s = stack_start(2, NULL);
    expect_status(catalogue_patch(s.a, "",
                                  "{'product_id':'sale','regular_price':'10','sales':[{'price':'8'}]},"
                                  "{'product_id':'yen','price':'500','currency':'JPY'}"),
                  200);
    struct reply *bulk = catalogue_patch(s.a, "",
                                         "{'product_id':'sale','regular_price':'20','sales':[]},"
                                         "{'product_id':'yen','price':'4.50','currency':'USD'},"
                                         "{'product_id':'new','price':'3'}");
    const char *batch = reply_text(expect_status(bulk, 200), "/batch");
    expect_price(price_get(s.b, "sale"), "20.00");
    expect_price(price_get(s.b, "new"), "3.00");

    struct reply *done = undo(s.a, batch);
    expect_text(counts(done), "3 0 0");
    expect_field(done, "/batch", fmt("undo-%s", batch));
    expect_field(expect_price(price_get(s.b, "sale"), "8.00"), "/regular_price", "10.00");
    expect_field(expect_price(price_get(s.b, "yen"), "500"), "/currency", "JPY");
    expect_status(price_get(s.b, "new"), 404);
    struct reply *history = api(s.b, "GET", "/products/new/price/history");
    expect_field(history, "/changes/0/source", "revert");
    expect_field(history, "/changes/0/actor", "tester");
    expect_field(history, "/changes/0/batch", fmt("undo-%s", batch));

    expect_text(counts(undo(s.b, batch)), "0 3 0");
    expect_text(counts(undo(s.b, fmt("undo-%s", batch))), "3 0 0");
    expect_price(price_get(s.a, "new"), "3.00");
    expect_price(price_get(s.a, "sale"), "20.00");
}

TEST(products_at_another_price_are_skipped_and_named_unless_forced) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "", 5, "1");
    catalogue_fill(s.a, "?batch=raise", 5, "2");
    price_set(s.a, "p0", "3");
    price_delete(s.a, "p1");
    price_set(s.a, "p4", "3");
    price_set(s.a, "p4", "2");
    expect_success(api(s.a, "PUT", price_path("p2"), .body = json_fmt("{'sales':[{'price':1}]}")));
    db_query(s.db, "UPDATE prices SET price = 4 WHERE product_id = 'p3'");
    struct reply *done = undo(s.a, "raise");
    expect_text(counts(done), "1 0 4");
    for (int i = 0; i < 4; i++)
        expect_field(done, fmt("/skipped/%d", i), json_fmt("{'product_id':'p%d','list':'default'}", i));
    expect_text(db_query(s.db, "SELECT product_id, ROUND(price) FROM prices ORDER BY 1"),
                "p0\t3\np2\t2\np3\t4\np4\t1");

    expect_text(counts(api(s.a, "POST", "/batches/raise/revert?force=true&reason=wrong")), "4 1 0");
    expect(rows_at(s.db, 1) == 5);
    struct reply *history = api(s.a, "GET", "/products/p2/price/history");
    expect_field(history, "/changes/0/new/sales", "[]");
    expect_field(history, "/changes/0/forced", "true");
    expect_field(history, "/changes/0/reason", "wrong");
    expect_text(counts(undo(s.a, "undo-raise")), "5 0 0");
    expect_price(price_get(s.a, "p3"), "4.00");
}

TEST(two_bad_nights_are_undone_newest_first_and_can_be_redone) {
    struct stack s = stack_start(1, NULL);
    const char *table = "SELECT product_id, ROUND(price) FROM prices ORDER BY 1";
    catalogue_fill(s.a, "", 3, "1");
    const char *friday = db_query(s.db, "%s", table);
    expect_success(catalogue_patch(s.a, "?batch=sat",
                                   "{'product_id':'p0','price':100},{'product_id':'p1','delete':true},"
                                   "{'product_id':'p2','price':100},{'product_id':'new','price':100}"));
    expect_success(catalogue_patch(s.a, "?batch=sun",
                                   "{'product_id':'p0','price':0},{'product_id':'p1','price':0},"
                                   "{'product_id':'p2','delete':true},{'product_id':'new','price':0}"));
    const char *sunday = db_query(s.db, "%s", table);
    expect_text(counts(undo(s.a, "sat")), "0 0 4");
    for (int round = 0; round < 2; round++) {
        expect_text(counts(undo(s.a, "sun")), "4 0 0");
        expect_text(counts(undo(s.a, "sat")), "4 0 0");
        expect_text(counts(undo(s.a, "sat")), "0 4 0");
        expect_text(counts(undo(s.a, "sun")), "0 0 4");
        expect_text(db_query(s.db, "%s", table), friday);
        expect_text(counts(undo(s.a, "undo-sat")), "4 0 0");
        expect_text(counts(undo(s.a, "undo-sun")), "4 0 0");
        expect_text(db_query(s.db, "%s", table), sunday);
    }
}

TEST(only_the_first_thousand_skipped_products_are_named) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "?batch=first", 1200, "1");
    catalogue_fill(s.a, "", 1100, "2");
    struct reply *done = undo(s.a, "first");
    expect_text(counts(done), "100 0 1100");
    expect(reply_count(done, "/skipped") == 1000);
}

TEST(a_product_goes_back_to_before_its_last_unbroken_run) {
    struct stack s = stack_start(1, NULL);
    for (const char *const *id = LIST("run", "broken", "later", "circle"); *id; id++) {
        price_set(s.a, *id, "1");
        set_in(s.a, "b", *id, "2");
    }
    catalogue_fill(s.a, "?batch=b", 1000, "9"); // The runs span two chunks.
    set_in(s.a, "b", "run", "3");
    set_in(s.a, "b", "run", "4");
    price_set(s.a, "broken", "5");
    set_in(s.a, "b", "broken", "6");
    set_in(s.a, "b", "broken", "7");
    set_in(s.a, "b", "later", "3");
    price_set(s.a, "later", "8");
    set_in(s.a, "b", "circle", "1");

    expect_text(counts(undo(s.a, "b")), "1002 1 1");
    expect_text(counts(undo(s.a, "b")), "0 1003 1");
    expect_text(db_query(s.db, "SELECT product_id, ROUND(price) FROM prices ORDER BY 1"),
                "broken\t5\ncircle\t1\nlater\t8\nrun\t1");
}

TEST(a_revert_covers_every_list_unless_it_names_one) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR,us:USD,uk:GBP"));
    for (const char *const *list = LIST("default", "de", "us"); *list; list++)
        catalogue_fill(s.a, fmt("?batch=b&list=%s", *list), 1, "1");
    expect_problem(api(s.a, "POST", "/batches/b/revert?list=uk"), 404, "batch_not_found");
    expect_text(counts(api(s.a, "POST", "/batches/b/revert?list=de")), "1 0 0");
    expect_text(db_query(s.db, "SELECT price_list FROM prices ORDER BY 1"), "default\nus");
    expect_text(counts(undo(s.a, "b")), "2 1 0");
}

TEST(a_revert_is_refused_without_a_write_token_or_a_batch) {
    struct stack s = stack_start(1, NULL);
    set_in(s.a, "b", "42", "1");
    expect_problem(api(s.a, "POST", "/batches/b/revert", .token = READ_TOKEN), 403, "forbidden");
    expect_problem(api(s.a, "POST", "/batches/b/revert?dry_run=true"), 400, "bad_parameter");
    expect_problem(api(s.a, "POST", "/batches/b/revert", .headers = {"If-Match: *"}), 400, "bad_request");
    expect_problem(undo(s.a, "B"), 404, "batch_not_found");
    expect_problem(undo(s.a, repeated("b", 91)), 404, "batch_not_found");
    for (const char *const *name = LIST("", "b%27", "b%20", repeated("b", 92)); *name; name++)
        expect_problem(undo(s.a, *name), 400, "bad_request");
    expect_price(price_get(s.a, "42"), "1.00");
}

TEST(a_repeated_key_gets_the_first_answer_and_changes_nothing) {
    struct stack s = stack_start(2, NULL);
    expect_problem(undo_with_key(s.a, "b", "k"), 404, "batch_not_found");
    catalogue_fill(s.a, "?batch=b", 2, "1");
    price_set(s.a, "p1", "2");
    struct reply *first = undo_with_key(s.a, "b", "k");
    expect_text(counts(first), "1 0 1");
    set_in(s.a, "b", "p0", "3");

    struct reply *again = undo_with_key(s.b, "b", "k");
    expect_text(again->body, first->body);
    expect_text(reply_header(again, "Idempotent-Replayed"), "true");
    expect_problem(undo_with_key(s.b, "undo-b", "k"), 422, "idempotency_key_reused");
    expect_problem(api(s.b, "DELETE", price_path("p0"), .headers = {"Idempotency-Key: k"}), 422,
                   "idempotency_key_reused");
    expect_price(price_get(s.a, "p0"), "3.00");
}

TEST(a_failure_before_any_change_is_a_503) {
    struct stack s = stack_start(1, NULL);
    set_in(s.a, "b", "42", "1");
    add_lapsed_row(s.db, s.a);
    proxy_set(s.a->redis, PROXY_REFUSE);
    expect_problem(undo(s.a, "b"), 503, "store_unavailable");
    expect(rows_at(s.db, 1) == 1);
}

TEST(a_failure_after_some_changes_is_a_504_and_a_repeat_finishes) {
    struct stack s = stack_start(2, NULL);
    add_lapsed_row(s.db, s.a);
    struct paused revert = pause_revert(s);
    proxy_set(s.a->redis, PROXY_REFUSE);
    tap_release(revert.second_read);
    expect_problem(call_finish(revert.call), 504, "revert_incomplete");
    expect_text(counts(undo(s.b, "raise")), "1500 1000 0");
    expect(rows_at(s.db, 1) == 2500);
}

TEST(a_retry_after_a_crash_finishes_the_batch_as_it_was) {
    struct stack s = stack_start(2, NULL);
    pause_revert(s);
    instance_kill(s.a);
    set_in(s.b, "raise", "newcomer", "7");
    expect_text(counts(undo_with_key(s.b, "raise", "k")), "1500 1000 0");
    expect(rows_at(s.db, 1) == 2500);
    expect_price(price_get(s.b, "newcomer"), "7.00");
}

TEST(two_reverts_at_once_undo_each_product_once) {
    struct stack s = stack_start(2, NULL);
    struct paused revert = pause_revert(s);
    expect_text(counts(undo(s.b, "raise")), "1500 1000 0");
    tap_release(revert.second_read);
    expect_text(counts(call_finish(revert.call)), "1000 1500 0");
    expect(db_number(s.db, "SELECT COUNT(*) FROM price_changes WHERE source = 'revert'") == 2500);
}

TEST(a_drain_stops_a_revert_between_chunks) {
    struct stack s = stack_start(1, NULL);
    struct paused revert = pause_revert(s);
    process_signal(s.a->process, SIGTERM);
    eventually(api(s.a, "GET", "/readyz")->status != 200);
    tap_release(revert.second_read);
    expect_problem(call_finish(revert.call), 504, "revert_incomplete");
    expect(process_finish(s.a->process).status == 0);
    instance_restart(s.a);
    expect_text(counts(undo(s.a, "raise")), "500 2000 0");
}

TEST(a_partly_pruned_batch_is_refused_whole) {
    struct stack s = stack_start(1, LIST("PRICED_HISTORY_DAYS=7"));
    set_in(s.a, "b", "x", "1");
    set_in(s.a, "whole", "y", "2");
    set_in(s.a, "b", "z", "1");
    prune_to(s.db, "MIN", "b");
    expect_problem(undo(s.a, "b"), 410, "batch_pruned");
    expect(rows_at(s.db, 1) == 2);
    expect_text(counts(undo(s.a, "whole")), "1 0 0");

    prune_to(s.db, "MAX", "b");
    price_set(s.a, "head", "1");
    prune_to(s.db, "MAX", "undo-whole");
    expect_problem(undo(s.a, "b"), 404, "batch_not_found");
}

TEST(pruning_under_a_revert_stops_it_and_says_how_far_it_got) {
    struct stack s = stack_start(1, LIST("PRICED_HISTORY_DAYS=7"));
    struct paused revert = pause_revert(s);
    prune_to(s.db, "MIN", "raise");
    tap_release(revert.second_read);
    struct reply *stopped = expect_problem(call_finish(revert.call), 410, "batch_pruned");
    expect_contains(reply_text(stopped, "/detail"), "reverted 1000 prices");
}

TEST(a_revert_whose_remaining_rows_all_vanish_does_not_pass_for_complete) {
    struct stack s = stack_start(1, NULL);
    struct paused revert = pause_revert(s);
    db_query(s.db, "DELETE FROM price_changes WHERE source <> 'revert'");
    tap_release(revert.second_read);
    expect_problem(call_finish(revert.call), 410, "batch_pruned");
}
