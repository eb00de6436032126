#include "redis/sentinel.h"

#include "base/log.h"
#include "redis/command.h"

#include <hiredis/hiredis.h>

enum { ASK_MS = 200, FIRST_ASK_MS = 10, UNKNOWN = -1 };

/* Each failover has a higher epoch than those before it. */
struct answer {
    int64_t epoch;
    struct redis_address primary;
};

struct sentinel {
    struct sentinels *all;
    struct connection *connection;
    struct answer answer;
    int64_t epoch_heard;
    bool asked, error_logged;
};

struct sentinels {
    const struct redis_config *config;
    GString *ask_epoch, *ask_address;
    struct event *timer;
    struct answer accepted;
    struct sentinel members[];
};

static void on_epoch(void *context, const redisReply *reply) {
    struct sentinel *sentinel = context;
    sentinel->epoch_heard = UNKNOWN;
    bool refused = reply && reply->type == REDIS_REPLY_ERROR;
    if (refused && !sentinel->error_logged)
        LOG(LOG_WARN, "a Sentinel does not name the primary", "host",
            connection_address(sentinel->connection)->host, "port",
            LOG_NUMBER(connection_address(sentinel->connection)->port), "cause", reply->str);
    sentinel->error_logged = refused;
    for (size_t i = 1; reply && reply->type == REDIS_REPLY_ARRAY && i < reply->elements; i += 2)
        if (g_strcmp0(reply->element[i - 1]->str, "config-epoch") == 0 && reply->element[i]->str)
            sentinel->epoch_heard = g_ascii_strtoll(reply->element[i]->str, NULL, 10);
}

/* A Sentinel that was cut off goes on naming the old primary, under the old epoch. */
static void accept_latest(struct sentinels *sentinels) {
    for (size_t i = 0; i < sentinels->config->seed_count; i++) {
        const struct sentinel *sentinel = &sentinels->members[i];
        if (connection_is_up(sentinel->connection) && sentinel->answer.epoch > sentinels->accepted.epoch)
            sentinels->accepted = sentinel->answer;
    }
}

static void on_address(void *context, const redisReply *reply) {
    struct sentinel *sentinel = context;
    bool named = reply && reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 &&
                 reply->element[0]->str && reply->element[1]->str &&
                 redis_address_set(&sentinel->answer.primary, reply->element[0]->str,
                                   g_ascii_strtoll(reply->element[1]->str, NULL, 10));
    sentinel->asked = false;
    sentinel->answer.epoch = named ? sentinel->epoch_heard : UNKNOWN;
    if (named)
        accept_latest(sentinel->all);
}

/* During a failover SENTINEL MASTER pairs the new epoch with the old address. The address is therefore asked
 * for separately, and second, so that it is never older than the epoch. */
static void ask(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct sentinels *sentinels = context;
    bool starting = false;
    for (size_t i = 0; i < sentinels->config->seed_count; i++) {
        struct sentinel *sentinel = &sentinels->members[i];
        starting |= connection_is_starting(sentinel->connection);
        if (!sentinel->asked)
            sentinel->asked =
                connection_send(sentinel->connection, sentinels->ask_epoch, on_epoch, sentinel) &&
                connection_send(sentinel->connection, sentinels->ask_address, on_address, sentinel);
    }
    timer_start(sentinels->timer, starting ? FIRST_ASK_MS : ASK_MS);
}

static GString *new_command(const char *subcommand, const char *name) {
    GString *command = command_new(3, "SENTINEL");
    command_add_text(command, subcommand);
    command_add_text(command, name);
    return command;
}

struct sentinels *sentinels_new(const struct redis_config *config, struct loop *loop) {
    struct sentinels *sentinels = g_malloc(sizeof *sentinels + config->seed_count * sizeof(struct sentinel));
    *sentinels =
        (struct sentinels){.config = config,
                           .ask_epoch = new_command("MASTER", config->primary_name),
                           .ask_address = new_command("GET-MASTER-ADDR-BY-NAME", config->primary_name),
                           .timer = evtimer_new(loop_base(loop), ask, sentinels),
                           .accepted.epoch = UNKNOWN};
    for (size_t i = 0; i < config->seed_count; i++)
        sentinels->members[i] = (struct sentinel){
            .all = sentinels,
            .connection = connection_new(config, loop, &config->seeds[i], &config->sentinel_login),
            .answer.epoch = UNKNOWN};
    timer_start(sentinels->timer, FIRST_ASK_MS);
    return sentinels;
}

void sentinels_free(struct sentinels *sentinels) {
    for (size_t i = 0; i < sentinels->config->seed_count; i++)
        connection_free(sentinels->members[i].connection);
    event_free(sentinels->timer);
    g_string_free(sentinels->ask_epoch, TRUE);
    g_string_free(sentinels->ask_address, TRUE);
    g_free(sentinels);
}

const struct redis_address *sentinels_primary(const struct sentinels *sentinels) {
    return sentinels->accepted.primary.port ? &sentinels->accepted.primary : NULL;
}

void sentinels_reset(struct sentinels *sentinels) {
    sentinels->accepted.epoch = UNKNOWN;
}
