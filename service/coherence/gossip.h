/* What the instances tell each other through Redis. Messages only shorten waits; nothing depends on one
 * arriving. It lives on the core loop. */
#pragma once

#include "coherence/coherence.h"
#include "redis/steps.h"

struct gossip_listener {
    void (*on_progress)(void *context);             /* some instance has applied more, or has left */
    void (*on_wake)(void *context, struct key key); /* a lock that somebody waits for has changed */
    void *context;
};

struct gossip;

struct gossip *gossip_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                          struct gossip_listener listener);
void gossip_free(struct gossip *gossip);

/* Asks the other instances to read the log up to `head`, and to say so. */
void gossip_announce(struct gossip *gossip, struct position head);

/* Any thread: this instance has read the log or the roster. Takes the gossip, as a `void *` for beat_new().
 */
void gossip_share_news(void *context);
