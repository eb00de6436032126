#include "coherence/pubsub.h"

#include "base/text.h"
#include "base/util.h"
#include "coherence/heartbeat.h"

#include <inttypes.h>
#include <string.h>

struct pubsub {
    struct coherence *coherence;
    struct loop *loop;
    struct steps *steps;
    struct pubsub_listener listener;

    struct task progress;
    atomic_bool progress_posted;
    struct position to_announce;
    struct event *announce;
};

/* "head" asks the others to read the log, and "ack" says how far the sender has. Both carry the sender, an
 * epoch and a revision. */
static void publish(struct pubsub *pubsub, const char *kind, struct position position) {
    char text[80];
    g_snprintf(text, sizeof text, "%s %" PRIu64 " %" PRIu64 " %" PRIu64, kind, pubsub->coherence->id,
               position.epoch, position.revision);
    redis_publish(steps_client(pubsub->steps), text);
}

static void on_message(void *context, const char *text) {
    struct pubsub *pubsub = context;
    struct coherence *coherence = pubsub->coherence;
    const char *rest = strchrnul(text, ' ');
    rest += *rest != '\0';
    if (g_str_has_prefix(text, "wake ") && strlen(rest) < KEY_SIZE) {
        pubsub->listener.on_wake(pubsub->listener.context, key_view(rest));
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
        pubsub->listener.on_progress(pubsub->listener.context);
        return;
    }
    struct position own = floors_position(coherence->floors);
    if (own.epoch == epoch && own.revision >= revision)
        publish(pubsub, "ack", own);
    else
        heartbeat_request(coherence->heartbeat, HEARTBEAT_READ_LOG);
}

static void publish_progress(struct task *task) {
    struct pubsub *pubsub = CONTAINER_OF(task, struct pubsub, progress);
    pubsub->progress_posted = false;
    struct position own = floors_position(pubsub->coherence->floors);
    roster_acknowledge(pubsub->coherence->roster, pubsub->coherence->id, own.epoch, own.revision);
    publish(pubsub, "ack", own);
    pubsub->listener.on_progress(pubsub->listener.context);
}

void pubsub_report_progress(void *context) {
    struct pubsub *pubsub = context;
    if (!atomic_exchange(&pubsub->progress_posted, true))
        loop_post(pubsub->loop, &pubsub->progress, publish_progress);
}

static void send_announcement(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct pubsub *pubsub = context;
    publish(pubsub, "head", pubsub->to_announce);
}

void pubsub_announce(struct pubsub *pubsub, struct position head) {
    if (head.revision >= pubsub->to_announce.revision)
        pubsub->to_announce = head;
    event_active(pubsub->announce, 0, 0);
}

struct pubsub *pubsub_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                          struct pubsub_listener listener) {
    struct pubsub *pubsub = g_new(struct pubsub, 1);
    *pubsub = (struct pubsub){.coherence = coherence,
                              .loop = loop,
                              .steps = steps,
                              .listener = listener,
                              .announce = evtimer_new(loop_base(loop), send_announcement, pubsub)};
    redis_subscribe(steps_client(steps), on_message, pubsub);
    return pubsub;
}

void pubsub_free(struct pubsub *pubsub) {
    event_free(pubsub->announce);
    g_free(pubsub);
}
