#include "redis/slots.h"

#include "base/clock.h"
#include "base/log.h"
#include "redis/command.h"

#include <hiredis/hiredis.h>

enum { FIRST_TICK_MS = 10, TICK_MS = 100, REFRESH_MS = 1000, LINGER_MS = 5000 };

struct node {
    struct slots *slots;
    struct redis_address address;
    struct connection *connection; /* always for a primary; for others, while they are of use */
    int64_t used_at;
    bool seed, listed, primary, asked;
};

struct slots {
    const struct redis_config *config;
    struct loop *loop;
    struct event *tick;
    GString *map_command;
    GPtrArray *nodes;
    GArray *first_slots; /* of each primary */
    unsigned source;     /* the index of the node that is asked for the map */
    int64_t asked_at;
    bool refresh_wanted, error_logged;
    struct node *owners[SLOT_COUNT];
};

/* CRC-16/XMODEM, a byte at a time. */
unsigned slots_hash(const char *tag, size_t length) {
    unsigned crc = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned top = (crc >> 8) ^ (unsigned char)tag[i];
        top ^= top >> 4;
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & G_MAXUINT16;
    }
    return crc % SLOT_COUNT;
}

static struct node *node_at(const struct slots *slots, unsigned index) {
    return slots->nodes->pdata[index];
}

static struct node *find_or_add(struct slots *slots, const struct redis_address *address) {
    for (unsigned i = 0; i < slots->nodes->len; i++)
        if (redis_address_equal(&node_at(slots, i)->address, address))
            return node_at(slots, i);
    struct node *node = g_new(struct node, 1);
    *node = (struct node){.slots = slots, .address = *address};
    g_ptr_array_add(slots->nodes, node);
    return node;
}

static struct connection *use(struct node *node) {
    const struct redis_config *config = node->slots->config;
    node->used_at = clock_ms();
    if (!node->connection)
        node->connection = connection_new(config, node->slots->loop, &node->address, &config->login);
    return node->connection;
}

static void find_primaries(struct slots *slots) {
    g_array_set_size(slots->first_slots, 0);
    for (unsigned i = 0; i < slots->nodes->len; i++)
        node_at(slots, i)->primary = false;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        struct node *owner = slots->owners[slot];
        if (!owner || owner->primary)
            continue;
        owner->primary = true;
        use(owner);
        g_array_append_val(slots->first_slots, slot);
    }
}

/* [host, port, ...]. No host stands for the one that was asked, and "?" for one that is not known. */
static struct node *read_node(struct node *source, const redisReply *reply) {
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements < 2)
        return NULL;
    const char *host = reply->element[0]->len ? reply->element[0]->str : source->address.host;
    struct redis_address address;
    if (strcmp(host, "?") == 0 || !redis_address_set(&address, host, reply->element[1]->integer))
        return NULL;
    struct node *node = find_or_add(source->slots, &address);
    node->listed = true;
    return node;
}

/* [first slot, last slot, primary, replica...] */
static void read_range(struct node *source, const redisReply *range) {
    if (range->type != REDIS_REPLY_ARRAY || range->elements < 3)
        return;
    struct node *owner = read_node(source, range->element[2]);
    for (size_t i = 3; i < range->elements; i++)
        read_node(source, range->element[i]);
    long long last = MIN(range->element[1]->integer, SLOT_COUNT - 1);
    for (long long slot = MAX(range->element[0]->integer, 0); slot <= last; slot++)
        source->slots->owners[slot] = owner;
}

static void on_map(void *context, const redisReply *reply) {
    struct node *source = context;
    struct slots *slots = source->slots;
    source->asked = false;
    if (!reply || reply->type != REDIS_REPLY_ARRAY || reply->elements == 0) {
        if (reply && !slots->error_logged)
            LOG(LOG_WARN, "a Redis node has no map of the cluster", "host", source->address.host, "port",
                LOG_NUMBER(source->address.port), "cause", reply->str ? reply->str : "no slot is assigned");
        slots->error_logged |= reply != NULL;
        slots->refresh_wanted = true;
        return;
    }
    slots->error_logged = false;
    memset(slots->owners, 0, sizeof slots->owners);
    for (unsigned i = 0; i < slots->nodes->len; i++)
        node_at(slots, i)->listed = false;
    for (size_t i = 0; i < reply->elements; i++)
        read_range(source, reply->element[i]);
    find_primaries(slots);
}

/* A node that is cut off from the others goes on giving its old map. So one node is asked for as long as all
 * is well, and each in turn, replicas too, while anything is not. */
static void ask_for_map(struct slots *slots, bool move_on) {
    for (unsigned tries = 0; tries < slots->nodes->len; tries++, move_on = true) {
        slots->source = (slots->source + move_on) % slots->nodes->len;
        struct node *node = node_at(slots, slots->source);
        if (!node->asked && connection_send(use(node), slots->map_command, on_map, node)) {
            node->asked = true;
            slots->asked_at = clock_ms();
            slots->refresh_wanted = false;
            return;
        }
    }
}

static void drop_unused(struct slots *slots) {
    for (unsigned i = slots->nodes->len; i-- > 0;) {
        struct node *node = node_at(slots, i);
        if (node->primary || clock_ms() - node->used_at < LINGER_MS)
            continue;
        g_clear_pointer(&node->connection, connection_free);
        if (!node->seed && !node->listed)
            g_ptr_array_remove_index(slots->nodes, i);
    }
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct slots *slots = context;
    bool unsure = slots->refresh_wanted || slots->first_slots->len == 0;
    for (unsigned i = 0; i < slots->nodes->len; i++)
        unsure |= node_at(slots, i)->primary && !connection_is_up(node_at(slots, i)->connection);
    if (unsure || clock_ms() - slots->asked_at >= REFRESH_MS)
        ask_for_map(slots, unsure);
    drop_unused(slots);
    timer_start(slots->tick, slots->asked_at ? TICK_MS : FIRST_TICK_MS);
}

struct slots *slots_new(const struct redis_config *config, struct loop *loop) {
    struct slots *slots = g_new0(struct slots, 1);
    slots->config = config;
    slots->loop = loop;
    slots->tick = evtimer_new(loop_base(loop), on_tick, slots);
    slots->map_command = command_new(2, "CLUSTER");
    command_add_text(slots->map_command, "SLOTS");
    slots->nodes = g_ptr_array_new_with_free_func(g_free);
    slots->first_slots = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (size_t i = 0; i < config->seed_count; i++)
        find_or_add(slots, &config->seeds[i])->seed = true;
    timer_start(slots->tick, 0);
    return slots;
}

/* The callbacks of what fails here find an empty map. */
void slots_free(struct slots *slots) {
    memset(slots->owners, 0, sizeof slots->owners);
    find_primaries(slots);
    for (unsigned i = 0; i < slots->nodes->len; i++)
        g_clear_pointer(&node_at(slots, i)->connection, connection_free);
    event_free(slots->tick);
    g_string_free(slots->map_command, TRUE);
    g_ptr_array_unref(slots->nodes);
    g_array_unref(slots->first_slots);
    g_free(slots);
}

struct connection *slots_owner(struct slots *slots, unsigned slot) {
    if (slots->owners[slot])
        return slots->owners[slot]->connection;
    slots->refresh_wanted = true;
    return NULL;
}

struct connection *slots_reach(struct slots *slots, const struct redis_address *address) {
    return use(find_or_add(slots, address));
}

struct connection *slots_first_up(const struct slots *slots) {
    for (unsigned i = 0; i < slots->first_slots->len; i++) {
        struct connection *connection =
            slots->owners[g_array_index(slots->first_slots, unsigned, i)]->connection;
        if (connection_is_up(connection))
            return connection;
    }
    return NULL;
}

/* The tags ":0", ":1" and so on reach every slot in the end, and name no product. */
void slots_list_primaries(const struct slots *slots, GPtrArray *tags) {
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (unsigned n = 0; g_hash_table_size(found) < slots->first_slots->len; n++) {
        char tag[16];
        struct node *owner = slots->owners[slots_hash(tag, (size_t)g_snprintf(tag, sizeof tag, ":%u", n))];
        if (owner && g_hash_table_add(found, owner))
            g_ptr_array_add(tags, g_strdup(tag));
    }
}

void slots_note_move(struct slots *slots, unsigned slot, const struct redis_address *owner) {
    slots->owners[slot] = find_or_add(slots, owner);
    find_primaries(slots);
    slots->refresh_wanted = true; /* Slots seldom move alone. */
}

void slots_refresh_soon(struct slots *slots) {
    slots->refresh_wanted = true;
}

void slots_flush(struct slots *slots) {
    for (unsigned i = 0; i < slots->nodes->len; i++)
        if (node_at(slots, i)->connection)
            connection_flush(node_at(slots, i)->connection);
}
