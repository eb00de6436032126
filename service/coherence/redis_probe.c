#include "coherence/redis_probe.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "coherence/heartbeat.h"
#include "price/lists.h"

#include <inttypes.h>

enum { PROBE_MS = 500, PROBE_AGAIN_MS = 20 };

/* How far this instance had got at one moment. */
struct progress {
    uint64_t mark;          /* of the witness that it had seen before it read the log */
    uint64_t list_revision; /* of the last change that belongs in the witness's note */
    struct position position;
};

struct redis_probe {
    struct coherence *coherence;
    struct steps *steps;
    const struct redis_config *config;
    void (*on_cold_redis)(void *context);
    void *context;
    struct event *timer;
    unsigned retries;

    struct step claim;
    GPtrArray *tags;        /* a hash tag that leads to each primary */
    struct step *primaries; /* a step for each of them */
    size_t pending;
    char *refusal; /* the first in this round */

    uint64_t mark;       /* changes when Redis may have lost its keys */
    int64_t owner_since; /* by Redis's clock; 0 until this instance has had the prefix */
    int64_t prefix_taken_since;
    struct progress previous; /* at the last probe */
    struct progress common;   /* the latest that every live instance has reached too */
};

/* Whether the key prefix belongs to this database. It can look taken for a moment, while a new epoch reaches
 * one instance before another, so the instance stops only if that lasts. */
static bool check_claim(struct redis_probe *probe) {
    const struct step *claim = &probe->claim;
    bool ours = claim->owner_since != 0;
    int64_t now = clock_ms();
    if (ours || !claim->renews_claim)
        probe->prefix_taken_since = 0;
    else if (!probe->prefix_taken_since)
        probe->prefix_taken_since = now;
    else if (now - probe->prefix_taken_since > CONFLICT_GRACE_MS)
        coherence_refuse_settings(probe->coherence,
                                  "the instances of another database, or of a copy of this one, are using "
                                  "the prefix \"%s\" in this "
                                  "Redis. Give each database a PRICED_REDIS_PREFIX of its own",
                                  probe->config->prefix);
    if (ours && claim->renews_claim) {
        probe->owner_since = claim->owner_since;
        probe->coherence->has_prefix = true;
    }
    return ours;
}

/* Tells the heartbeat what it has to check against the log, and which servers may then be believed. */
static void report_servers(struct redis_probe *probe) {
    struct coherence *coherence = probe->coherence;
    size_t count = probe->tags->len;
    uint64_t *identities = g_new(uint64_t, count);
    uint64_t servers = 0;
    bool identified = true;
    for (size_t i = 0; i < count; i++) {
        identities[i] = probe->primaries[i].mark;
        servers ^= identities[i];
        identified &= identities[i] != 0;
    }
    /* Another database's witness says nothing about this one. Before its first heartbeat, an instance cannot
     * tell whose it is. */
    bool applies = check_claim(probe) || !coherence->log_read_at;
    redis_identity_report(coherence->redis_identity,
                          (struct redis_observation){g_bytes_new_take(identities, count * sizeof *identities),
                                                     applies ? probe->claim.position : (struct position){0},
                                                     probe->claim.mark});
    g_autofree char *keys =
        g_strdup_printf("%" PRIu64 " %u %s", servers, probe->config->login.database, probe->config->prefix);
    roster_set_redis_servers(coherence->roster, identified ? text_fingerprint(keys) : 0);

    uint64_t mark = servers ^ probe->claim.mark;
    bool changed = mark != probe->mark || !coherence->redis_up;
    probe->mark = mark;
    coherence->redis_up = true;
    if (changed) {
        heartbeat_request(coherence->heartbeat, HEARTBEAT_RENEW);
        probe->on_cold_redis(probe->context);
    }
}

static const char *describe_limits(unsigned limits, bool subscribed) {
    if (limits & REDIS_NO_INFO)
        return "INFO is denied, so nothing can be served while MySQL is down";
    if (limits & REDIS_FULL)
        return "it is full, so prices are not cached there; set maxmemory-policy to volatile-lru";
    if (limits & REDIS_NO_PUBLISH)
        return "PUBLISH is denied, so writes are slow";
    return subscribed ? NULL : "SUBSCRIBE has not succeeded, so writes are slow";
}

static void finish_probe(struct redis_probe *probe) {
    struct coherence *coherence = probe->coherence;
    bool up = probe->tags->len > 0 && probe->claim.result == STEP_GO;
    bool reached = probe->refusal || probe->claim.result == STEP_GO;
    unsigned limits = 0;
    for (size_t i = 0; i < probe->tags->len; i++) {
        up &= probe->primaries[i].result == STEP_GO;
        limits |= probe->primaries[i].result == STEP_GO ? probe->primaries[i].limits : 0;
    }
    bool subscribed = redis_is_subscribed(steps_client(probe->steps));
    coherence->witness_failing = probe->claim.result != STEP_GO;
    coherence->subscribed = subscribed && !(limits & REDIS_NO_PUBLISH);
    if (up)
        report_servers(probe);
    else if (atomic_exchange(&coherence->redis_up, false))
        heartbeat_request(coherence->heartbeat, HEARTBEAT_RENEW); /* to start polling, and to say so */

    /* A connection logs its own failures. */
    bool worth_logging = probe->refusal || limits;
    const char *problem = up               ? describe_limits(limits, subscribed)
                          : probe->refusal ? probe->refusal
                                           : "it is out of reach";
    if (notice_set(&coherence->redis_problem, problem) && worth_logging)
        LOG(LOG_WARN, up ? "Redis works only in part" : "Redis cannot take writes", "cause", problem);
    metric_set(METRIC_REDIS_LIMITED, up && limits);
    g_clear_pointer(&probe->refusal, g_free);

    /* Until all is well, ask again soon. That is free while there is no connection. Once Redis answers, the
     * delay doubles at every second try. */
    bool healthy = up && subscribed && coherence->has_prefix;
    int64_t retry_ms = backoff_ms(reached ? probe->retries / 2 : 0, PROBE_AGAIN_MS, PROBE_MS);
    probe->retries = reached && !healthy ? probe->retries + 1 : 0;
    timer_start(probe->timer, healthy ? PROBE_MS : retry_ms);
}

static void on_step(struct step *step) {
    struct redis_probe *probe = step->owner;
    if (step->refusal && !probe->refusal)
        probe->refusal = g_strdup(step->refusal);
    if (--probe->pending == 0)
        finish_probe(probe);
}

/* An instance that is behind the witness cannot use its memory without MySQL. So when MySQL fails, the
 * witness must not be raised to a change that only some have read. */
static void update_progress(struct redis_probe *probe) {
    struct coherence *coherence = probe->coherence;
    /* The mark is taken first, so the rest was read after it was seen. */
    struct progress latest = {.mark = redis_identity_confirmed_mark(coherence->redis_identity)};
    g_autoptr(price_lists_ref) lists = snapshot_get(&coherence->lists);
    latest.list_revision = MAX(lists->revision, roster_unlocked_head(coherence->roster));
    latest.position = floors_position(coherence->floors);
    if (roster_has_applied(coherence->roster, ROSTER_LIVE, latest.position))
        probe->common = latest;
    else if (roster_has_applied(coherence->roster, ROSTER_LIVE, probe->previous.position))
        probe->common = probe->previous;
    probe->common.position.epoch = latest.position.epoch; /* which claims the prefix */
    probe->previous = latest;
}

static void start(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct redis_probe *probe = context;
    g_ptr_array_set_size(probe->tags, 0);
    redis_list_primaries(steps_client(probe->steps), probe->tags);
    probe->pending = probe->tags->len + 1;
    update_progress(probe);
    probe->claim = (struct step){.owner = probe,
                                 .mark = probe->common.mark,
                                 .list_revision = probe->common.list_revision,
                                 .position = probe->common.position,
                                 .owner_since = probe->owner_since,
                                 .renews_claim = coherence_view(probe->coherence, clock_ms()).leased};
    steps_submit(probe->steps, &probe->claim, STEP_CLAIM, on_step);
    probe->primaries = g_renew(struct step, probe->primaries, probe->tags->len);
    for (unsigned i = 0; i < probe->tags->len; i++) {
        probe->primaries[i] = (struct step){.owner = probe, .key = key_view(probe->tags->pdata[i])};
        steps_submit(probe->steps, &probe->primaries[i], STEP_PROBE, on_step);
    }
}

struct redis_probe *redis_probe_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                                    const struct redis_config *config, void (*on_cold_redis)(void *context),
                                    void *context) {
    struct redis_probe *probe = g_new(struct redis_probe, 1);
    *probe = (struct redis_probe){.coherence = coherence,
                                  .steps = steps,
                                  .config = config,
                                  .on_cold_redis = on_cold_redis,
                                  .context = context,
                                  .timer = evtimer_new(loop_base(loop), start, probe),
                                  .tags = g_ptr_array_new_with_free_func(g_free)};
    timer_start(probe->timer, 0);
    return probe;
}

void redis_probe_free(struct redis_probe *probe) {
    event_free(probe->timer);
    g_ptr_array_unref(probe->tags);
    g_free(probe->primaries);
    g_free(probe);
}
