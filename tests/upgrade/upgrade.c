// make test-upgrade: replaces two instances of the last release one by one, under reads and writes. No
// request may fail, no read may be stale, and nothing may be lost. Usage: upgrade RELEASED_BINARY PRODUCTS
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "integration/outage.h"
#include "integration/outside.h"
#include "support/lists.h"
#include "support/plans.h"

enum { SLOTS = 3, CLIENTS = 4, STEPS_PER_STAGE = 100 };

// Stands for a load balancer. Clients hold the lock for reading while they use the instances.
struct shop {
    pthread_rwlock_t lock;
    const struct instance *serving[SLOTS];
    int products;
    atomic_int steps, failures;
};

struct customer {
    struct shop *shop;
    char path[32];
    int price;
};

static void check(struct shop *shop, const struct reply *reply, int price) {
    const char *amount = cJSON_GetStringValue(reply_at(reply, "/price"));
    if (!amount || strtol(amount, NULL, 10) != price) {
        fprintf(stderr, "expected %d, got %d %s\n", price, reply->status, reply->body);
        shop->failures++;
    }
}

// Writes the customer's own product on one instance, and reads it and an old one on every instance.
static void step(struct client *client, void *context) {
    struct customer *customer = context;
    struct shop *shop = customer->shop;
    g_autofree char *body = g_strdup_printf("{\"price\":%d}", ++customer->price);
    g_autofree char *old = g_strdup_printf("/products/p%d/price", g_random_int_range(0, shop->products));
    pthread_rwlock_rdlock(&shop->lock);
    int slot = customer->price % SLOTS;
    while (!shop->serving[slot])
        slot = (slot + 1) % SLOTS;
    check(shop, client_call(client, shop->serving[slot], REQUEST("PUT", customer->path, .body = body)),
          customer->price);
    for (slot = 0; slot < SLOTS; slot++) {
        if (!shop->serving[slot])
            continue;
        check(shop, client_call(client, shop->serving[slot], REQUEST("GET", customer->path)),
              customer->price);
        check(shop, client_call(client, shop->serving[slot], REQUEST("GET", old)), 50);
    }
    pthread_rwlock_unlock(&shop->lock);
    shop->steps++;
}

static void serve_from(struct shop *shop, int slot, const struct instance *instance) {
    pthread_rwlock_wrlock(&shop->lock);
    shop->serving[slot] = instance;
    pthread_rwlock_unlock(&shop->lock);
    int steps = shop->steps;
    eventually(shop->steps > steps + STEPS_PER_STAGE);
}

static void upgrade(struct shop *shop, int slot, struct instance *instance) {
    serve_from(shop, slot, NULL);
    instance->binary = NULL;
    instance->options = list_join(instance->options, LIST(WITH_ADMIN));
    instance_restart(instance);
    serve_from(shop, slot, instance);
}

static const char *checksum(struct db *db) {
    return db_query(
        db, "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(' ', product_id, version, updated_at_ms, currency, price, "
            "sales))) "
            "FROM price_states WHERE product_id LIKE 'p%%' UNION ALL "
            "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(' ', product_id, revision, new_price, new_sales, batch))) "
            "FROM price_changes WHERE product_id LIKE 'p%%'");
}

// As if a first attempt had been killed half way.
static void run_half_of_the_migration(struct db *db) {
    const char *sql = file_text(source_path("sql/002_lists_plans_and_batches.sql"));
    db_query(db, "%.*s", (int)(strstr(sql + strlen(sql) / 2, ";\n\n") - sql), sql);
}

// A sale that the release writes beside the new version, which does not index it.
static int64_t plan_sale(const struct instance *released) {
    int64_t starts_at = clock_wall_ms() + 3000;
    struct reply *reply = expect_success(
        plan_put(released, "sale",
                 fmt("{'regular_price':99,'sales':[{'price':79,'starts_at':'%s'}]}", time_text(starts_at))));
    return starts_at > reply_time(reply, "/updated_at") ? starts_at : 0;
}

static void expect_new_features(const struct instance *instance, bool work) {
    expect_status(plan_put(instance, "named", "{'regular_price':9,'sale':{'name':'a','price':8}}"),
                  work ? 201 : 409);
    expect_status(list_put(instance, "de", "'currency':'EUR','private':true"), work ? 201 : 409);
}

// The release goes on serving from Redis after its row is gone, here since before the new version first ran.
static void expect_no_write_behind_the_back_of_the_release(const char *binary) {
    struct stack s = {.db = db_private(NULL), .cache = cache_start(NULL)};
    struct instance *old[2];
    for (int i = 0; i < 2; i++) {
        old[i] = instance_new(s.db, s.cache, NULL);
        old[i]->binary = binary;
        instance_restart(old[i]);
    }
    price_set(old[0], "42", "100");
    stage_fill(old[0], s.cache, "42", NULL);
    stage_lose_mysql(old[1], PROXY_REFUSE);
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_instances") == 1);
    instance_stop(old[0]);

    s.a = instance_start(s.db, s.cache, LIST(WITH_PRELOAD));
    lose_redis(s.a);
    expect_write_refused(s, "an earlier release");
    expect_price(price_get(old[1], "42"), "100.00");

    // Once the time that the migration allowed for has passed, it is still heard.
    db_query(s.db, "UPDATE prices_revision SET unlisted_until_ms = 0");
    proxy_heal(s.a->redis);
    eventually(db_number(s.db, "SELECT unlisted_until_ms FROM prices_revision") > 0);
    scope_release(0);
}

int main(int argc, char **argv) {
    if (argc != 3)
        test_fail("usage: upgrade RELEASED_BINARY PRODUCTS");
    expect_no_write_behind_the_back_of_the_release(argv[1]);
    struct shop *shop = scope_alloc(sizeof *shop);
    shop->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    shop->products = (int)strtol(argv[2], NULL, 10);
    struct db *db = db_private(LIST("--innodb-buffer-pool-size=1G"));
    struct cache *cache = cache_start(NULL);
    struct instance *old[2];
    for (int slot = 0; slot < 2; slot++) {
        shop->serving[slot] = old[slot] = instance_new(db, cache, NULL);
        old[slot]->binary = argv[1];
        instance_restart(old[slot]);
    }
    catalogue_fill(old[0], "", shop->products, "50");
    expect_status(catalogue_patch(old[0], "?batch=before", "{'product_id':'undone','price':'7'}"), 200);
    const char *stored = checksum(db);
    struct customer *customers = scope_alloc(CLIENTS * sizeof *customers);
    struct traffic *traffic[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        customers[i].shop = shop;
        g_snprintf(customers[i].path, sizeof customers[i].path, "/products/own-%d/price", i);
        traffic[i] = traffic_start(1, step, &customers[i]);
    }

    serve_from(shop, 2, NULL);
    int64_t began = now_ms();
    run_half_of_the_migration(db);
    struct instance *added = instance_start(db, cache, LIST(WITH_ADMIN, WITH_PRELOAD));
    int64_t migration_ms = now_ms() - began;
    serve_from(shop, 2, added);
    expect_new_features(added, false);
    upgrade(shop, 0, old[0]);
    int64_t sale_starts_at = plan_sale(old[1]);
    upgrade(shop, 1, old[1]);
    eventually(list_put(added, "default", "'max_move':1000")->status == 200);
    expect_new_features(added, true);
    for (int i = CLIENTS; i-- > 0;)
        traffic_stop(traffic[i]);

    expect(shop->failures == 0);
    expect_text(checksum(db), stored);
    expect(db_number(db, "SELECT COUNT(*) FROM price_changes WHERE product_id LIKE 'own-%%'") == shop->steps);
    expect_field(api(added, "POST", "/batches/before/revert"), "/reverted", "1");
    eventually_within(4 * PATIENCE_MS,
                      !sale_starts_at || strtoll(plan_logged_times(db, "sale"), NULL, 10) == sale_starts_at);
    printf("Upgraded %d products, %" PRId64
           " ms from the migration to a ready instance, under %d writes: no request "
           "failed, no read was stale, and nothing was lost.\n",
           shop->products, migration_ms, shop->steps);
    scope_release(0);
    return 0;
}
