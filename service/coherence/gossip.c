#include "coherence/gossip.h"

#include "base/text.h"
#include "base/util.h"
#include "coherence/beat.h"

#include <inttypes.h>
#include <string.h>

enum { PROBE_MS = 500, PROBE_AGAIN_MS = 20 };

struct gossip {
    struct coherence *coherence;
    struct loop *loop;
    struct steps *steps;
    struct gossip_listener listener;

    struct task news;
    atomic_bool news_posted;
    struct position to_announce;
    struct event *announce;

    struct event *probe;
    struct step *probes; /* the witness, then each primary's identity */
    size_t probe_count, probes_pending;
    uint64_t redis_mark; /* changes when Redis may have lost its keys */
};

/* "head" and "ack" both carry the sender, an epoch and a revision. */
static void publish(struct gossip *gossip, const char *kind, struct position position) {
    char text[80];
    g_snprintf(text, sizeof text, "%s %" PRIu64 " %" PRIu64 " %" PRIu64, kind, gossip->coherence->id,
               position.epoch, position.revision);
    redis_publish(steps_client(gossip->steps), text);
}

static void on_message(void *context, const char *text) {
    struct gossip *gossip = context;
    struct coherence *coherence = gossip->coherence;
    const char *rest = strchrnul(text, ' ');
    rest += *rest != '\0';
    if (g_str_has_prefix(text, "wake ") && strlen(rest) < KEY_SIZE) {
        gossip->listener.on_wake(gossip->listener.context, key_view(rest));
        return;
    }
    uint64_t sender;
    uint64_t epoch;
    uint64_t revision;
    if (!text_take_number(&rest, ' ', &sender) || !text_take_number(&rest, ' ', &epoch) ||
        !text_take_number(&rest, '\0', &revision) || sender == coherence->id)
        return;
    if (g_str_has_prefix(text, "ack ")) {
        roster_acknowledge(coherence->roster, sender, epoch, revision);
        gossip->listener.on_progress(gossip->listener.context);
        return;
    }
    struct position own = floors_position(coherence->floors);
    if (own.epoch == epoch && own.revision >= revision)
        publish(gossip, "ack", own);
    else
        beat_wish(coherence->beat, BEAT_FOLLOW);
}

static void on_news(struct task *task) {
    struct gossip *gossip = CONTAINER_OF(task, struct gossip, news);
    gossip->news_posted = false;
    struct position own = floors_position(gossip->coherence->floors);
    roster_acknowledge(gossip->coherence->roster, gossip->coherence->id, own.epoch, own.revision);
    publish(gossip, "ack", own);
    gossip->listener.on_progress(gossip->listener.context);
}

void gossip_share_news(void *context) {
    struct gossip *gossip = context;
    if (!atomic_exchange(&gossip->news_posted, true))
        loop_post(gossip->loop, &gossip->news, on_news);
}

static void send_announcement(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct gossip *gossip = context;
    publish(gossip, "head", gossip->to_announce);
}

void gossip_announce(struct gossip *gossip, struct position head) {
    if (head.revision >= gossip->to_announce.revision)
        gossip->to_announce = head;
    event_active(gossip->announce, 0, 0);
}

static void conclude_probe(struct gossip *gossip) {
    struct coherence *coherence = gossip->coherence;
    uint64_t *identities = g_new(uint64_t, gossip->probe_count);
    uint64_t mark = 0;
    bool up = gossip->probe_count > 1;
    for (size_t i = 0; i < gossip->probe_count; i++) {
        identities[i] = i > 0 ? gossip->probes[i].mark : 0;
        mark ^= gossip->probes[i].mark;
        up = up && gossip->probes[i].result == STEP_GO;
    }
    bool changed = up && (mark != gossip->redis_mark || !coherence->redis_up);
    if (up) {
        gossip->redis_mark = mark;
        trust_report(coherence->trust,
                     (struct sighting){g_bytes_new(identities, gossip->probe_count * sizeof *identities),
                                       gossip->probes[0].position});
    }
    g_free(identities);
    coherence->redis_up = up;
    coherence->subscribed = redis_is_subscribed(steps_client(gossip->steps));
    timer_start(gossip->probe, up && coherence->subscribed ? PROBE_MS : PROBE_AGAIN_MS);
    if (changed) {
        beat_wish(coherence->beat, BEAT_RENEW);
        gossip->listener.on_cold_redis(gossip->listener.context);
    }
}

static void on_probe_step(struct step *step) {
    struct gossip *gossip = step->owner;
    if (--gossip->probes_pending == 0 && step->result != STEP_FAILED)
        publish(gossip, "ack", floors_position(gossip->coherence->floors));
    if (gossip->probes_pending == 0)
        conclude_probe(gossip);
}

/* The witness step is a write, so a primary that has lost its replicas fails the probe. */
static void start_probe(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct gossip *gossip = context;
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(unsigned));
    redis_list_primaries(steps_client(gossip->steps), slots);
    gossip->probe_count = gossip->probes_pending = slots->len + 1;
    gossip->probes = g_renew(struct step, gossip->probes, gossip->probe_count);
    gossip->probes[0] =
        (struct step){.owner = gossip, .position = floors_position(gossip->coherence->floors)};
    steps_submit(gossip->steps, gossip->probes, STEP_WITNESS, on_probe_step);
    for (unsigned i = 0; i < slots->len; i++) {
        gossip->probes[i + 1] = (struct step){.owner = gossip, .slot = g_array_index(slots, unsigned, i)};
        steps_submit(gossip->steps, &gossip->probes[i + 1], STEP_IDENTIFY, on_probe_step);
    }
}

struct gossip *gossip_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                          struct gossip_listener listener) {
    struct gossip *gossip = g_new(struct gossip, 1);
    *gossip = (struct gossip){.coherence = coherence,
                              .loop = loop,
                              .steps = steps,
                              .listener = listener,
                              .announce = evtimer_new(loop_base(loop), send_announcement, gossip),
                              .probe = evtimer_new(loop_base(loop), start_probe, gossip)};
    redis_subscribe(steps_client(steps), on_message, gossip);
    timer_start(gossip->probe, 0);
    return gossip;
}

void gossip_free(struct gossip *gossip) {
    event_free(gossip->announce);
    event_free(gossip->probe);
    g_free(gossip->probes);
    g_free(gossip);
}
