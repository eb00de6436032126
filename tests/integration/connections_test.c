// Connections to the stores: opened ahead of the work, kept alive, and used only while they are open.
#include <string.h>

#include "support/stage.h"

TEST(sessions_are_open_before_any_request_needs_them) {
    struct stack s = stack_start(1, LIST("PRICED_MYSQL_READERS=8", "PRICED_BINLOG=false"));
    eventually(proxy_connections(s.a->mysql) >= 8 + 2 + 2 + 1); // loads, commits, queries and the beat
    struct tap *first = proxy_hold_reply(s.a->mysql, "/* load */");
    struct call *held = price_get_begin(s.a, "1");
    tap_wait(first, 1);
    expect_status(price_get(s.a, "2"), 404);
    tap_release(first);
    expect_status(call_finish(held), 404);
}

TEST(at_the_connection_limit_the_open_sessions_do_all_the_work) {
    struct db *db = db_private(NULL);
    db_query(db, "SET GLOBAL max_connections = 13"); // MariaDB leaves a reset session out of a user's limit
    struct stack s = stack_start_on(db, cache_start(NULL), 1, LIST("PRICED_MYSQL_READERS=16"));
    for (int round = 0; round < 10; round++) {
        proxy_delay(s.a->mysql, 5); // so that loads overlap, and call for more sessions
        struct call *misses[20];
        for (size_t i = 0; i < G_N_ELEMENTS(misses); i++)
            misses[i] = price_get_begin(s.a, fmt("%d-%zu", round, i));
        for (size_t i = 0; i < G_N_ELEMENTS(misses); i++)
            expect_status(call_finish(misses[i]), 404);
        price_set(s.a, "42", fmt("%d", round + 1));
    }
    eventually(strstr(instance_log(s.a), "MySQL takes no more connections"));
    expect_lacks(instance_log(s.a), "MySQL is out of reach");
}

TEST(spare_sessions_do_not_take_the_heartbeats_place_while_the_start_waits_for_redis) {
    struct db *db = db_private(NULL);
    db_query(db, "SET GLOBAL max_connections = 10");
    struct instance *a = instance_new(db, cache_start(NULL), LIST("PRICED_MYSQL_READERS=32"));
    proxy_set(a->redis, PROXY_BLACK_HOLE);
    instance_restart(a);
    expect_status(price_get(a, "42"), 404);
}

TEST(a_balancer_that_forgets_idle_connections_finds_none) {
    enum { IDLE_LIMIT_MS = 7000 }; // The audit's session, used every five seconds, is the quietest.
    struct stack s = stage_start(1);
    proxy_forget_idle(s.a->mysql, IDLE_LIMIT_MS);
    proxy_forget_idle(s.a->redis, IDLE_LIMIT_MS);
    sleep_ms(IDLE_LIMIT_MS + 1000);
    for (int i = 0; i < 4; i++)
        expect_status(price_get(s.a, fmt("new-%d", i)), 404);
    expect_status(api(s.a, "GET", "/prices"), 200);
    price_set(s.a, "42", "10");
    expect_lacks(instance_log(s.a), "out of reach");
}

TEST(a_read_that_gave_up_on_a_late_beat_does_not_refuse_the_writes_after_it) {
    struct stack s = stage_start(1);
    instance_freeze(s.a);
    struct tap *beat = proxy_hold_reply(s.a->mysql, "/* beat */");
    sleep_ms(2100); // the lease
    instance_thaw(s.a);
    tap_wait(beat, 1);
    expect_price(price_get(s.a, "42"), "100.00");
    double beats = instance_metric(s.a, "priced_beats_total{result=\"ok\"}");
    tap_release(beat);
    instance_wait_metric(s.a, "priced_beats_total{result=\"ok\"}", beats + 1);
    price_set(s.a, "42", "10");
}
