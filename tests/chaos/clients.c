#include "chaos/clients.h"

#include <stdatomic.h>
#include <string.h>

enum { READERS = 3 * INSTANCES, WRITERS = 4, HOT_PRODUCTS = 6, MOST_PATCHED = 12, WRITER_PAUSE_MS = 30 };

enum { PAGE = 250 };

struct choice {
    int count;
    uint16_t products[PAGE];
};

// One thread's.
struct actor {
    struct clients *clients;
    struct traffic *traffic;
    GRand *random;
    GArray *events;
    struct tally tally;
    uint8_t instance;
    struct choice patched; // by the bulk write that this actor may revert next
    uint32_t patch;
};

struct clients {
    struct instance *const *instances;
    unsigned round;
    atomic_uint writes;
    struct actor actors[READERS + WRITERS];
};

static int pick(struct actor *actor, int count) {
    return g_rand_int_range(actor->random, 0, count);
}

// Neighbours, in either order.
static struct choice choose_from(struct actor *actor, int first, int count) {
    struct choice choice = {.count = count};
    bool backwards = pick(actor, 2);
    for (int i = 0; i < count; i++)
        choice.products[backwards ? count - 1 - i : i] = (uint16_t)((first + i) % PRODUCTS);
    return choice;
}

static struct choice choose(struct actor *actor, int count) {
    return choose_from(actor, pick(actor, pick(actor, 3) ? HOT_PRODUCTS : PRODUCTS), count);
}

static const struct reply *call(struct actor *actor, struct client *client, const struct request *request,
                                struct event *event) {
    event->instance = actor->instance;
    event->began = g_get_monotonic_time();
    const struct reply *reply = client_call(client, actor->clients->instances[actor->instance], request);
    event->ended = g_get_monotonic_time();
    if (reply->status == 0 || reply->status >= 500)
        sleep_ms(5);
    else if (reply->status >= 400 &&
             g_strcmp0(cJSON_GetStringValue(reply_at(reply, "/code")), "price_not_found"))
        test_fail("%s %s: %s", request->method, request->path, reply->body);
    return reply;
}

static uint16_t product_of(const cJSON *id) {
    return (uint16_t)strtoul(strchr(id->valuestring, '-') + 1, NULL, 10);
}

static void record(struct actor *actor, struct event event, uint16_t product, const cJSON *price) {
    event.product = product;
    if (price) {
        event.version = (uint64_t)cJSON_GetObjectItem(price, "version")->valuedouble;
        event.price = (uint32_t)strtoul(cJSON_GetObjectItem(price, "price")->valuestring, NULL, 10);
    }
    g_array_append_val(actor->events, event);
}

static void record_price(struct actor *actor, struct event event, const cJSON *price) {
    record(actor, event, product_of(cJSON_GetObjectItem(price, "product_id")), price);
}

static char *path_of(const struct actor *actor, uint16_t product) {
    return g_strdup_printf("/products/%u-%u/price", actor->clients->round, product);
}

// Each id stands between `before` and `after`.
static char *body_of(const struct actor *actor, const char *name, const struct choice *choice,
                     const char *before, const char *after) {
    GString *body = g_string_new(NULL);
    g_string_printf(body, "{\"%s\":[", name);
    for (int i = 0; i < choice->count; i++)
        g_string_append_printf(body, "%s%s\"%u-%u\"%s", i ? "," : "", before, actor->clients->round,
                               choice->products[i], after);
    return g_string_free(g_string_append(body, "]}"), false);
}

static void get(struct actor *actor, struct client *client) {
    uint16_t product = choose(actor, 1).products[0];
    g_autofree char *path = path_of(actor, product);
    struct event event = {.kind = EVENT_READ};
    const struct reply *reply = call(actor, client, REQUEST("GET", path), &event);
    bool answered = reply->status == 200 || reply->status == 404;
    if (answered)
        record(actor, event, product, reply->status == 200 ? reply->json : NULL);
    actor->tally.gets += answered;
    actor->tally.failed_reads += !answered;
}

static bool look_up(struct actor *actor, struct client *client, struct choice choice, enum event_kind kind) {
    g_autofree char *body = body_of(actor, "ids", &choice, "", "");
    struct event event = {.kind = (uint8_t)kind};
    const struct reply *reply = call(actor, client, REQUEST("POST", "/prices/lookup", .body = body), &event);
    if (reply->status != 200) {
        actor->tally.failed_reads++;
        return false;
    }
    unsigned before = actor->events->len;
    for (const cJSON *price = reply_at(reply, "/prices")->child; price; price = price->next)
        record_price(actor, event, price);
    for (const cJSON *id = reply_at(reply, "/missing")->child; id; id = id->next)
        record(actor, event, product_of(id), NULL);
    expect(actor->events->len - before == (unsigned)choice.count);
    actor->tally.lookups++;
    actor->tally.lookup_items += (size_t)choice.count;
    return true;
}

static void read_step(struct client *client, void *context) {
    struct actor *actor = context;
    int share = pick(actor, 10);
    if (share < 5)
        get(actor, client);
    else if (share < 7)
        look_up(actor, client, choose(actor, 2 + pick(actor, 8)), EVENT_READ);
    else
        look_up(actor, client, choose_from(actor, pick(actor, PRODUCTS), PAGE), EVENT_READ);
}

// Records a write that was not acknowledged, and returns NULL for it.
static const struct reply *send_write(struct actor *actor, struct client *client,
                                      const struct request *request, const struct choice *choice,
                                      struct event *event) {
    const struct reply *reply = call(actor, client, request, event);
    event->kind = reply->status / 100 == 2 ? EVENT_ACKNOWLEDGED
                  : reply->status == 503   ? EVENT_REFUSED
                                           : EVENT_UNKNOWN;
    if (event->kind == EVENT_ACKNOWLEDGED)
        return reply;
    actor->tally.refused_writes += event->kind == EVENT_REFUSED;
    actor->tally.unknown_writes += event->kind == EVENT_UNKNOWN;
    for (int i = 0; i < choice->count; i++)
        record(actor, *event, choice->products[i], NULL);
    return NULL;
}

static void put_or_delete(struct actor *actor, struct client *client, bool put) {
    struct choice choice = choose(actor, 1);
    struct event event = {.write = put ? ++actor->clients->writes : 0};
    g_autofree char *path = path_of(actor, choice.products[0]);
    g_autofree char *body = put ? g_strdup_printf("{\"price\":\"%u\"}", event.write) : NULL;
    const struct reply *reply =
        send_write(actor, client, REQUEST(put ? "PUT" : "DELETE", path, .body = body), &choice, &event);
    if (!reply)
        return;
    record(actor, event, choice.products[0], reply->json);
    actor->tally.puts += put;
    actor->tally.deletes += !put;
}

static void patch(struct actor *actor, struct client *client) {
    struct choice choice = choose(actor, 2 + pick(actor, MOST_PATCHED - 1));
    struct event event = {.write = ++actor->clients->writes};
    g_autofree char *price = g_strdup_printf(",\"price\":\"%u\"}", event.write);
    g_autofree char *body = body_of(actor, "prices", &choice, "{\"product_id\":", price);
    g_autofree char *path =
        g_strdup_printf("/prices?batch=%u.%u.%d", event.write, actor->clients->round, choice.count);
    const struct reply *reply =
        send_write(actor, client, REQUEST("PATCH", path, .body = body), &choice, &event);
    if (!reply)
        return;
    expect(cJSON_GetArraySize(reply_at(reply, "/changes")) == choice.count);
    for (const cJSON *change = reply_at(reply, "/changes")->child; change; change = change->next)
        record_price(actor, event, cJSON_GetObjectItem(change, "new"));
    actor->tally.patches++;
    actor->patch = event.write;
    actor->patched = choice;
}

static void revert(struct actor *actor, struct client *client) {
    const struct choice *choice = &actor->patched;
    struct event event = {.write = UNDO + actor->patch};
    g_autofree char *path =
        g_strdup_printf("/batches/%u.%u.%d/revert", actor->patch, actor->clients->round, choice->count);
    actor->patch = 0;
    const struct reply *reply = send_write(actor, client, REQUEST("POST", path), choice, &event);
    if (!reply)
        return;
    bool skipped[PRODUCTS] = {0};
    for (const cJSON *item = reply_at(reply, "/skipped")->child; item; item = item->next)
        skipped[product_of(cJSON_GetObjectItem(item, "product_id"))] = true;
    // The answer does not name the products that were back at their old price already.
    enum event_kind others =
        reply_at(reply, "/already_reverted")->valueint ? EVENT_UNKNOWN : EVENT_ACKNOWLEDGED;
    for (int i = 0; i < choice->count; i++) {
        event.kind = (uint8_t)(skipped[choice->products[i]] ? EVENT_REFUSED : others);
        record(actor, event, choice->products[i], NULL);
    }
    actor->tally.reverts++;
}

static void write_step(struct client *client, void *context) {
    struct actor *actor = context;
    actor->instance = (uint8_t)pick(actor, INSTANCES);
    int share = pick(actor, 10);
    if (actor->patch && share < 2)
        revert(actor, client);
    else if (share < 4)
        patch(actor, client);
    else
        put_or_delete(actor, client, share > 4);
    sleep_ms(pick(actor, WRITER_PAUSE_MS));
}

struct clients *clients_start(struct instance *const *instances, unsigned round, GRand *random) {
    struct clients *clients = scope_alloc(sizeof *clients);
    clients->instances = instances;
    clients->round = round;
    for (int i = 0; i < READERS + WRITERS; i++) {
        struct actor *actor = &clients->actors[i];
        actor->clients = clients;
        actor->instance = (uint8_t)(i % INSTANCES);
        actor->random = scope_own(g_rand_new_with_seed(g_rand_int(random)), (GDestroyNotify)g_rand_free);
        actor->events =
            scope_own(g_array_new(false, false, sizeof(struct event)), (GDestroyNotify)g_array_unref);
        actor->traffic = traffic_start(1, i < READERS ? read_step : write_step, actor);
    }
    return clients;
}

void clients_stop(struct clients *clients) {
    for (int i = READERS + WRITERS; i-- > 0;)
        traffic_stop(clients->actors[i].traffic);
}

void clients_read_last(struct clients *clients) {
    for (struct actor *actor = clients->actors; actor < clients->actors + INSTANCES; actor++)
        for (int first = 0; first < PRODUCTS; first += PAGE)
            expect(look_up(actor, client_new(), choose_from(actor, first, PAGE), EVENT_LAST_READ));
}

void clients_collect(struct clients *clients, GArray **histories, struct tally *tally) {
    for (const struct actor *actor = clients->actors; actor < clients->actors + READERS + WRITERS; actor++) {
        for (unsigned i = 0; i < actor->events->len; i++) {
            const struct event *event = &g_array_index(actor->events, struct event, i);
            g_array_append_vals(histories[event->product], event, 1);
        }
        tally->gets += actor->tally.gets;
        tally->lookups += actor->tally.lookups;
        tally->lookup_items += actor->tally.lookup_items;
        tally->failed_reads += actor->tally.failed_reads;
        tally->puts += actor->tally.puts;
        tally->deletes += actor->tally.deletes;
        tally->patches += actor->tally.patches;
        tally->reverts += actor->tally.reverts;
        tally->refused_writes += actor->tally.refused_writes;
        tally->unknown_writes += actor->tally.unknown_writes;
    }
}
