/* What the instances tell each other through Redis. Messages only shorten waits; nothing depends on one
 * arriving. It lives on the core loop. */
#pragma once

#include "coherence/coherence.h"
#include "redis/steps.h"

struct pubsub_listener {
    void (*on_progress)(void *context);             /* some instance has applied more, or has left */
    void (*on_wake)(void *context, struct key key); /* a lock that somebody waits for has changed */
    void *context;
};

struct pubsub;

struct pubsub *pubsub_new(struct coherence *coherence, struct loop *loop, struct steps *steps,
                          struct pubsub_listener listener);
void pubsub_free(struct pubsub *pubsub);

/* Asks the other instances to read the log up to `head`, and to say so. */
void pubsub_announce(struct pubsub *pubsub, struct position head);

/* Any thread. Tells the others how far this instance has read the log. `context` is the pubsub. */
void pubsub_report_progress(void *context);
