/* The thread that keeps the lease: it stays on the roster, follows the log, and starts a new epoch when
 * MySQL's past has changed. */
#pragma once

#include "coherence/coherence.h"
#include "price/lists.h"

enum beat_wish {
    BEAT_FOLLOW = 1,  /* read the log */
    BEAT_ROSTER = 2,  /* read the roster */
    BEAT_RENEW = 4,   /* beat now */
    BEAT_SUSPECT = 8, /* another session saw another server or past: look again on a new connection */
};

/* `on_news` runs on the beat's thread after each read of the log or the roster. */
struct beat *beat_new(struct coherence *coherence, struct db_server *server, const struct instance *self,
                      const struct price_lists *lists, void (*on_news)(void *context), void *context);
void beat_start(struct beat *beat);

/* Ends the lease, then leaves the roster. */
void beat_stop(struct beat *beat);
void beat_free(struct beat *beat);

/* Any thread. Whether the instance stands back because the others reach another MySQL server. */
bool beat_has_conflict(const struct beat *beat);

/* Any thread. Why the server that MySQL's address leads to is not used; NULL if it is, or does not answer. */
const char *beat_failure_cause(const struct beat *beat);

/* Any thread. */
void beat_wish(struct beat *beat, enum beat_wish wish);
