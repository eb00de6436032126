#include "chaos/clients.h"

#include <stdatomic.h>
#include <string.h>

#include "base/text.h"

enum { READERS = 3 * INSTANCES, WRITERS = 24, HOT_PRODUCTS = 6, MOST_PATCHED = 12, MOST_PLANNED_MS = 300 };

// The first few writers meet at the hot products. The others keep the rate of writes up.
enum { HOT_WRITERS = 4, HOT_PAUSE_MS = 30, PAUSE_MS = 4, READER_PAUSE_MS = 3 };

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
    bool patch_has_sale;
    bool likes_hot;
};

struct clients {
    struct instance *const *instances;
    unsigned round;
    atomic_uint writes;
    int64_t clock_offset;
    struct actor actors[READERS + WRITERS];
};

int64_t clients_time(const struct clients *clients) {
    return g_get_monotonic_time() + clients->clock_offset;
}

uint32_t cents_of(const char *amount) {
    return (uint32_t)(100 * g_ascii_strtod(amount, NULL) + 0.5);
}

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
    return choose_from(actor, pick(actor, actor->likes_hot && pick(actor, 3) ? HOT_PRODUCTS : PRODUCTS),
                       count);
}

// A plan whose time has passed by the time that it arrives, or a sale that is gone, is no fault.
static bool came_too_late(const struct reply *reply, const struct event *event) {
    const char *code = cJSON_GetStringValue(reply_at(reply, "/code"));
    return (event->scheduled_at && event->scheduled_at <= event->ended / 1000 + 1 && reply->status == 422) ||
           (event->write & CANCEL && g_strcmp0(code, "sale_not_found") == 0);
}

static const struct reply *call(struct actor *actor, struct client *client, const struct request *request,
                                struct event *event) {
    event->instance = actor->instance;
    event->began = clients_time(actor->clients);
    const struct reply *reply = client_call(client, actor->clients->instances[actor->instance], request);
    event->ended = clients_time(actor->clients);
    actor->tally.slowest_us = MAX(actor->tally.slowest_us, event->ended - event->began);
    if (reply->status == 0 || reply->status >= 500)
        sleep_ms(actor->likes_hot ? 5 : 50);
    else if (reply->status >= 400 && !came_too_late(reply, event) &&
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
        event.price = cents_of(cJSON_GetObjectItem(price, "price")->valuestring);
        const char *prior = cJSON_GetStringValue(cJSON_GetObjectItem(price, "prior_price"));
        event.prior = prior ? cents_of(prior) : 0;
    }
    g_array_append_val(actor->events, event);
}

static void record_price(struct actor *actor, struct event event, const cJSON *price) {
    record(actor, event, product_of(cJSON_GetObjectItem(price, "product_id")), price);
}

static char *path_of(const struct actor *actor, uint16_t product, const char *query) {
    return g_strdup_printf("/products/%u-%u/price%s", actor->clients->round, product, query);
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
    g_autofree char *path = path_of(actor, product, pick(actor, 4) ? "" : "?list=" FALLING_BACK);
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
    const char *path = pick(actor, 4) ? "/prices/lookup" : "/prices/lookup?list=" FALLING_BACK;
    const struct reply *reply = call(actor, client, REQUEST("POST", path, .body = body), &event);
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
    if (share < 6)
        get(actor, client);
    else if (share < 8)
        look_up(actor, client, choose(actor, 2 + pick(actor, 8)), EVENT_READ);
    else
        look_up(actor, client, choose_from(actor, pick(actor, PRODUCTS), PAGE), EVENT_READ);
    sleep_ms(pick(actor, READER_PAUSE_MS));
}

// Records a write that was not acknowledged, and returns NULL for it.
static const struct reply *send_write(struct actor *actor, struct client *client,
                                      const struct request *request, const struct choice *choice,
                                      struct event *event) {
    const struct reply *reply = call(actor, client, request, event);
    event->kind = reply->status / 100 == 2                           ? EVENT_ACKNOWLEDGED
                  : reply->status == 503 || reply->status / 100 == 4 ? EVENT_REFUSED
                                                                     : EVENT_UNKNOWN;
    if (event->kind == EVENT_ACKNOWLEDGED)
        return reply;
    actor->tally.refused_writes += reply->status == 503;
    actor->tally.unknown_writes += event->kind == EVENT_UNKNOWN;
    for (int i = 0; i < choice->count; i++)
        record(actor, *event, choice->products[i], NULL);
    return NULL;
}

static void append_time(GString *members, const char *name, int64_t at) {
    g_string_append_printf(members, ",\"%s\":\"", name);
    text_append_time(members, at);
    g_string_append_c(members, '"');
}

// Names the write, and returns its JSON members between `before` and a closing brace. The cents tell the
// phases of a plan apart. A write without a plan keeps the one that is there.
static char *invent_write(struct actor *actor, const char *before, struct event *event) {
    uint32_t number = event->write = FIRST_WRITE - actor->clients->writes++;
    GString *members = g_string_new(before);
    g_string_append_printf(members, "\"regular_price\":\"%u.50\"", number);
    if (pick(actor, 4) == 0) {
        int64_t soon = clients_time(actor->clients) / 1000 + 50;
        int64_t starts_at = soon + pick(actor, MOST_PLANNED_MS);
        event->scheduled_at = soon + pick(actor, 2 * MOST_PLANNED_MS);
        g_string_append_printf(members, ",\"scheduled\":[{\"regular_price\":\"%u.70\"", number);
        append_time(members, "starts_at", event->scheduled_at);
        g_string_append_printf(members, "}],\"sales\":[{\"name\":\"s%u\",\"price\":\"%u.20\"", number,
                               number);
        append_time(members, "starts_at", starts_at);
        append_time(members, "ends_at", starts_at + 1 + pick(actor, MOST_PLANNED_MS));
        g_string_append(members, "}]");
    }
    return g_string_free(g_string_append_c(members, '}'), false);
}

static void put_or_delete(struct actor *actor, struct client *client, bool put) {
    struct choice choice = choose(actor, 1);
    struct event event = {0};
    g_autofree char *path = path_of(actor, choice.products[0], "");
    g_autofree char *body = put ? invent_write(actor, "{", &event) : NULL;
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
    struct event event = {0};
    g_autofree char *price = invent_write(actor, ",", &event);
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
    actor->patch_has_sale = event.scheduled_at != 0;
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

static void cancel_sale(struct actor *actor, struct client *client) {
    const struct choice *choice = &actor->patched;
    struct event event = {.write = CANCEL + actor->patch};
    g_autofree char *path = g_strdup_printf("/sales/s%u", actor->patch);
    actor->patch_has_sale = false;
    const struct reply *reply = send_write(actor, client, REQUEST("DELETE", path), choice, &event);
    if (!reply)
        return;
    // The answer does not name the products that had lost the sale already.
    event.kind = reply_at(reply, "/reverted")->valueint == choice->count ? EVENT_ACKNOWLEDGED : EVENT_UNKNOWN;
    for (int i = 0; i < choice->count; i++)
        record(actor, event, choice->products[i], NULL);
    actor->tally.cancels++;
}

static void write_step(struct client *client, void *context) {
    struct actor *actor = context;
    actor->instance = (uint8_t)pick(actor, INSTANCES);
    int share = pick(actor, actor->likes_hot ? 10 : 40);
    if (actor->patch && actor->patch_has_sale && pick(actor, 4) == 0)
        cancel_sale(actor, client);
    else if (actor->patch && share < 2)
        revert(actor, client);
    else if (share < 4)
        patch(actor, client);
    else
        put_or_delete(actor, client, share % 10 != 4);
    sleep_ms(pick(actor, actor->likes_hot ? HOT_PAUSE_MS : PAUSE_MS));
}

struct clients *clients_start(struct instance *const *instances, unsigned round, GRand *random) {
    struct clients *clients = scope_alloc(sizeof *clients);
    clients->instances = instances;
    clients->round = round;
    // A pause between two readings only makes the offset smaller.
    for (int i = 0; i < 10; i++) {
        int64_t real = g_get_real_time();
        int64_t offset = real - g_get_monotonic_time();
        clients->clock_offset = i ? MAX(clients->clock_offset, offset) : offset;
    }
    for (int i = 0; i < READERS + WRITERS; i++) {
        struct actor *actor = &clients->actors[i];
        actor->clients = clients;
        actor->likes_hot = i < READERS + HOT_WRITERS;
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
        tally->cancels += actor->tally.cancels;
        tally->slowest_us = MAX(tally->slowest_us, actor->tally.slowest_us);
        tally->refused_writes += actor->tally.refused_writes;
        tally->unknown_writes += actor->tally.unknown_writes;
    }
}
