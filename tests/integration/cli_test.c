#include "cli/cli.h"
#include "integration/outage.h"
#include "support/lists.h"

static struct outcome run(const struct instance *instance, int status, const char *const *arguments) {
    struct outcome outcome = priced_run(arguments, instance_client(instance), NULL);
    if (outcome.status != status)
        test_fail("exit code %d, not %d:\n%s%s", outcome.status, status, outcome.out, outcome.err);
    return outcome;
}

TEST(every_subcommand_has_help_and_is_in_the_manual) {
    const char *manual =
        fmt("%s%s", file_text(source_path("docs/client.md")), file_text(source_path("docs/import.md")));
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        struct outcome help = priced_run(LIST(command->name, "--help"), NULL, NULL);
        assert_int_equal(help.status, 0);
        expect_contains(help.out, fmt("priced %s", command->name));
        expect_contains(manual, fmt("priced %s", command->name));
        for (const char *flag = help.out; (flag = strstr(flag, "\n  --"));) {
            flag += strlen("\n  ");
            expect_contains(manual, fmt("%.*s", (int)strcspn(flag, "= "), flag));
        }
    }
}

TEST(a_wrong_command_line_exits_with_2_and_repeats_no_secret) {
    const struct instance nobody = {.url = fmt("http://127.0.0.1:%d", port_reserve()), .token = WRITE_TOKEN};
    run(&nobody, 2, LIST("get"));
    run(&nobody, 2, LIST("set", "42"));
    run(&nobody, 2, LIST("set", "42", "1", "2"));
    run(&nobody, 2, LIST("set", "42", "--sale=5", "--starts-at=2090-01-01T00:00Z"));
    run(&nobody, 2, LIST("set", "42", "--sale=5", "--sale=6", "--sale-name=x"));
    run(&nobody, 2, LIST("set", "42", "5", "--sale-name=x"));
    run(&nobody, 2, LIST("get", "42", "--at=2090-01-01"));
    run(&nobody, 2, LIST("warm"));
    run(&nobody, 2, LIST("warm", "42", "--rate=-1"));
    run(&nobody, 2, LIST("get", "42", "--url=localhost:8080"));
    run(&nobody, 2, LIST("get", "42", "--token=a\r\nX-More: b"));
    expect_contains(run(&nobody, 2, LIST("set", "42", "--sale=5/2099-01-01/")).err, "--timezone");
    expect_lacks(run(&nobody, 2, LIST("get", "42", "--tokn=hush")).err, "hush");
    expect_contains(run(&nobody, 6, LIST("set", "42", "1")).err, nobody.url);
}

TEST(a_price_is_set_read_traced_and_deleted) {
    struct instance *a = stack_any().a;
    const char *id = fmt("%s a/b+c?", unique_id());
    run(a, 3, LIST("get", id));
    run(a, 3, LIST("history", id));
    run(a, 0, LIST("set", id, "10", "--currency=eur"));
    run(a, 0, LIST("set", id, "12.5"));
    struct reply *reply = expect_price(price_get(a, id), "12.50");
    expect_contains(run(a, 0, LIST("get", id)).out, fmt("%s  12.50  EUR", id));
    expect_text(run(a, 0, LIST("get", id, "--json")).out, fmt("%s\n", g_strchomp((char *)reply->body)));
    expect_contains(run(a, 3, LIST("get", unique_id(), id)).out, "12.50");
    expect_contains(run(a, 1, LIST("set", id, "1.234")).err, "EUR");

    run(a, 5, LIST("set", id, "13", "--if-version=0"));
    run(a, 0, LIST("set", id, "13", fmt("--if-version=%" G_GINT64_FORMAT, reply_number(reply, "/version"))));
    run(a, 0, LIST("delete", id));
    expect_status(price_get(a, id), 404);
    expect(g_regex_match_simple("13.00 EUR +- .*12.50 EUR +13.00 EUR.*10.00 EUR +12.50 EUR.* - +10.00 EUR",
                                run(a, 0, LIST("history", id)).out, G_REGEX_DOTALL, 0));
    expect_lacks(run(a, 0, LIST("history", id, "--limit=1", "--json")).out, "12.50");
}

TEST(sales_are_set_shown_and_ended) {
    struct instance *a = stack_any().a;
    const char *id = unique_id();
    run(a, 0,
        LIST("set", id, "99", "--sale=79//2098-01-01T00:00Z", "--sale=69/2099-01-01/", "--timezone=+08:00"));
    expect_price(price_get(a, id), "79.00");
    expect_contains(run(a, 0, LIST("get", id, "--sales")).out,
                    "79.00 until 2098-01-01T00:00:00.000Z, 69.00 from 2098-12-31T16:00:00.000Z");
    expect_contains(run(a, 5, LIST("set", id, "79")).err, "--regular");
    run(a, 0, LIST("set", id, "89", "--regular"));
    expect_price(price_get(a, id), "79.00");
    run(a, 0, LIST("set", id, "--no-sales"));
    expect_price(price_get(a, id), "89.00");
}

TEST(schedules_and_named_sales_are_set_one_at_a_time) {
    struct instance *a = stack_any().a;
    const char *id = unique_id();
    run(a, 1, LIST("set", id, "109", "--starts-at=2090-03-01T00:00Z"));
    run(a, 0, LIST("set", id, "99"));
    run(a, 1, LIST("set", id, "109", "--starts-at=2020-03-01T00:00Z"));
    run(a, 0, LIST("set", id, "109", "--starts-at=2090-03-01", "--timezone=+01:00"));
    run(a, 0, LIST("set", id, "119", "--starts-at=2091-03-01T00:00Z"));
    run(a, 0, LIST("set", id, "--sale=79", "--sale-name=x"));
    expect_contains(run(a, 0, LIST("set", id, "--sale=200", "--sale-name=y")).err, "Warning: ");
    run(a, 0, LIST("set", id, "--sale=89"));
    expect_contains(
        run(a, 0, LIST("get", id, "--sales")).out,
        "89.00, 79.00 (x), 200.00 (y), regular 109.00 from 2090-02-28T23:00:00.000Z, regular 119.00");
    run(a, 0, LIST("set", id, "--no-sales", "--sale-name=x"));
    expect_price(price_get(a, id), "89.00");
    run(a, 0, LIST("set", id, "--no-sales"));

    expect_contains(run(a, 0, LIST("get", id, "--at=2090-02-28", "--timezone=+01:00")).out, "  99.00  CNY");
    expect_contains(run(a, 0, LIST("get", id, "--at=2090-03-01", "--timezone=+01:00")).out, "109.00  CNY");
    run(a, 3, LIST("get", id, "--at=2001-01-01T00:00Z"));
    run(a, 0, LIST("set", id, "129", "--starts-at=2092-03-01T00:00Z", "--no-scheduled"));
    expect_contains(run(a, 0, LIST("get", id, "--sales")).out,
                    "Z  regular 129.00 from 2092-03-01T00:00:00.000Z\n");
    run(a, 0, LIST("set", id, "--no-scheduled"));
    expect_lacks(run(a, 0, LIST("get", id, "--sales")).out, "regular");
}

TEST(a_batch_that_is_reverted_as_a_mistake_leaves_no_prior_price) {
    struct instance *a = stack_start(1, LIST(WITH_ADMIN)).a;
    list_set(a, "default", "'prior_price_days':30");
    for (const char *const *id = LIST("meant", "mistake"); *id; id++) {
        run(a, 0, LIST("set", *id, "100"));
        expect_success(api(a, "POST", fmt("/imports?batch=%s", *id), .body = fmt("sku,price\n%s,50\n", *id)));
    }
    run(a, 0, LIST("revert", "meant"));
    run(a, 0, LIST("revert", "mistake", "--mistake"));
    expect_contains(run(a, 0, LIST("set", "meant", "80")).out, "prior price 50.00");
    expect_contains(run(a, 0, LIST("set", "mistake", "80")).out, "prior price 100.00");
}

TEST(odd_ids_and_lists_reach_the_right_price) {
    struct instance *a = stack_start(1, LIST("PRICED_LISTS=de:EUR")).a;
    for (const char *const *id = LIST("..", "-5", "%2F", "价格"); *id; id++) {
        run(a, 0, LIST("set", "--list=de", "--", *id, "5"));
        expect_contains(run(a, 0, LIST("get", "--list=de", "--json", "--", *id)).out,
                        fmt("\"product_id\":\"%s\",\"list\":\"de\"", *id));
        run(a, 3, LIST("get", "--", *id));
    }
    run(a, 1, LIST("get", "42", "--list=fr"));
}

TEST(the_token_comes_from_a_flag_a_variable_or_a_file) {
    struct instance *a = stack_start(1, NULL).a;
    const char *url = fmt("PRICED_URL=%s/", a->url);
    const char *file = temp_file("token", WRITE_TOKEN "\n");
    struct outcome without = priced_run(LIST("set", "42", "1"), LIST(url), NULL);
    assert_int_equal(without.status, 4);
    expect_contains(without.err, "PRICED_TOKEN");
    run(a, 4, LIST("set", "42", "1", "--token", READ_TOKEN));
    assert_int_equal(
        priced_run(LIST("set", "42", "1"), LIST(url, fmt("PRICED_TOKEN_FILE=%s", file)), NULL).status, 0);
    assert_int_equal(
        priced_run(LIST("set", "42", "2", "--token-file", file), LIST(url, "PRICED_TOKEN=wrong"), NULL)
            .status,
        0);
}

static const char *certificate_for(const char *folder, const char *name, const char *address) {
    const char *path = fmt("%s/%s.pem", folder, name);
    process_output(LIST("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-nodes", "-subj", fmt("/CN=%s", name), "-addext",
                        fmt("subjectAltName=IP:%s", address), "-keyout", fmt("%s.key", path), "-out", path));
    return path;
}

TEST(a_certificate_must_be_trusted_and_name_the_host) {
    const char *folder = temp_folder();
    const char *own = certificate_for(folder, "own", "127.0.0.1");
    const char *other = certificate_for(folder, "other", "127.0.0.1");
    struct instance *a =
        instance_new(db_shared(), cache_start(NULL),
                     LIST(fmt("PRICED_TLS_CERT=%s", own), fmt("PRICED_TLS_KEY=%s.key", own)));
    a->url = fmt("https://127.0.0.1:%d", a->port);
    a->ca_file = own;
    instance_launch(a);
    instance_wait_ready(a);

    const char *const *client = LIST(fmt("PRICED_URL=%s", a->url), "PRICED_TOKEN=" WRITE_TOKEN);
    for (const char *const *flag = LIST("--retries=0", fmt("--ca-file=%s", other)); *flag; flag++) {
        struct outcome refused = priced_run(LIST("set", "42", "1", *flag), client, NULL);
        assert_int_equal(refused.status, 6);
        expect_contains(refused.err, "certificate");
    }
    expect_contains(
        run(a, 6, LIST("set", "42", "1", "--ca-file", own, fmt("--url=https://localhost:%d", a->port))).err,
        "certificate");
    expect_status(price_get(a, "42"), 404);
    assert_int_equal(
        priced_run(LIST("set", "42", "1"), list_join(client, LIST(fmt("PRICED_CA_FILE=%s", own))), NULL)
            .status,
        0);
}

TEST(a_write_whose_answer_is_lost_is_not_applied_twice) {
    struct instance *a = stack_start(1, NULL).a;
    struct proxy *proxy = proxy_start(a->port);
    struct tap *answer = proxy_hold_reply(proxy, "PUT /products/42");
    struct process *set = process_start(
        LIST(priced_binary(), "set", "42", "10", fmt("--url=http://127.0.0.1:%d", proxy_port(proxy))),
        instance_client(a), NULL);
    tap_wait(answer, 1);
    price_set(a, "42", "20");
    tap_drop(answer);
    struct outcome outcome = process_finish(set);
    assert_int_equal(outcome.status, 0);
    expect_contains(outcome.out, "10.00");
    expect_price(price_get(a, "42"), "20.00");
}

TEST(status_shows_a_store_that_is_down_and_a_write_waits_for_it) {
    struct stack s = stack_start(2, LIST("PRICED_LISTS=de:EUR"));
    eventually(strstr(run(s.a, 0, LIST("status")).out, fmt(":%d", s.b->port)));
    const char *shown = run(s.a, 0, LIST("status")).out;
    for (const char *const *part = LIST("\nup     up", "(answering)", "de       EUR"); *part; part++)
        expect_contains(shown, *part);

    add_lapsed_row(s.db, s.a);
    proxy_set(s.a->redis, PROXY_REFUSE);
    eventually(priced_run(LIST("status"), instance_client(s.a), NULL).status == 6);
    run(s.a, 6, LIST("set", "42", "10", "--retries=0"));
    struct process *set =
        process_start(LIST(priced_binary(), "set", "42", "10", "--retries=20"), instance_client(s.a), NULL);
    instance_wait_metric(s.a, "priced_writes_total{result=\"unavailable\"}", 2);
    proxy_heal(s.a->redis);
    assert_int_equal(process_finish(set).status, 0);
    expect_price(price_get(s.b, "42"), "10.00");
}

TEST(warm_loads_ids_a_file_or_everything) {
    struct stack s = stack_start(1, NULL);
    for (const char *const *id = LIST("a", "b", "c", "d"); *id; id++)
        price_set(s.a, *id, "1");
    expect_text(run(s.a, 0, LIST("warm", "a", "nothing", "--json")).out,
                "{\"loaded\":1,\"missing\":[\"nothing\"]}\n");
    assert_string_not_equal(reply_source(price_get(s.a, "a")), "miss");

    const char *file = temp_file("ids.txt", "\ufeffb\r\n\r\nc");
    expect_contains(run(s.a, 0, LIST("warm", "--file", file, "--pin")).out, "pinned 2 prices");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_pins"), 2);

    int64_t began = now_ms();
    expect_contains(run(s.a, 0, LIST("warm", "--all", "--unpin", "--rate=2")).out, "4 prices");
    expect(now_ms() - began >= 1000);
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_pins"), 0);
    assert_string_not_equal(reply_source(price_get(s.a, "d")), "miss");
}
