#include "coherence/gossip.h"

#include "base/text.h"
#include "base/util.h"
#include "coherence/beat.h"

#include <inttypes.h>
#include <string.h>

struct gossip {
    struct coherence *coherence;
    struct loop *loop;
    struct steps *steps;
    struct gossip_listener listener;

    struct task news;
    atomic_bool news_posted;
    struct position to_announce;
    struct event *announce;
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

struct gossip *gossip_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                          struct gossip_listener listener) {
    struct gossip *gossip = g_new(struct gossip, 1);
    *gossip = (struct gossip){.coherence = coherence,
                              .loop = loop,
                              .steps = steps,
                              .listener = listener,
                              .announce = evtimer_new(loop_base(loop), send_announcement, gossip)};
    redis_subscribe(steps_client(steps), on_message, gossip);
    return gossip;
}

void gossip_free(struct gossip *gossip) {
    event_free(gossip->announce);
    g_free(gossip);
}
