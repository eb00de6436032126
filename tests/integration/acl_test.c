// Logging in to Redis, with the rules that docs/stores.md gives, and the URLs that say how.
#include <string.h>

#include "support/topology.h"

#define PASSWORD "p@ss/w:rd%s,"
#define ENCODED "p%40ss%2Fw:rd%25s,"
#define LOGIN "priced:" ENCODED

// The rules on the page's line that ends with "# <label>".
static const char *documented(const char *label) {
    const char *page = file_text(source_path("docs/stores.md"));
    const char *end = strstr(page, fmt(" # %s\n", label));
    expect(end != NULL);
    const char *start = g_strrstr_len(page, end - page, "\n") + 1;
    return fmt("%.*s", (int)(end - start), start);
}

static const char *user_with(const char *rules, const char *more) {
    return fmt("user priced on >%s %s %s", PASSWORD, rules, more);
}

static const char *data_user(const char *more) {
    return user_with(fmt("%s %s %s", documented("keys and channel"), documented("commands"),
                         documented("commands of the script")),
                     more);
}

// A write that waits for a loader is woken by the script, which uses the last of its commands.
static void exercise(struct stack s) {
    price_set(s.a, "42", "100");
    struct tap *load = proxy_hold_reply(s.b->mysql, "/* load */");
    struct call *reader = price_get_begin(s.b, "42");
    tap_wait(load, 1);
    price_set(s.a, "42", "10");
    tap_release(load);
    expect_status(call_finish(reader), 200);
    topology_await_hit(s.b, "42", "10.00");
    expect_status(price_delete(s.a, "42"), 204);
    expect_status(price_get(s.b, "42"), 404);
    expect_lacks(instance_log(s.a), "p@ss");
}

static void expect_all_used(const struct cache *cache, const char *rules) {
    const char *used = cache_command(cache, "INFO commandstats");
    for (char **rule = scope_own(g_strsplit(rules, " ", -1), (GDestroyNotify)g_strfreev); *rule; rule++)
        if (**rule == '+')
            expect_contains(used, fmt("cmdstat_%s:", *rule + 1));
}

TEST(the_documented_rules_are_enough_and_each_is_needed) {
    const char *user = data_user(documented("a database other than 0"));
    struct cache *cache = cache_start(LIST(user, "requirepass for-the-test"));
    cache->password = "for-the-test";
    cache_command(cache, "CONFIG RESETSTAT");
    exercise(topology_stack(LIST(fmt("PRICED_REDIS_URL=redis://%s@127.0.0.1:%d/2", LOGIN, cache->port))));
    expect_text(cache_command(cache, "ACL LOG"), "");
    expect_all_used(cache, user);
}

// Redis 6.2 gives a new user every channel, and refuses a pattern after that.
TEST(the_documented_rules_are_accepted_where_users_start_with_all_channels) {
    struct cache *cache = cache_start(LIST("acl-pubsub-default allchannels"));
    expect_text(cache_command(cache, fmt("ACL SETUSER priced on %s",
                                         g_strchomp((char *)documented("keys and channel")))),
                "OK");
}

TEST(the_documented_rules_are_enough_in_a_cluster) {
    struct shards shards = shards_start(2, 0, LIST(data_user(documented("a cluster"))));
    struct stack s = topology_stack(
        LIST(fmt("PRICED_REDIS_URL=redis+cluster://%s@127.0.0.1:%d", LOGIN, shards.nodes[0]->port)));
    exercise(s);
    price_set(s.a, "42", "10");
    topology_await_hit(s.b, "42", "10.00");
    int slot = shards_slot(&shards, "42");
    struct cache *from = shards_owner(&shards, slot);
    struct cache *to = shards.nodes[from == shards.nodes[0]];
    slot_open(slot, from, to);
    slot_move_keys(slot, from, to);
    topology_await_hit(s.b, "42", "10.00");
    for (int i = 0; i < shards.count; i++) {
        expect_text(cache_command(shards.nodes[i], "ACL LOG"), "");
        expect_contains(cache_command(shards.nodes[i], "CLIENT LIST"), "user=priced");
    }
}

TEST(sentinels_have_a_login_of_their_own) {
    struct cache *primary = cache_start(LIST("requirepass other"));
    const char *user = user_with(documented("on the Sentinels"), "");
    struct cache *sentinel =
        sentinel_start(primary->port, 1,
                       LIST(user, "user default on >for-the-test +@all", "sentinel auth-pass prices other"));
    sentinel->password = "for-the-test";
    exercise(topology_stack(LIST(fmt("PRICED_REDIS_URL=redis+sentinel://:other@127.0.0.1:%d/" PRIMARY_NAME
                                     "?sentinel_user=priced&sentinel_password=%s",
                                     sentinel->port, ENCODED))));
    expect_text(cache_command(sentinel, "ACL LOG"), "");
}

TEST(a_wrong_password_is_logged_without_being_shown_and_works_once_it_is_right) {
    struct cache *cache = cache_start(LIST("user priced on >another ~* &* +@all"));
    const char *url = fmt("PRICED_REDIS_URL=redis://%s@127.0.0.1:%d", LOGIN, cache->port);
    struct instance *a = instance_start(db_shared(), NULL, LIST(url));
    eventually(strstr(instance_log(a), "WRONGPASS"));
    expect_field(api(a, "GET", "/status"), "/redis/up", "false");
    expect_status(price_get(a, "42"), 404);
    cache_command(cache, "ACL SETUSER priced >%s", PASSWORD);
    instance_wait_metric(a, "priced_redis_up", 1);
    expect_lacks(instance_log(a), "p@ss");
}

TEST(a_malformed_url_stops_the_start_and_is_not_repeated) {
    const char *const *urls = LIST(
        "http://:hush@127.0.0.1:1", "redis://hush@127.0.0.1:1", "redis://:hush@", "redis://:hush@127.0.0.1:0",
        "redis://:hush@127.0.0.1:65536", "redis://:hush%zz@127.0.0.1:1", "redis://:hush@x@127.0.0.1:1",
        "redis://:hush@127.0.0.1:1/x", "redis://:hush@127.0.0.1:1,127.0.0.1:2", "redis://:hush@127.0.0.1:1#x",
        "redis://127.0.0.1:1?sentinel_password=hush", "redis+cluster://:hush@127.0.0.1:1/1",
        "redis+cluster://:hush@127.0.0.1:1,", "redis+sentinel://:hush@127.0.0.1:1",
        "redis+sentinel://:hush@127.0.0.1:1/name/x", "redis+sentinel://127.0.0.1:1/name?password=hush",
        "redis+sentinel://127.0.0.1:1/name?sentinel_user=hush");
    for (; *urls; urls++) {
        struct outcome outcome = priced_run(LIST("serve", "--redis-url", *urls), NULL, NULL);
        expect(outcome.status != 0);
        expect_contains(outcome.err, "PRICED_REDIS_URL must look like");
        expect_lacks(outcome.err, "hush");
    }
}
