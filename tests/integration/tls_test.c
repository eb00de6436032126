#include <string.h>

#include "support/certs.h"
#include "support/topology.h"

#define LOOPBACK "IP:127.0.0.1"
#define ELSEWHERE "DNS:elsewhere.example"

// Returns what it said.
static const char *refuse_to_start(struct instance *instance) {
    instance_launch(instance);
    struct outcome outcome = process_finish(instance->process);
    expect(outcome.status != 0);
    return outcome.err;
}

static struct db *start_mysql(struct certificate certificate) {
    return db_private(LIST(fmt("--ssl-cert=%s", certificate.file), fmt("--ssl-key=%s", certificate.key)));
}

static struct instance *new_mysqls_instance(const struct db *db, const char *host, const char *query,
                                            const char *ca_file) {
    struct instance *instance = instance_new(db, cache_start(NULL), NULL);
    instance->options = list_join(instance->options,
                                  LIST(fmt("PRICED_MYSQL_URL=mysqls://" DB_USER ":" DB_PASSWORD "@%s:%d/%s%s",
                                           host, proxy_port(instance->mysql), db->name, query),
                                       fmt("PRICED_MYSQL_CA=%s", ca_file)));
    return instance;
}

static void expect_mysql_refused(const struct db *db, const char *host, const char *query,
                                 const char *ca_file) {
    struct instance *instance = new_mysqls_instance(db, host, query, ca_file);
    struct tap *login = proxy_count(instance->mysql, DB_USER);
    const char *complaint = refuse_to_start(instance);
    expect_contains(complaint, "SSL");
    assert_int_equal(tap_count(login), 0);
}

TEST(mysql_is_reached_over_tls_and_only_a_known_authority_is_accepted) {
    struct certificate authority = authority_new();
    struct db *db = start_mysql(certificate_new(authority, LOOPBACK));
    expect_mysql_refused(db, "127.0.0.1", "", authority_new().file);
    expect_mysql_refused(db, "127.0.0.1", "", ""); // the system's authorities
    expect_mysql_refused(db, "localhost", "", authority.file);

    db_query(db, "ALTER USER " DB_USER " REQUIRE SSL");
    struct instance *a = new_mysqls_instance(db, "127.0.0.1", "", authority.file);
    struct tap *readable = proxy_count(a->mysql, "SELECT");
    instance_restart(a);
    price_set(a, "42", "10");
    expect_price(price_get(a, "42"), "10.00");
    assert_int_equal(tap_count(readable), 0);
}

TEST(mysql_with_a_certificate_for_another_name_is_refused) {
    struct certificate authority = authority_new();
    expect_mysql_refused(start_mysql(certificate_new(authority, ELSEWHERE)), "127.0.0.1", "", authority.file);
}

// MySQL makes its own certificates, which name no host. Here MariaDB gets one of that kind.
TEST(mysql_is_verified_by_its_authority_alone_on_request) {
    struct certificate authority = authority_new();
    struct db *db =
        db_shared()->mariadb ? start_mysql(certificate_new(authority, ELSEWHERE)) : db_private(NULL);
    const char *ca_file = db->mariadb ? authority.file : fmt("%s/data/ca.pem", db->folder);
    db_query(db, "ALTER USER " DB_USER " REQUIRE SSL");
    struct instance *a = new_mysqls_instance(db, "127.0.0.1", "?verify=ca", ca_file);
    instance_restart(a);
    price_set(a, "42", "10");

    expect_mysql_refused(db, "127.0.0.1", "?verify=ca", authority_new().file);
    expect_contains(refuse_to_start(new_mysqls_instance(db, "127.0.0.1", "?verify=ca", "")),
                    "PRICED_MYSQL_CA");
    expect_contains(refuse_to_start(new_mysqls_instance(db, "127.0.0.1", "?verify=no", ca_file)),
                    "verify=ca");
}

TEST(mysql_without_tls_is_refused) {
    struct db *db = db_private(LIST(db_shared()->mariadb ? "--skip-ssl" : "--tls-version="));
    expect_mysql_refused(db, "127.0.0.1", "", authority_new().file);
    expect_mysql_refused(db, "127.0.0.1", "?verify=ca", authority_new().file);
}

// The plain port stays open for the test's own commands.
static const char *const *redis_tls(int port, struct certificate authority, const char *names) {
    struct certificate certificate = certificate_new(authority, names);
    return list_join(LIST(fmt("tls-port %d", port), fmt("tls-cert-file %s", certificate.file),
                          fmt("tls-key-file %s", certificate.key), fmt("tls-ca-cert-file %s", authority.file),
                          "tls-auth-clients no"),
                     NULL);
}

static const char *const *rediss(const char *url, const char *ca_file) {
    return list_join(LIST(fmt("PRICED_REDIS_URL=%s", url), fmt("PRICED_REDIS_CA=%s", ca_file)), NULL);
}

static void expect_redis_works(struct stack s) {
    eventually(price_put(s.a, "42", "10")->status / 100 == 2);
    topology_await_hit(s.b, "42", "10.00");
}

static void expect_redis_refused(const char *host, int port, const char *ca_file, const char *cause) {
    struct proxy *proxy = proxy_start(port);
    struct tap *password = proxy_count(proxy, "redis-password");
    struct instance *a = instance_start(
        db_shared(), NULL, rediss(fmt("rediss://:redis-password@%s:%d", host, proxy_port(proxy)), ca_file));
    eventually(strstr(instance_log(a), cause));
    expect_field(api(a, "GET", "/status"), "/redis/up", "false");
    assert_int_equal(tap_count(password), 0);
}

TEST(redis_is_reached_over_tls_by_name_and_again_after_a_restart) {
    struct certificate authority = authority_new();
    int port = port_reserve();
    struct cache *cache = cache_start(redis_tls(port, authority, "DNS:localhost"));
    struct stack s = topology_stack(rediss(fmt("rediss://localhost:%d", port), authority.file));
    expect_redis_works(s);
    cache_restart(cache);
    expect_redis_works(s);

    // More than a TLS record or a socket's buffer holds.
    const char *body = large_bulk_body("7");
    expect_field(api(s.a, "PATCH", "/prices", .body = body), "/created", "1000");
}

TEST(redis_with_a_wrong_authority_or_name_is_refused) {
    struct certificate authority = authority_new();
    int port = port_reserve();
    cache_start(redis_tls(port, authority, ELSEWHERE));
    expect_redis_refused("127.0.0.1", port, authority.file, "IP address mismatch");
    expect_redis_refused("localhost", port, authority.file, "hostname mismatch");

    port = port_reserve();
    cache_start(redis_tls(port, authority, LOOPBACK));
    expect_redis_refused("127.0.0.1", port, authority_new().file, "TLS: self-signed certificate");
    expect_redis_refused("127.0.0.1", port, "", "TLS: self-signed certificate");
}

TEST(redis_without_tls_is_refused) {
    expect_redis_refused("127.0.0.1", cache_start(NULL)->port, authority_new().file, "TLS");
}

TEST(sentinel_and_its_primary_are_reached_over_tls) {
    struct certificate authority = authority_new();
    int primary = port_reserve();
    int sentinel = port_reserve();
    cache_start(redis_tls(primary, authority, LOOPBACK));
    sentinel_start(primary, 1,
                   list_join(redis_tls(sentinel, authority, LOOPBACK), LIST("tls-replication yes")));
    const char *url = fmt("rediss+sentinel://127.0.0.1:%d/" PRIMARY_NAME, sentinel);
    expect_redis_works(topology_stack(rediss(url, authority.file)));
}

TEST(a_cluster_is_reached_over_tls) {
    struct certificate authority = authority_new();
    int port = port_reserve();
    shards_start(1, 0, list_join(redis_tls(port, authority, LOOPBACK), LIST("tls-cluster yes")));
    expect_redis_works(topology_stack(rediss(fmt("rediss+cluster://127.0.0.1:%d", port), authority.file)));
}

TEST(tls_settings_that_would_do_nothing_stop_the_start) {
    struct certificate authority = authority_new();
    struct certificate certificate = certificate_new(authority, LOOPBACK);
    struct stack s = stack_start(0, NULL);
    const char *cert = fmt("PRICED_TLS_CERT=%s", certificate.file);
    const char *not_pem = temp_file("ca.pem", "nothing");
    const struct {
        const char *const *options;
        const char *complaint;
    } cases[] = {
        {LIST(fmt("PRICED_MYSQL_CA=%s", authority.file)), "does not start with mysqls"},
        {LIST(fmt("PRICED_REDIS_CA=%s", authority.file)), "does not start with rediss"},
        {rediss(fmt("rediss://127.0.0.1:%d", s.cache->port), not_pem), "cannot read PEM"},
        {LIST(cert), "give both"},
        {LIST(cert, fmt("PRICED_TLS_KEY=%s", authority.key)), "PEM pair"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_contains(refuse_to_start(instance_new(s.db, s.cache, cases[i].options)), cases[i].complaint);
    expect_contains(refuse_to_start(new_mysqls_instance(s.db, "127.0.0.1", "", "/no/such/file")),
                    "PRICED_MYSQL_CA");
}

static struct instance *start_https(struct certificate authority) {
    struct certificate certificate = certificate_new(authority, LOOPBACK);
    struct instance *a = instance_new(
        db_shared(), cache_start(NULL),
        LIST(fmt("PRICED_TLS_CERT=%s", certificate.file), fmt("PRICED_TLS_KEY=%s", certificate.key)));
    a->url = fmt("https://127.0.0.1:%d", a->port);
    a->ca_file = authority.file;
    instance_restart(a);
    return a;
}

static int shake_hands(const struct instance *instance, const char *version) {
    return process_run(LIST("openssl", "s_client", "-connect", fmt("127.0.0.1:%d", instance->port), version,
                            "-cipher", "DEFAULT:@SECLEVEL=0"),
                       NULL, "")
        .status;
}

TEST(https_serves_and_takes_neither_plain_text_nor_old_versions) {
    struct instance *a = start_https(authority_new());
    price_set(a, "42", "10");
    struct client *client = client_new();
    for (int i = 0; i < 3; i++)
        expect_price(client_call(client, a, REQUEST("GET", price_path("42"))), "10.00");
    const char *records = json_fmt("{'prices':%s[{'product_id':'42','price':'11'}]}", repeated(" ", 500000));
    expect_field(api(a, "PATCH", "/prices", .body = records), "/updated", "1");

    expect_status(price_get(&(struct instance){.url = fmt("http://127.0.0.1:%d", a->port)}, "42"), 0);
    assert_int_equal(shake_hands(a, "-tls1_2"), 0);
    assert_int_not_equal(shake_hands(a, "-tls1_1"), 0);
}

static struct outcome run_set(const char *url, const char *ca_file, const char *price) {
    return priced_run(LIST("set", "42", price),
                      LIST(fmt("PRICED_URL=%s", url), fmt("PRICED_TOKEN=%s", WRITE_TOKEN),
                           fmt("PRICED_CA_FILE=%s", ca_file)),
                      NULL);
}

TEST(the_client_verifies_the_service) {
    struct certificate authority = authority_new();
    struct instance *a = start_https(authority);
    assert_int_equal(run_set(a->url, authority.file, "10").status, 0);

    const struct instance *plain = stack_start(1, NULL).a;
    struct outcome refusals[] = {
        run_set(a->url, authority_new().file, "11"),
        run_set(a->url, "", "11"),
        run_set(fmt("https://localhost:%d", a->port), authority.file, "11"),
        run_set(fmt("https://127.0.0.1:%d", plain->port), authority.file, "11"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        assert_int_not_equal(refusals[i].status, 0);
        expect_contains(refusals[i].err, "SSL");
    }
    expect_price(price_get(a, "42"), "10.00");
    expect_status(price_get(plain, "42"), 404);
}
