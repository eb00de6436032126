// Servers that are not the one primary, although `read_only` does not say so in the usual way.
#include <string.h>

#include "support/replica.h"
#include "support/stage.h"

#define ANOTHER_SERVER "through another MySQL server"

static int64_t epochs(struct db *db) {
    return db_number(db, "SELECT COUNT(*) FROM price_changes WHERE source = 'epoch'");
}

static void await_cause(struct instance *instance, const char *part) {
    const char *cause = NULL;
    eventually((cause = reply_text(api(instance, "GET", "/status"), "/mysql/cause")) && strstr(cause, part));
    eventually(strstr(instance_log(instance), part));
}

// The instance's statements get `value` in place of @@read_only.
static void imitate_read_only(struct stack s, const char *value) {
    db_query(s.db, "CREATE FUNCTION imitated() RETURNS VARCHAR(20) DETERMINISTIC NO SQL BEGIN %s; END",
             value);
    proxy_rewrite(s.a->mysql, "@@read_only", "imitated()");
}

TEST(read_only_is_understood_as_the_word_that_mariadb_12_makes_it) {
    struct stack s = stage_start_on(db_private(NULL), 1);
    imitate_read_only(s, "RETURN IF(@@read_only, 'NO_LOCK_NO_ADMIN', 'OFF')");
    stage_await_heartbeat(s.a);
    price_set(s.a, "43", "10");
    cache_command(s.cache, "FLUSHALL");
    db_query(s.db, "SET GLOBAL read_only = ON");
    expect_status(price_get(s.a, "43"), 503);
    await_cause(s.a, "read-only replica");
}

static struct db *start_writable_replica(struct db *primary) {
    struct db *replica = replica_start(primary);
    replica_catch_up(replica, primary);
    db_query(replica, "SET GLOBAL read_only = OFF");
    return replica;
}

TEST(a_writable_replica_is_refused_until_its_replication_is_stopped) {
    struct stack s = stage_start_on(db_private(NULL), 1);
    struct db *replica = start_writable_replica(s.db);
    proxy_set(s.a->mysql, PROXY_REFUSE); // As in a failover, so the log has another cause first.
    eventually(strstr(instance_log(s.a), "MySQL is out of reach"));
    proxy_retarget(s.a->mysql, replica->port);
    proxy_heal(s.a->mysql);
    await_cause(s.a, "writable replica");
    expect_status(price_put(s.a, "42", "1"), 503);
    expect_status(price_get(s.a, "43"), 503);
    assert_int_equal(epochs(replica), 1);
    struct outcome status = priced_run(LIST("status"), instance_client(s.a), NULL);
    expect_contains(status.err, "STOP REPLICA");

    db_query(replica, "STOP REPLICA");
    eventually(price_put(s.a, "42", "10")->status == 200);

    db_query(replica, "START REPLICA"); // under open connections
    await_cause(s.a, "writable replica");
}

TEST(a_writable_replica_that_has_stopped_applying_is_refused) {
    struct stack s = stage_start_on(db_private(NULL), 1);
    struct db *replica = start_writable_replica(s.db);
    if (replica->mariadb)
        db_query(replica, "GRANT SLAVE MONITOR ON *.* TO " DB_USER);
    replica_pause(replica);
    price_set(s.a, "42", "10");
    struct instance *b = instance_new(replica, s.cache, NULL);
    instance_launch(b);
    expect_contains(process_finish(b->process).err, "writable replica");
}

TEST(a_writable_replica_is_not_used_without_the_binlog_privileges_either) {
    struct stack s = stage_start_on(db_private(NULL), 2);
    struct db *replica = start_writable_replica(s.db);
    db_query(replica, "REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM " DB_USER);
    proxy_retarget(s.b->mysql, replica->port);
    await_cause(s.b, replica->mariadb ? "writable replica" : ANOTHER_SERVER);
    expect_status(price_put(s.b, "42", "1"), 503);
    assert_int_equal(epochs(replica), 1);
}

TEST(a_primary_that_also_replicates_is_used_on_request) {
    struct db *db = start_writable_replica(db_private(NULL));
    const char *url = fmt("PRICED_MYSQL_URL=%s?replication=expected", db_url(db, db->port));
    price_set(instance_start(db, cache_start(NULL), LIST(url)), "42", "10");
}

// The open connections are to a node that has left its cluster, and new ones reach a good one.
TEST(a_galera_node_that_answers_1047_is_left) {
    struct stack s = stage_start_on(db_private(NULL), 1);
    int64_t newest = db_number(db_session(s.db), "SELECT CONNECTION_ID()");
    imitate_read_only(s, fmt("IF CONNECTION_ID() < %jd THEN SIGNAL SQLSTATE '08S01' SET MYSQL_ERRNO = 1047; "
                             "END IF; RETURN '0'",
                             (intmax_t)newest));
    eventually(price_put(s.a, "42", "10")->status == 200);
    eventually(strstr(instance_log(s.a), "not part of a working cluster"));
}

// To `instance` the one server looks like another that has the same rows.
static void lead_elsewhere(struct instance *instance, bool elsewhere) {
    proxy_rewrite(instance->mysql, "@@server_id", elsewhere ? "2" : "@@server_id");
    proxy_cut(instance->mysql);
}

static void expect_to_stand_back(struct stack s, struct instance *loser, struct instance *winner,
                                 int wanted_epochs) {
    await_cause(loser, ANOTHER_SERVER);
    expect_problem(api(loser, "GET", "/readyz"), 503, "not_ready");
    expect_status(api(winner, "GET", "/readyz"), 200);
    price_set(winner, "42", "10");
    expect_status(price_get(loser, "42"), 503);
    expect_status(api(loser, "GET", "/prices"), 503);
    expect_status(price_put(loser, "42", "1"), 503);
    assert_int_equal(epochs(s.db), wanted_epochs);
}

TEST(instances_on_two_servers_do_not_keep_taking_the_epoch_from_each_other) {
    struct stack s = stage_start(2);
    lead_elsewhere(s.b, true);
    expect_to_stand_back(s, s.a, s.b, 2);

    lead_elsewhere(s.a, true);
    eventually(api(s.a, "GET", "/readyz")->status == 200);
    stage_await_heartbeat(s.a);
    expect_price(price_get(s.a, "42"), "10.00");
    assert_int_equal(epochs(s.db), 2);
}

static struct instance *new_cluster_instance(struct stack s) {
    struct instance *instance = instance_new(s.db, s.cache, NULL);
    const char *url = db_url(s.db, proxy_port(instance->mysql));
    instance->options =
        list_join(instance->options, LIST(fmt("PRICED_MYSQL_URL=%s?replication=expected", url)));
    return instance;
}

// Each one's first beat there must not make the other wait again.
TEST(instances_that_change_node_together_start_one_epoch) {
    struct stack s = {.db = db_shared(), .cache = cache_start(NULL)};
    instance_restart(s.a = new_cluster_instance(s));
    instance_restart(s.b = new_cluster_instance(s));
    proxy_set(s.a->mysql, PROXY_REFUSE);
    proxy_set(s.b->mysql, PROXY_REFUSE);
    lead_elsewhere(s.a, true);
    lead_elsewhere(s.b, true);
    struct tap *beats[] = {proxy_hold_request(s.a->mysql, "/* beat */"),
                           proxy_hold_request(s.b->mysql, "/* beat */")};
    proxy_set(s.b->mysql, PROXY_PASS);
    proxy_set(s.a->mysql, PROXY_PASS);
    tap_wait(beats[1], 1);
    tap_wait(beats[0], 1);
    int64_t sum = db_number(s.db, "SELECT SUM(beat) FROM price_instances");
    struct tap *follow = proxy_hold_request(s.b->mysql, "/* follow */");
    struct tap *retries = proxy_count(s.a->mysql, "/* beat */");
    struct tap *start = proxy_hold_request(s.a->mysql, "/* epoch */");
    tap_release(beats[1]);
    eventually(db_number(s.db, "SELECT SUM(beat) FROM price_instances") != sum);
    tap_release(beats[0]);
    tap_wait(start, 1);
    assert_int_equal(tap_count(retries), 0);
    tap_release(start);
    tap_release(follow);
    eventually(price_put(s.b, "42", "10")->status / 100 == 2);
    assert_int_equal(epochs(s.db), 2);
}

TEST(on_a_cluster_the_newcomer_stands_back_until_the_others_have_gone) {
    struct stack s = stage_start(1);
    s.b = new_cluster_instance(s);
    lead_elsewhere(s.b, true);
    instance_launch(s.b);
    expect_to_stand_back(s, s.b, s.a, 1);

    instance_kill(s.a);
    eventually(price_put(s.b, "42", "20")->status == 200);
    assert_int_equal(epochs(s.db), 2);
}
