// GET /changes: cursors, lists, and long polls.
#include <stdatomic.h>

#include "support/catalogue.h"

#define PARKED "priced_http_requests_parked"

static struct reply *changes(const struct instance *instance, const char *after, const char *more) {
    return api(instance, "GET", fmt("/changes?after=%s%s", after, more));
}

static const char *next_of(struct reply *page) {
    return reply_text(expect_status(page, 200), "/next");
}

static const char *cursor_now(const struct instance *instance) {
    return next_of(changes(instance, "now", ""));
}

// Rows that MySQL's storage engine has been asked for, by anyone.
static int64_t rows_read(struct db *db) {
    g_auto(GStrv) cells =
        g_strsplit_set(db_query(db, "SHOW GLOBAL STATUS LIKE 'Handler\\_read\\_%%'"), "\t\n", -1);
    int64_t sum = 0;
    for (char **cell = cells; *cell; cell++)
        sum += g_ascii_strtoll(*cell, NULL, 10);
    return sum;
}

TEST(the_feed_gives_each_change_once_oldest_first) {
    struct stack s = stack_start(2, NULL);
    price_set(s.a, "early", "1");
    const char *start = cursor_now(s.a);
    price_set(s.a, "x", "10");
    price_set(s.b, "y", "20");
    price_delete(s.a, "x");

    struct reply *first = changes(s.b, start, "&limit=2");
    expect(reply_count(first, "/changes") == 2);
    expect_field(first, "/changes/0/new/price", "10.00");
    expect_field(first, "/changes/1/product_id", "y");
    expect_field(first, "/has_more", "true");
    struct reply *second = changes(s.a, next_of(first), "&limit=1");
    expect_field(second, "/changes/0/product_id", "x");
    expect_field(second, "/changes/0/new", "null");
    expect_field(second, "/has_more", "false");
    struct reply *end = changes(s.a, next_of(second), "");
    expect_field(end, "/changes", "[]");
    expect_field(end, "/next", next_of(second));

    struct reply *all = api(s.a, "GET", "/changes");
    expect(reply_count(all, "/changes") == 4);
    expect_field(all, "/changes/0/product_id", "early");
}

TEST(a_cursor_outlives_a_new_epoch) {
    struct stack s = stack_start(1, NULL);
    const char *start = cursor_now(s.a);
    price_set(s.a, "42", "10");
    expect(priced_run(LIST("epoch", "--mysql-url", db_url(s.db, s.db->port)), NULL, NULL).status == 0);
    price_set(s.a, "42", "11");
    struct reply *before = changes(s.a, start, "");
    expect(reply_count(before, "/changes") == 1);
    expect_field(before, "/has_more", "true");
    struct reply *after = changes(s.a, next_of(before), "");
    expect(reply_count(after, "/changes") == 1);
    expect_field(after, "/changes/0/new/price", "11.00");
}

TEST(a_page_reads_a_bounded_number_of_rows_even_for_a_sparse_list) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR", "PRICED_SWEEP_ROWS_PER_SECOND=100"));
    const char *start = cursor_now(s.a);
    catalogue_fill(s.a, "", 20000, "1");
    catalogue_fill(s.a, "?list=de", 1, "2");

    const char *const *paths = LIST(fmt("/changes?after=%s&list=de", start), fmt("/changes?after=%s", start),
                                    "/changes", "/products/p7/price/history", "/prices", "/prices?list=de");
    for (const char *const *path = paths; *path; path++) {
        int64_t least = INT64_MAX; // The instance's own work is counted too.
        for (int attempt = 0; attempt < 50 && least > 3000; attempt++) {
            int64_t before = rows_read(s.db);
            expect_status(api(s.a, "GET", *path), 200);
            int64_t read = rows_read(s.db) - before;
            least = MIN(least, read);
        }
        if (least > 3000)
            test_fail("%s read %" G_GINT64_FORMAT " rows", *path, least);
    }

    struct reply *page = changes(s.a, start, "&list=de");
    expect_field(page, "/changes", "[]");
    expect_field(page, "/has_more", "true");
    page = changes(s.a, next_of(page), "&list=de&wait=20");
    expect(reply_count(page, "/changes") == 1);
    expect_field(page, "/changes/0/new/currency", "EUR");
}

TEST(a_pruned_cursor_is_gone) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "42", "1");
    const char *old = cursor_now(s.a);
    int64_t kept = reply_number(price_set(s.a, "42", "2"), "/version");
    const char *newer = cursor_now(s.a);
    price_set(s.a, "42", "3");
    db_query(s.db, "DELETE FROM price_changes WHERE revision < %" G_GINT64_FORMAT, kept);
    expect_problem(changes(s.a, old, "&wait=20"), 410, "cursor_gone");
    expect_field(changes(s.a, newer, ""), "/changes/0/new/price", "3.00");
    expect_field(api(s.a, "GET", "/changes"), "/changes/0/new/price", "2.00");
}

TEST(a_restore_ends_the_cursors_that_it_took_back_and_no_others) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "42", "1");
    const char *saved = cursor_now(s.a);
    const char *dump = db_dump(s.db);
    price_set(s.a, "42", "2");
    const char *lost = cursor_now(s.a);
    instance_stop(s.a);
    db_restore(s.db, dump);
    instance_restart(s.a);
    price_set(s.a, "42", "3");
    expect_problem(changes(s.a, lost, ""), 410, "cursor_gone");
    expect_field(changes(s.a, saved, "&wait=20"), "/changes/0/new/price", "3.00");
}

TEST(another_row_with_the_cursors_revision_is_not_the_cursors_row) {
    struct stack s = stack_start(1, NULL);
    int64_t version = reply_number(price_set(s.a, "42", "1"), "/version");
    const char *cursor = cursor_now(s.a);
    price_set(s.a, "42", "2");
    db_query(s.db, "UPDATE price_changes SET nonce = nonce + 1 WHERE revision = %" G_GINT64_FORMAT, version);
    expect_problem(changes(s.a, cursor, ""), 410, "cursor_gone");
}

TEST(a_long_poll_wakes_for_its_own_list_from_any_instance) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR"));
    const char *start = cursor_now(s.a);
    struct tap *queries = proxy_count(s.a->mysql, "/* feed */");
    struct call *poll = api_begin(s.a, "GET", fmt("/changes?after=%s&wait=60", start));
    tap_wait(queries, 1);
    catalogue_fill(s.b, "?list=de", 1, "2");
    expect(!call_done(poll));
    price_set(s.b, "42", "10");
    struct reply *page = call_finish(poll);
    expect(reply_count(page, "/changes") == 1);
    expect_field(page, "/changes/0/product_id", "42");
}

static void expect_quiet_lists_cost_nothing(struct instance *reader, struct instance *writer) {
    const char *start = cursor_now(reader);
    struct tap *queries = proxy_count(reader->mysql, "/* feed */");
    struct call *woken = api_begin(reader, "GET", fmt("/changes?list=de&wait=60&after=%s", start));
    struct call *quiet = api_begin(reader, "GET", fmt("/changes?list=us&wait=60&after=%s", start));
    tap_wait(queries, 2);
    for (int i = 1; i <= 5; i++)
        catalogue_fill(writer, "", 1000, fmt("%d", i));
    catalogue_fill(writer, "?list=de", 1, "2");
    expect_field(call_finish(woken), "/changes/0/new/currency", "EUR");
    // The first two, and one for the change. The cursor's leap waits for a tick, so up to two more may page.
    assert_in_range(tap_count(queries), 3, 5);

    const char *head = cursor_now(writer);
    int before = tap_count(queries);
    process_signal(reader->process, SIGTERM);
    expect_field(expect_field(call_finish(quiet), "/changes", "[]"), "/next", head);
    assert_int_equal(tap_count(queries), before);
    expect(process_finish(reader->process).status == 0);
}

TEST(a_quiet_list_costs_no_query_and_its_cursor_keeps_up) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR,us:USD"));
    expect_quiet_lists_cost_nothing(s.a, s.b);
}

TEST(a_quiet_list_costs_no_query_on_the_instance_that_writes) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR,us:USD"));
    expect_quiet_lists_cost_nothing(s.a, s.a);
}

struct mixed_writes {
    struct instance *instances[2];
    atomic_int next, rare;
};

static void write_mostly_elsewhere(struct client *client, void *context) {
    struct mixed_writes *writes = context;
    int n = writes->next++;
    g_autofree char *path = g_strdup_printf("/products/%d/price%s", n, n % 31 ? "" : "?list=de");
    const struct reply *reply =
        client_call(client, writes->instances[n % 2], REQUEST("PUT", path, .body = "{\"price\":1}"));
    writes->rare += n % 31 == 0 && reply->status == 201;
}

TEST(a_cursor_that_leaps_over_other_lists_misses_no_change_of_its_own) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR"));
    const char *cursor = cursor_now(s.a);
    struct mixed_writes *writes = scope_alloc(sizeof *writes);
    *writes = (struct mixed_writes){.instances = {s.a, s.b}};
    struct traffic *traffic = traffic_start(2, write_mostly_elsewhere, writes);
    int seen = 0;
    while (seen < 20) {
        struct reply *page = changes(s.a, cursor, "&list=de&wait=20");
        expect(reply_count(page, "/changes") > 0);
        seen += reply_count(page, "/changes");
        cursor = next_of(page);
    }
    traffic_stop(traffic);
    assert_int_equal(seen + reply_count(changes(s.a, cursor, "&list=de"), "/changes"), writes->rare);
}

TEST(a_long_poll_that_sees_nothing_ends_empty_without_polling_mysql) {
    struct stack s = stack_start(1, NULL);
    const char *start = cursor_now(s.a);
    struct tap *queries = proxy_count(s.a->mysql, "/* feed */");
    struct reply *page = changes(s.a, "now", "&wait=1");
    expect_field(page, "/changes", "[]");
    expect_field(page, "/next", start);
    expect(page->elapsed_ms >= 990);
    expect(tap_count(queries) == 1);
}

TEST(a_change_during_a_polls_query_is_not_slept_through_nor_hidden_from_a_newcomer) {
    struct stack s = stack_start(1, LIST("PRICED_THREADS=1"));
    const char *path = fmt("/changes?after=%s", cursor_now(s.a));
    struct tap *query = proxy_hold_reply(s.a->mysql, "/* feed */");
    struct call *poll = api_begin(s.a, "GET", fmt("%s&wait=60", path));
    tap_wait(query, 1);
    price_set(s.a, "42", "10");
    struct call *newcomer = api_begin(s.a, "GET", path);
    instance_wait_metric(s.a, PARKED, 2);
    tap_release(query);
    expect_field(call_finish(newcomer), "/changes/0/product_id", "42");
    expect_field(call_finish(poll), "/changes/0/product_id", "42");
}

TEST(followers_at_one_cursor_share_their_queries) {
    enum { FOLLOWERS = 100 };
    struct stack s = stack_start(1, LIST("PRICED_THREADS=1"));
    const char *path = fmt("/changes?wait=60&after=%s", cursor_now(s.a));
    struct tap *queries = proxy_count(s.a->mysql, "/* feed */");
    struct tap *first = proxy_hold_reply(s.a->mysql, "/* feed */");
    struct call *polls[FOLLOWERS];
    for (int i = 0; i < FOLLOWERS; i++)
        polls[i] = api_begin(s.a, "GET", path);
    instance_wait_metric(s.a, PARKED, FOLLOWERS);
    expect_status(api(s.a, "GET", "/prices"), 200);
    tap_release(first);
    price_set(s.a, "42", "10");
    for (int i = 0; i < FOLLOWERS; i++)
        expect_field(call_finish(polls[i]), "/changes/0/product_id", "42");
    expect(tap_count(queries) <= 3);
}

TEST(followers_of_a_page_too_large_to_copy_for_all_at_once_all_get_it) {
    enum { FOLLOWERS = 20 };
    struct stack s = stack_start(1, LIST("PRICED_THREADS=1"));
    const char *path = fmt("/changes?wait=60&limit=1000&after=%s", cursor_now(s.a));
    struct call *polls[FOLLOWERS];
    for (int i = 0; i < FOLLOWERS; i++)
        polls[i] = api_begin(s.a, "GET", path);
    instance_wait_metric(s.a, PARKED, FOLLOWERS);
    catalogue_fill(s.a, "", 1000, "1");
    for (int i = 0; i < FOLLOWERS; i++)
        expect(reply_count(call_finish(polls[i]), "/changes") == 1000);
}

TEST(abandoned_polls_cannot_use_up_the_connections) {
    struct stack s = stack_start(1, LIST("PRICED_THREADS=1", "PRICED_MAX_CONNECTIONS=16"));
    const char *start = cursor_now(s.a);
    const char *path = fmt("/changes?wait=60&after=%s", start);
    struct tap *queries = proxy_count(s.a->mysql, "/* feed */");
    struct call *oldest = api_begin(s.a, "GET", path);
    for (int i = 1; i <= 40; i++) {
        tap_wait(queries, i);
        size_t mark = scope_mark();
        raw_send(s.a,
                 fmt("GET %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " READ_TOKEN "\r\n\r\n", path));
        tap_wait(queries, i + 1);
        scope_release(mark);
    }
    struct reply *early = call_finish(oldest);
    expect_field(early, "/changes", "[]");
    expect_field(early, "/next", start);
    expect(instance_metric(s.a, PARKED) == 8);
    price_set(s.a, "42", "10");
}

TEST(a_drain_ends_long_polls_at_once) {
    struct stack s = stack_start(1, NULL);
    const char *start = cursor_now(s.a);
    struct call *poll = api_begin(s.a, "GET", fmt("/changes?after=%s&wait=60", start));
    instance_wait_metric(s.a, PARKED, 1);
    process_signal(s.a->process, SIGTERM);
    expect_field(call_finish(poll), "/next", start);
    expect(process_finish(s.a->process).status == 0);
    instance_restart(s.a);
}
