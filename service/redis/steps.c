#include "redis/steps.h"

#include "base/log.h"
#include "base/random.h"
#include "base/util.h"
#include "redis/command.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>

EMBED(lock_script, "service/redis/lock.lua");
EMBED(server_script, "service/redis/server.lua");

/* Redis serves nobody else while a script runs. */
enum { STEPS_PER_COMMAND = 256 };

enum script { LOCK_SCRIPT, SERVER_SCRIPT, SCRIPTS, PLAIN_MGET };

static const char *const scripts[SCRIPTS] = {lock_script, server_script};

// clang-format off
static const struct syntax {
    enum script script;
    const char *name;
    size_t keys, arguments; /* for each product */
} syntaxes[STEP_KINDS] = {
    [STEP_FILL]    = {LOCK_SCRIPT,   "fill",    2, 3},
    [STEP_WITNESS] = {SERVER_SCRIPT, "witness", 1, 4},
    [STEP_CLAIM]   = {SERVER_SCRIPT, "witness", 1, 9},
    [STEP_UNLOCK]  = {LOCK_SCRIPT,   "unlock",  2, 1},
    [STEP_RELEASE] = {LOCK_SCRIPT,   "release", 2, 1},
    [STEP_RENEW]   = {LOCK_SCRIPT,   "renew",   2, 1},
    [STEP_READ]    = {LOCK_SCRIPT,   "read",    2, 5},
    [STEP_WRITE]   = {LOCK_SCRIPT,   "write",   2, 2},
    [STEP_GET]     = {PLAIN_MGET,    NULL,      1, 0},
    [STEP_PEEK]    = {SERVER_SCRIPT, "peek",    1, 0},
    [STEP_LISTS]   = {SERVER_SCRIPT, "lists",   1, 0},
    [STEP_PROBE]   = {SERVER_SCRIPT, "probe",   2, 0},
};
// clang-format on

struct steps {
    const struct redis_config *config;
    size_t prefix_length;
    struct redis *redis;
    struct event *flush;
    bool flush_due;
    char *script_shas[SCRIPTS];
    GString *scratch;
    GQueue queued[STEP_KINDS];
};

/* Steps of one kind and one slot, which go to Redis as one command. */
struct group {
    struct steps *steps;
    enum step_kind kind;
    unsigned slot;
    GQueue list;
    GString *command;
    bool sent_script;
};

static void add_key(const struct steps *steps, GString *command, struct key key, bool lock) {
    const char *ending = lock ? "}:lock" : "}";
    command_begin(command, steps->prefix_length + 1 + key.length + strlen(ending));
    g_string_append_len(command, steps->config->prefix, (gssize)steps->prefix_length);
    g_string_append_c(command, '{');
    g_string_append_len(command, key.text, key.length);
    g_string_append(command, ending);
    command_end(command);
}

static void add_arguments(struct steps *steps, GString *command, const struct step *step) {
    command_add_number(command, step->token);
    if (step->kind == STEP_READ) {
        command_add_number(command, step->floor.epoch);
        command_add_number(command, step->floor.revision);
        command_add_number(command, (uint64_t)step->renew_after);
        command_add_number(command, step->waits);
    } else if (step->kind == STEP_WRITE) {
        command_add_number(command, (uint64_t)step->waited_ms);
    } else if (step->kind == STEP_FILL) {
        g_string_truncate(steps->scratch, 0);
        if (step->entry)
            entry_append(steps->scratch, step->entry);
        command_add_text(command, steps->scratch->str);
        command_add_number(command, (uint64_t)step->ttl_ms);
    }
}

/* The highest position stands for all. */
static void add_witness(GString *command, const GQueue *list, GString *changes) {
    struct position highest = ((const struct step *)list->head->data)->position;
    g_string_truncate(changes, 0);
    for (const GList *link = list->head; link; link = link->next) {
        const struct step *step = link->data;
        if (step->position.revision > highest.revision)
            highest = step->position;
        if (step->key.text)
            g_string_append_printf(changes, "%s%" PRIu64 " ", step->key.text, step->list_revision);
        if (step->kind == STEP_WITNESS && step->unlocked_head)
            g_string_append_printf(changes, EVERY_LIST ":%" PRIu64 " ", step->unlocked_head);
    }
    command_add_number(command, highest.revision);
    command_add_number(command, highest.nonce);
    command_add_number(command, random_id());
    command_add_text(command, changes->str);
    const struct step *first = list->head->data;
    if (first->kind == STEP_CLAIM) {
        command_add_number(command, first->position.epoch);
        command_add_number(command, (uint64_t)first->owner_since);
        command_add_number(command, first->renews_claim);
        command_add_number(command, first->mark);
        command_add_number(command, first->list_revision);
    }
}

static bool is_about_witness(enum step_kind kind) {
    return kind == STEP_WITNESS || kind == STEP_CLAIM || kind == STEP_LISTS;
}

static GString *build_command(const struct group *group) {
    struct steps *steps = group->steps;
    const struct syntax *syntax = &syntaxes[group->kind];
    bool witness = is_about_witness(group->kind);
    size_t count = witness ? 1 : group->list.length;
    GString *command = syntax->name ? command_new(5 + count * (syntax->keys + syntax->arguments),
                                                  group->sent_script ? "EVAL" : "EVALSHA")
                                    : command_new(1 + count, "MGET");
    if (syntax->name) {
        command_add_text(command,
                         group->sent_script ? scripts[syntax->script] : steps->script_shas[syntax->script]);
        command_add_number(command, count * syntax->keys);
    }
    if (witness)
        command_add_text(command, steps->config->witness_key);
    for (const GList *link = group->list.head; link && !witness; link = link->next)
        for (size_t i = 0; i < syntax->keys; i++)
            add_key(steps, command, ((const struct step *)link->data)->key, i == 1);
    if (syntax->name) {
        command_add_text(command, syntax->name);
        command_add_text(command, steps->config->channel);
    }
    if (witness && syntax->arguments)
        add_witness(command, &group->list, steps->scratch);
    for (const GList *link = group->list.head; link && !witness && syntax->arguments; link = link->next)
        add_arguments(steps, command, link->data);
    return command;
}

static bool read_number(const redisReply *reply, uint64_t *number) {
    const char *text = reply->str;
    return reply->type == REDIS_REPLY_STRING && text_take_number(&text, '\0', number);
}

static uint64_t read_identity(const redisReply *reply) {
    return reply->type == REDIS_REPLY_STRING && reply->len > 0 ? text_fingerprint(reply->str) : 0;
}

static bool read_witness(struct step *step, const redisReply *reply) {
    uint64_t since = 0;
    bool valid = read_number(reply->element[0], &step->position.revision) &&
                 read_number(reply->element[1], &step->position.nonce) &&
                 read_number(reply->element[2], &step->mark) &&
                 (step->kind != STEP_CLAIM || read_number(reply->element[3], &since));
    step->owner_since = (int64_t)since;
    return valid;
}

static enum step_result read_answer(struct step *step, const redisReply *reply, size_t index) {
    if (step->kind == STEP_LISTS) {
        step->note = reply->element[0]->str;
        step->mark = read_identity(reply->element[2]);
        if (!read_number(reply->element[1], &step->position.revision))
            step->position.revision = UINT64_MAX;
        return step->note ? STEP_GO : STEP_FAILED;
    }
    if (is_about_witness(step->kind))
        return read_witness(step, reply) ? STEP_GO : STEP_FAILED;
    if (step->kind == STEP_PROBE) {
        step->mark = read_identity(reply->element[0]);
        step->limits = (unsigned)reply->element[1]->integer;
        return STEP_GO;
    }
    const redisReply *answer = reply->element[index];
    if (answer->type == REDIS_REPLY_INTEGER)
        return (enum step_result)CLAMP(answer->integer, STEP_GO, STEP_FAILED);
    if (answer->type != REDIS_REPLY_STRING)
        return STEP_GO;
    step->entry = entry_parse(step->key, answer->str);
    return step->entry ? STEP_GO : STEP_FAILED;
}

static size_t expected_answers(const struct group *group) {
    if (group->kind == STEP_PROBE)
        return 2;
    if (is_about_witness(group->kind))
        return group->kind == STEP_CLAIM ? 4 : 3;
    return group->list.length + (group->kind == STEP_PEEK);
}

static void finish(struct group *group, const redisReply *reply) {
    bool answered = reply && reply->type == REDIS_REPLY_ARRAY && reply->elements == expected_answers(group);
    uint64_t identity =
        answered && group->kind == STEP_PEEK ? read_identity(reply->element[reply->elements - 1]) : 0;
    size_t index = 0;
    for (struct step *step; (step = queue_pop(&group->list)); index++) {
        step->mark = identity;
        step->refusal = reply && reply->type == REDIS_REPLY_ERROR ? reply->str : NULL;
        step->result = answered ? read_answer(step, reply, index) : STEP_FAILED;
        step->done(step);
    }
    g_string_free(group->command, TRUE);
    g_free(group);
}

static void send_group(struct group *group);

static void on_reply(void *context, const redisReply *reply) {
    struct group *group = context;
    if (reply && reply->type == REDIS_REPLY_ERROR) {
        if (g_str_has_prefix(reply->str, "NOSCRIPT") && !group->sent_script) {
            group->sent_script = true;
            g_string_free(group->command, TRUE);
            send_group(group);
            return;
        }
        if (group->kind != STEP_PROBE && group->kind != STEP_CLAIM) /* The probe logs what changes. */
            LOG(LOG_WARN, "Redis refused a command", "cause", reply->str);
        if (strstr(reply->str, "READONLY"))
            redis_note_demotion(group->steps->redis);
    }
    finish(group, reply);
}

static void send_group(struct group *group) {
    group->command = build_command(group);
    if (!redis_send(group->steps->redis, group->slot, group->command, on_reply, group))
        finish(group, NULL);
}

static void flush(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct steps *steps = context;
    steps->flush_due = false;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
        GQueue queued = queue_take(&steps->queued[kind]);
        for (struct step *step; (step = g_queue_peek_head(&queued));) {
            struct group *group = g_new(struct group, 1);
            *group = (struct group){.steps = steps, .kind = kind, .slot = step->slot};
            do {
                g_queue_push_tail_link(&group->list, g_queue_pop_head_link(&queued));
                step = g_queue_peek_head(&queued);
            } while (step && step->slot == group->slot && group->list.length < STEPS_PER_COMMAND);
            send_group(group);
        }
    }
    redis_flush(steps->redis);
}

void steps_submit(struct steps *steps, struct step *step, enum step_kind kind,
                  void (*done)(struct step *step)) {
    step->kind = kind;
    step->done = done;
    if (kind != STEP_FILL)
        step->entry = NULL;
    if (is_about_witness(kind))
        step->slot = redis_slot(steps->redis, steps->config->witness_key, strlen(steps->config->witness_key));
    else
        step->slot = redis_slot(steps->redis, step->key.text, strcspn(step->key.text, "}"));
    queue_push(&steps->queued[kind], &step->link, step);
    if (!steps->flush_due)
        event_active(steps->flush, 0, 0);
    steps->flush_due = true;
}

struct steps *steps_new(const struct redis_config *config, struct loop *loop) {
    struct steps *steps = g_new(struct steps, 1);
    *steps = (struct steps){.config = config,
                            .prefix_length = strlen(config->prefix),
                            .redis = redis_new(config, loop),
                            .flush = evtimer_new(loop_base(loop), flush, steps),
                            .scratch = g_string_new(NULL)};
    for (enum script script = 0; script < SCRIPTS; script++)
        steps->script_shas[script] = g_compute_checksum_for_string(G_CHECKSUM_SHA1, scripts[script], -1);
    return steps;
}

void steps_free(struct steps *steps) {
    redis_free(steps->redis);
    event_free(steps->flush);
    for (enum script script = 0; script < SCRIPTS; script++)
        g_free(steps->script_shas[script]);
    g_string_free(steps->scratch, TRUE);
    g_free(steps);
}

struct redis *steps_client(struct steps *steps) {
    return steps->redis;
}
