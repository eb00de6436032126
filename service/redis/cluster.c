#include "redis/cluster.h"

#include "base/clock.h"
#include "base/util.h"
#include "redis/command.h"

#include <hiredis/hiredis.h>

enum {
    PAUSE_MS = 5,
    MOST_HOPS = 3,        /* without a pause: two nodes can point at each other while a slot changes hands */
    DOWN_PATIENCE_MS = 20 /* A cluster is down for seconds, and meanwhile reads are better off with MySQL. */
};

struct cluster {
    struct slots *slots;
    int64_t patience_ms;
    GString *asking;
    GQueue paused;
    struct event *resume;
};

/* A command on its way. */
struct errand {
    GList link;
    struct cluster *cluster;
    unsigned slot, hops;
    const GString *command;
    redis_reply_fn *on_reply;
    void *context;
    int64_t started_at;
    const struct link *sent_on;
};

static void finish(struct errand *errand, const redisReply *reply) {
    errand->on_reply(errand->context, reply);
    g_free(errand);
}

/* It starts over at the slot's owner. False if its time is up. */
static bool postpone(struct errand *errand, int64_t patience_ms) {
    struct cluster *cluster = errand->cluster;
    if (clock_ms() - errand->started_at >= patience_ms)
        return false;
    if (cluster->paused.length == 0)
        timer_start(cluster->resume, PAUSE_MS);
    errand->hops = 0;
    queue_push(&cluster->paused, &errand->link, errand);
    return true;
}

static void on_answer(void *context, const redisReply *reply);

static bool send_on(struct errand *errand, struct link *link, bool asking) {
    if (!link)
        return false;
    if (link_is_starting(link))
        return postpone(errand, errand->cluster->patience_ms);
    errand->sent_on = link;
    return (!asking || link_send(link, errand->cluster->asking, NULL, NULL)) &&
           link_send(link, errand->command, on_answer, errand);
}

static bool send_to_owner(struct errand *errand) {
    return send_on(errand, slots_owner(errand->cluster->slots, errand->slot), false);
}

/* "MOVED <slot> <host>:<port>", or ASK. No host stands for the one that answered. */
static bool read_redirection(const struct errand *errand, const char *text, struct redis_address *address) {
    const char *start = strrchr(text, ' ') + 1;
    const char *colon = strrchr(start, ':');
    if (!colon)
        return false;
    g_autofree char *host = g_strndup(start, (size_t)(colon - start));
    return redis_address_set(address, *host ? host : link_address(errand->sent_on)->host,
                             g_ascii_strtoll(colon + 1, NULL, 10));
}

static bool follow(struct errand *errand, const char *text, bool for_good) {
    struct cluster *cluster = errand->cluster;
    struct redis_address address;
    if (!read_redirection(errand, text, &address))
        return false;
    if (for_good)
        slots_note_move(cluster->slots, errand->slot, &address);
    if (++errand->hops > MOST_HOPS)
        return postpone(errand, cluster->patience_ms);
    return send_on(errand, slots_reach(cluster->slots, &address), !for_good);
}

static bool try_again(struct errand *errand, const char *error) {
    bool moved = g_str_has_prefix(error, "MOVED ");
    if (moved || g_str_has_prefix(error, "ASK "))
        return follow(errand, error, moved);
    /* A script names an entry and its lock, and a slot that is being moved runs it only where both exist. */
    if (g_str_has_prefix(error, "TRYAGAIN"))
        return postpone(errand, errand->cluster->patience_ms);
    if (!g_str_has_prefix(error, "CLUSTERDOWN"))
        return false;
    slots_doubt(errand->cluster->slots);
    return postpone(errand, DOWN_PATIENCE_MS);
}

static void on_answer(void *context, const redisReply *reply) {
    if (!reply || reply->type != REDIS_REPLY_ERROR || !try_again(context, reply->str))
        finish(context, reply);
}

static void resume(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct cluster *cluster = context;
    GQueue paused = queue_take(&cluster->paused);
    for (struct errand *errand; (errand = queue_pop(&paused));)
        if (!send_to_owner(errand))
            finish(errand, NULL);
}

bool cluster_send(struct cluster *cluster, unsigned slot, const GString *command, redis_reply_fn *on_reply,
                  void *context) {
    struct errand *errand = g_new(struct errand, 1);
    *errand = (struct errand){.cluster = cluster,
                              .slot = slot,
                              .command = command,
                              .on_reply = on_reply,
                              .context = context,
                              .started_at = clock_ms()};
    if (send_to_owner(errand))
        return true;
    g_free(errand);
    return false;
}

struct cluster *cluster_new(const struct redis_config *config, struct loop *loop) {
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){.slots = slots_new(config, loop),
                                .patience_ms = config->timeout_ms / 2,
                                .asking = command_new(1, "ASKING"),
                                .resume = evtimer_new(loop_base(loop), resume, cluster)};
    return cluster;
}

void cluster_free(struct cluster *cluster) {
    for (struct errand *errand; (errand = queue_pop(&cluster->paused));)
        finish(errand, NULL);
    slots_free(cluster->slots);
    event_free(cluster->resume);
    g_string_free(cluster->asking, TRUE);
    g_free(cluster);
}

struct slots *cluster_slots(const struct cluster *cluster) {
    return cluster->slots;
}
