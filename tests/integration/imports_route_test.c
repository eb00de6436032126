// POST /imports: the importer, run by the service on an uploaded file.
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/stage.h"
#include "support/usage.h"

#define upload(instance, query, file) api(instance, "POST", fmt("/imports%s", query), .body = (file))

static const char *rows(int count, const char *price, size_t description_bytes) {
    GString *file = g_string_new("sku,description,price\n");
    const char *description = repeated("x", description_bytes);
    for (int i = 0; i < count; i++)
        g_string_append_printf(file, "p%d,%s,%s\n", i, description, price);
    return scope_own(g_string_free(file, FALSE), g_free);
}

static int64_t stored(struct db *db) {
    return db_number(db, "SELECT COUNT(*) FROM prices");
}

TEST(a_file_is_imported_as_one_batch_that_can_be_reverted) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR"));
    const char *file = "Artikel;Netto;Gruppe\n42;59,90;EK\n43;1,00;H\n";
    const char *query =
        "?list=de&id_column=Artikel&price_column=Netto&where=Gruppe%3DEK&reason=spring+prices";
    struct reply *dry = expect_status(upload(s.a, fmt("%s&dry_run=true", query), file), 200);
    expect_field(dry, "/changes/0/new/price", "59.90");
    assert_int_equal(stored(s.db), 0);

    struct reply *done = expect_field(expect_status(upload(s.a, query, file), 200), "/created", "1");
    expect_field(done, "/filtered", "1");
    expect_contains(reply_text(done, "/findings"), "Netto");
    expect_price(api(s.b, "GET", "/products/42/price?list=de"), "59.90");
    struct reply *history = api(s.b, "GET", "/products/42/price/history?list=de");
    expect_field(expect_field(history, "/changes/0/actor", "tester"), "/changes/0/reason", "spring prices");
    expect_field(expect_field(upload(s.a, query, file), "/unchanged", "1"), "/batch", "null");

    expect_field(api(s.a, "POST", fmt("/batches/%s/revert", reply_text(done, "/batch"))), "/reverted", "1");
    assert_int_equal(stored(s.db), 0);
}

TEST(the_findings_are_those_of_the_command) {
    struct stack s = stack_start(1, NULL);
    const char *file = "sku,price\na,1.00\nb,\xff?\nc,1.005\n";
    struct reply *refusal = expect_problem(upload(s.a, "", file), 422, "bad_file");
    const char *printed =
        priced_run(LIST("import", "-"), instance_client(s.a), "sku,price\na,1.00\nb,?\nc,1.005\n").err;
    struct reply *same = upload(s.a, "", "sku,price\na,1.00\nb,?\nc,1.005\n");
    expect(reply_count(same, "/findings") >= 2);
    for (int i = 0; i < reply_count(same, "/findings"); i++)
        expect_contains(printed, reply_text(same, fmt("/findings/%d/message", i)));
    expect(g_utf8_validate(refusal->body, -1, NULL));
    expect_contains(reply_text(refusal, "/detail"), "line 3");
    assert_int_equal(stored(s.db), 0);
    expect_field(expect_status(upload(s.a, "?skip_bad_rows=true", file), 200), "/created", "1");
    expect_problem(upload(s.a, "", ""), 422, "bad_file");
}

TEST(guards_and_versions_stop_it_having_written_nothing) {
    struct stack s = stack_start(1, NULL);
    expect_status(upload(s.a, "", rows(3, "10", 0)), 200);
    for (const char *const *query = LIST("", "?dry_run=true"); *query; query++)
        expect_contains(
            reply_text(expect_problem(upload(s.a, *query, rows(3, "1000", 0)), 422, "import_guarded"),
                       "/guards"),
            "p0");
    expect_price(price_get(s.a, "p0"), "10.00");
    expect_status(upload(s.a, "?max_move=100", rows(3, "1000", 0)), 200);
    expect_status(upload(s.a, "?force=true", rows(3, "1", 0)), 200);
    expect_field(api(s.a, "GET", "/products/p0/price/history"), "/changes/0/forced", "true");

    const char *export = priced_run(LIST("export", "--versions"), instance_client(s.a), NULL).out;
    price_set(s.a, "p1", "2");
    expect_problem(upload(s.a, "", export), 412, "precondition_failed");
    expect_price(price_get(s.a, "p1"), "2.00");
}

TEST(wrong_parameters_and_callers_are_refused_before_the_body_is_read) {
    struct stack s = stack_start(1, NULL);
    for (const char *const *query =
             LIST("?dryrun=true", "?dry-run=true", "?dry_run", "?dry_run=1", "?show=-1", "?currency=XYZ",
                  "?force=true&force=true", "?max_move=1", "?timezone=/etc/localtime", "?batch=undo-x");
         *query; query++)
        expect_problem(upload(s.a, *query, rows(1, "1", 0)), 400, "bad_parameter");
    expect_status(api(s.a, "POST", "/imports", .body = rows(1, "1", 0), .token = READ_TOKEN), 403);
    expect_contains(
        raw_receive(raw_send(s.a, "POST /imports HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " WRITE_TOKEN
                                  "\r\nContent-Length: 600000000\r\n\r\n")),
        "too_large");
    assert_int_equal(stored(s.db), 0);
}

TEST(an_upload_that_breaks_off_imports_nothing_and_frees_its_place) {
    struct stack s = stack_start(1, NULL);
    int socket = raw_send(s.a, "POST /imports HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " WRITE_TOKEN
                               "\r\nExpect: 100-continue\r\nContent-Length: 100\r\n\r\n");
    char go_on[64];
    expect(recv(socket, go_on, sizeof go_on, 0) > 0);
    const char *part = "sku,price\nkept,1299.00\ncut,12";
    expect(send(socket, part, strlen(part), 0) > 0);
    expect_problem(upload(s.a, "?dry_run=true", rows(1, "1", 0)), 503, "overloaded");
    expect_status(price_get(s.a, "other"), 404);
    shutdown(socket, SHUT_RDWR);
    eventually(upload(s.a, "", rows(1, "1", 0))->status == 200);
    expect_text(db_query(s.db, "SELECT product_id FROM prices"), "p0");
}

TEST(a_large_file_is_never_held_in_memory_and_too_many_rows_are_refused) {
    struct stack s = stack_start(1, NULL);
    int64_t before = usage_peak_kb(s.a->process);
    expect_field(upload(s.a, "?dry_run=true", rows(10000, "5", 10000)), "/created", "10000");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    assert_in_range(usage_peak_kb(s.a->process) - before, 0, 40 * 1024); // The file has 100 MB.
#endif
    (void)before;
    expect_contains(expect_problem(upload(s.a, "", rows(500001, "5", 0)), 422, "bad_file")->body,
                    "500000 rows");
}

TEST(an_import_that_fails_halfway_names_its_batch_and_can_be_finished) {
    struct stack s = stack_start(1, NULL);
    const char *file = rows(2500, "5", 0);
    struct tap *commit = proxy_hold_reply(s.a->mysql, "COMMIT;/* roster */");
    struct call *call = api_begin(s.a, "POST", "/imports", .body = file);
    tap_wait(commit, 1);
    eventually(stored(s.db) == 1000);
    expect_status(price_get(s.a, "other"), 404); // The event loops are free meanwhile.
    tap_drop(commit);
    const char *batch = reply_text(expect_problem(call_finish(call), 504, "import_incomplete"), "/batch");
    expect_field(upload(s.a, fmt("?batch=%s", batch), file), "/created", "1500");
    expect_field(api(s.a, "POST", fmt("/batches/%s/revert", batch)), "/reverted", "2500");
}

TEST(a_dry_run_gives_the_columns_and_the_choices_as_data) {
    struct stack s = stack_start(1, NULL);
    struct reply *tie = expect_problem(upload(s.a, "?dry_run=true", "sku,Price,Preis,Stock\na,1.00,2.00,7\n"),
                                       422, "bad_file");
    expect_field(
        tie, "/findings/0/choices",
        json_fmt(
            "[{'parameter':'price_column','value':'Price'},{'parameter':'price_column','value':'Preis'}]"));
    expect_field(tie, "/columns/0", json_fmt("{'heading':'sku','example':'a','read_as':'id_column'}"));
    expect_field(tie, "/columns/3", json_fmt("{'heading':'Stock','example':'7','read_as':null}"));

    const char *file = "sku,Price,Member price --force\na,10.00,9.00\n";
    struct reply *unread = expect_problem(upload(s.a, "?dry_run=true", file), 422, "bad_file");
    expect_field(unread, "/findings/1/column", "Member price --force");
    expect_field(unread, "/findings/1/choices/1/parameter", "sale_price_column");
    expect_field(unread, "/findings/1/choices/3/parameter", "ignore_column");
    assert_int_equal(reply_count(unread, "/findings/1/choices"), 4);
    expect_field(expect_status(upload(s.a, "?dry_run=true&ignore_column=Member+price+--force", file), 200),
                 "/columns/2/read_as", "ignore_column");

    expect_field(
        upload(s.a, "?dry_run=true", "sku;price\nb;1,299\n"), "/findings/1/choices",
        json_fmt(
            "[{'parameter':'decimal_mark','value':'point'},{'parameter':'decimal_mark','value':'comma'}]"));
    expect_field(upload(s.a, "?dry_run=true&no_header=true", "a,1.00\n"), "/columns/1/example", "1.00");
}

TEST(a_dry_run_counts_every_move_in_its_range) {
    static const char *const prices[] = {"49.99", "50",  "80",  "90",  "95",  NULL,
                                         "105",   "110", "120", "150", "200", "200.01"};
    struct stack s = stack_start(1, NULL);
    expect_status(upload(s.a, "", rows(G_N_ELEMENTS(prices), "100.00", 1)), 200);
    g_autoptr(GString) file = g_string_new("sku,price,sale_price\nnew,5,\n");
    for (size_t i = 0; i < G_N_ELEMENTS(prices); i++)
        g_string_append_printf(file, "p%zu,%s,%s\n", i, prices[i] ? prices[i] : "100",
                               prices[i] ? "" : "101");
    struct reply *dry = expect_status(upload(s.a, "?dry_run=true&show=1", file->str), 200);
    assert_int_equal(reply_count(dry, "/moves"), G_N_ELEMENTS(prices));
    for (size_t i = 0; i < G_N_ELEMENTS(prices); i++)
        expect_field(dry, fmt("/moves/%zu/products", i), "1");
    expect_field(dry, "/moves/0", json_fmt("{'from_percent':null,'to_percent':-50,'products':1}"));
    expect_field(dry, "/moves/7", json_fmt("{'from_percent':5,'to_percent':10,'products':1}"));
}
