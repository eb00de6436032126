// Starting, migrating, insisting on the primary, and stopping.
#include "support/certs.h"
#include "support/stack.h"

// Returns what it said.
static const char *expect_exit(int status, const struct db *db, const char *const *options) {
    struct instance *instance = instance_new(db, cache_start(NULL), options);
    instance_launch(instance);
    eventually(!process_running(instance->process) || port_open(instance->port));
    expect(!process_running(instance->process));
    struct outcome outcome = process_finish(instance->process);
    if (outcome.status != status)
        test_fail("exit code %d, not %d: %s", outcome.status, status, outcome.err);
    return outcome.err;
}

static const char *expect_refusal(const struct db *db, const char *const *options) {
    return expect_exit(1, db, options);
}

static struct outcome migrate(const struct db *db) {
    return priced_run(LIST("migrate", "--mysql-url", db_url(db, db->port)), NULL, NULL);
}

TEST(instances_that_start_at_once_on_an_empty_database_all_serve) {
    struct stack s = stack_start(0, NULL);
    struct instance *instances[5];
    for (int i = 0; i < 5; i++) {
        instances[i] = instance_new(s.db, s.cache, NULL);
        proxy_set(instances[i]->mysql, PROXY_BLACK_HOLE);
        instance_launch(instances[i]);
    }
    for (int i = 0; i < 5; i++)
        eventually(proxy_connections(instances[i]->mysql) > 0);
    for (int i = 0; i < 5; i++)
        proxy_heal(instances[i]->mysql);
    for (int i = 0; i < 5; i++)
        instance_wait_ready(instances[i]);
    price_set(instances[0], "42", "10");
    for (int i = 0; i < 5; i++)
        expect_price(price_get(instances[i], "42"), "10.00");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM prices_revision"), 1);
}

TEST(a_migration_that_was_interrupted_is_finished_by_the_next_start) {
    struct stack s = stack_start(0, NULL);
    struct instance *instance = instance_new(s.db, s.cache, NULL);
    assert_int_equal(migrate(s.db).status, 0);
    db_query(s.db, "DELETE FROM price_schema; DROP TABLE price_pins, prices_revision");
    instance_restart(instance);
    price_set(instance, "42", "10");
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_pins"), 0);
}

TEST(with_migration_off_it_needs_priced_migrate_which_may_run_twice) {
    struct db *db = db_shared();
    expect_contains(expect_refusal(db, LIST("PRICED_MIGRATE=false")), "priced migrate");
    expect_text(db_query(db, "SHOW TABLES"), "");
    assert_int_equal(migrate(db).status, 0);
    struct instance *instance = instance_start(db, cache_start(NULL), LIST("--migrate=false"));
    price_set(instance, "42", "10");
    assert_int_equal(migrate(db).status, 0);
    expect_price(price_get(instance, "42"), "10.00");
}

TEST(a_prices_table_that_is_not_its_own_is_refused_and_left_alone) {
    struct db *db = db_shared();
    db_query(db, "CREATE TABLE prices (product_id INT, price FLOAT); INSERT INTO prices VALUES (1, 2)");
    expect_contains(expect_refusal(db, NULL), "prices");
    assert_int_equal(migrate(db).status, 1);
    expect_text(db_query(db, "SHOW TABLES"), "prices");
    expect_text(db_query(db, "SELECT * FROM prices"), "1\t2");
}

TEST(a_schema_from_a_later_release_is_refused) {
    struct db *db = db_shared();
    assert_int_equal(migrate(db).status, 0);
    db_query(db, "UPDATE price_schema SET version = version + 100");
    expect_contains(expect_refusal(db, NULL), "newer");
}

// With the code on which the systemd unit does not restart, and without waiting for MySQL.
TEST(a_bad_setting_stops_the_start_and_is_named) {
    struct certificate own = authority_new();
    const char *cert = fmt("PRICED_TLS_CERT=%s", own.file);
    const char *junk = temp_file("junk", "not PEM");
    const char *const cases[][3] = {
        {cert, "PRICED_TLS_KEY"},
        {cert, "PRICED_TLS_KEY", "PRICED_TLS_KEY=/nowhere"},
        {cert, "PRICED_TLS_KEY", fmt("PRICED_TLS_KEY=%s", junk)},
        {cert, "PRICED_TLS_KEY", fmt("PRICED_TLS_KEY=%s", authority_new().key)},
        {fmt("PRICED_MYSQL_CA=%s", junk), "PRICED_MYSQL_CA", "PRICED_MYSQL_URL=mysqls://127.0.0.1:1/prices"},
        {fmt("PRICED_REDIS_CA=%s", junk), "PRICED_REDIS_CA", "PRICED_REDIS_URL=rediss://127.0.0.1:1"},
        {"PRICED_REDIS_PREFIX={a}", "PRICED_REDIS_PREFIX"},
        {"PRICED_LISTEN=0.0.0.0:1", "PRICED_TOKENS", "PRICED_TOKENS"},
        {"PRICED_MYSQL_URL", "PRICED_MYSQL_URL"},
        {"PRICED_MYSQL_URL=postgres://127.0.0.1/prices", "PRICED_MYSQL_URL"},
        {"PRICED_REDIS_URL=127.0.0.1", "PRICED_REDIS_URL"},
        {"PRICED_LISTEN=127.0.0.1:99999", "PRICED_LISTEN"},
        {"PRICED_THREADS=many", "PRICED_THREADS"},
        {"--ttl-seconds=0", "--ttl-seconds"},
        {"--migrate=perhaps", "--migrate"},
        {"--lsiten=127.0.0.1:1", "--lsiten"},
        {"PRICED_CURRENCY=RMB", "RMB"},
        {"PRICED_LISTS=de", "PRICED_LISTS"},
        {"PRICED_TOKENS=ann:owner:0123456789abcdef0123", "PRICED_TOKENS"},
        {"PRICED_CORS_ORIGINS=shop.example.com", "PRICED_CORS_ORIGINS"},
        {"PRICED_CORS_ORIGINS=https://*.example.com", "PRICED_CORS_ORIGINS"},
        {"PRICED_LOG_LEVEL=loud", "PRICED_LOG_LEVEL"},
    };
    struct db *db = db_shared();
    const char *no_mysql = fmt("PRICED_MYSQL_URL=%s", db_url(db, port_reserve()));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_contains(expect_exit(2, db, LIST(no_mysql, cases[i][0], cases[i][2])), cases[i][1]);
    for (const char *const *command = LIST("migrate", "epoch"); *command; command++)
        assert_int_equal(priced_run(LIST(*command, "--mysql-url=prices"), NULL, NULL).status, 2);
    expect_contains(file_text(source_path("deploy/install/priced.service.in")),
                    "\nRestartPreventExitStatus=2\n");
}

TEST(a_refusal_by_mysql_is_worth_a_restart) {
    struct db *db = db_shared();
    expect_exit(1, db, LIST(fmt("PRICED_MYSQL_URL=%s_not_made_yet", db_url(db, db->port))));
}

TEST(signals_that_ask_for_a_reload_are_logged_and_ignored_from_the_start) {
    struct stack s = stack_start(0, NULL);
    struct instance *instance = instance_new(s.db, s.cache, NULL);
    proxy_set(instance->mysql, PROXY_REFUSE);
    instance_launch(instance);
    eventually(strstr(instance_log(instance), "MySQL"));
    process_signal(instance->process, SIGHUP);
    proxy_heal(instance->mysql);
    instance_wait_ready(instance);
    eventually(strstr(instance_log(instance), g_strsignal(SIGHUP)));
    for (const int *number = (int[]){SIGUSR1, SIGUSR2, SIGHUP, 0}; *number; number++) {
        size_t before = strlen(instance_log(instance));
        process_signal(instance->process, *number);
        eventually(strstr(instance_log(instance) + before, "ignoring a signal"));
        expect_status(api(instance, "GET", "/readyz"), 200);
    }
}

TEST(a_taken_port_is_named) {
    struct stack s = stack_start(1, NULL);
    const char *address = fmt("127.0.0.1:%d", s.a->port);
    expect_contains(expect_refusal(s.db, LIST(fmt("PRICED_LISTEN=%s", address))), address);
}

TEST(a_flag_wins_over_its_variable) {
    struct stack s = stack_start(1, LIST("--currency=JPY", "PRICED_CURRENCY=EUR", "--redis-prefix=shop:"));
    expect_field(price_set(s.a, "42", "10"), "/currency", "JPY");
    expect_price(price_get(s.a, "42"), "10");
    eventually(cache_command(s.cache, "GET shop:{default:42}"));
    expect_text(cache_command(s.cache, "KEYS priced:*"), "");
}

TEST(it_waits_for_stores_that_come_up_after_it) {
    struct stack s = stack_start(0, NULL);
    struct instance *instance = instance_new(s.db, s.cache, NULL);
    proxy_set(instance->mysql, PROXY_REFUSE);
    proxy_set(instance->redis, PROXY_REFUSE);
    instance_launch(instance);
    eventually(strstr(instance_log(instance), "MySQL"));
    proxy_heal(instance->mysql);
    instance_wait_ready(instance);
    expect_status(price_get(instance, "42"), 404);
    proxy_heal(instance->redis);
    eventually(price_put(instance, "42", "10")->status == 201);
}

static void expect_nothing_from_a_replica(struct stack s) {
    instance_wait_metric(s.a, "priced_mysql_replica_refusals_total", 1);
    expect_status(price_get(s.a, "42"), 503);
    expect_status(price_get(s.a, "unknown"), 503);
    expect_status(price_put(s.a, "42", "10"), 503);
    expect_text(cache_entry(s.cache, "42"), NULL);
    expect_text(cache_entry(s.cache, "unknown"), NULL);
}

TEST(a_demoted_primary_is_noticed_on_open_connections_and_followed_back) {
    struct stack s = stack_start_on(db_private(NULL), cache_start(NULL), 1, LIST("PRICED_MYSQL_READERS=1"));
    price_set(s.a, "42", "100");
    expect_status(price_get(s.a, "opens the one connection for loads"), 404);
    // Held, so that the load has to notice by itself.
    struct tap *beat = proxy_hold_request(s.a->mysql, "/* beat */");
    tap_wait(beat, 1);
    db_query(s.db, "SET GLOBAL read_only = ON");
    expect_status(price_get(s.a, "42"), 503);
    tap_release(beat);
    expect_nothing_from_a_replica(s);
    db_query(s.db, "SET GLOBAL read_only = OFF");
    eventually(price_put(s.a, "42", "10")->status == 200);
    expect_price(price_get(s.a, "42"), "10.00");
}

TEST(a_replica_behind_the_primarys_address_is_noticed_at_connect) {
    struct stack s = stack_start_on(db_private(NULL), cache_start(NULL), 1, NULL);
    price_set(s.a, "42", "50");
    struct db *replica = db_private(LIST("--read-only"));
    db_restore(replica, db_dump(s.db));
    price_set(s.a, "42", "100");
    proxy_set(s.a->mysql, PROXY_REFUSE);
    eventually(instance_metric(s.a, "priced_mysql_up") == 0);
    struct tap *beats = proxy_count(s.a->mysql, "/* beat */");
    proxy_retarget(s.a->mysql, replica->port);
    proxy_heal(s.a->mysql);
    expect_nothing_from_a_replica(s);
    assert_int_equal(tap_count(beats), 0);
    proxy_retarget(s.a->mysql, s.db->port);
    eventually(price_get(s.a, "42")->status == 200);
    expect_price(price_get(s.a, "42"), "100.00");
}

TEST(sigterm_finishes_the_requests_under_way_and_leaves_nothing_behind) {
    struct stack s = stack_start(1, NULL);
    price_set(s.a, "42", "100");
    raw_send(s.a, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"); // then idle, and not waited for
    struct tap *load = proxy_hold_reply(s.a->mysql, "/* load */");
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    struct call *reader = price_get_begin(s.a, "42");
    struct call *writer = price_put_begin(s.a, "43", "10");
    tap_wait(load, 1);
    tap_wait(commit, 1);
    process_signal(s.a->process, SIGTERM);
    eventually(!port_open(s.a->port));
    proxy_heal(s.a->mysql);
    expect_price(call_finish(reader), "100.00");
    expect_status(call_finish(writer), 201);
    assert_int_equal(process_finish(s.a->process).status, 0);
    assert_int_equal(db_number(s.db, "SELECT COUNT(*) FROM price_instances"), 0);
    expect_text(cache_command(s.cache, "KEYS *43*"), "");
}

TEST(a_draining_instance_is_unready_but_serves_and_a_second_sigterm_ends_it) {
    struct stack s = stack_start(1, LIST("PRICED_DRAIN_DELAY_MS=60000"));
    process_signal(s.a->process, SIGTERM);
    eventually(api(s.a, "GET", "/readyz")->status == 503);
    expect_status(api(s.a, "GET", "/healthz"), 200);
    expect_status(price_get(s.a, "42"), 404);
    process_signal(s.a->process, SIGTERM);
    eventually(!process_running(s.a->process));
}

TEST(it_stops_cleanly_while_both_stores_hang) {
    struct stack s = stack_start(1, NULL);
    proxy_set(s.a->mysql, PROXY_BLACK_HOLE);
    proxy_set(s.a->redis, PROXY_BLACK_HOLE);
    struct call *reader = price_get_begin(s.a, "42");
    eventually(call_done(reader) || instance_metric(s.a, "priced_http_requests_parked") == 1);
    instance_stop(s.a);
    expect_status(call_finish(reader), 503);
}
