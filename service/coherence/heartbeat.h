/* The thread that keeps the lease: it stays on the roster, follows the log, and starts a new epoch when
 * MySQL's past has changed. */
#pragma once

#include "coherence/coherence.h"
#include "price/lists.h"

enum heartbeat_request {
    HEARTBEAT_READ_LOG = 1,    /* read the log */
    HEARTBEAT_READ_ROSTER = 2, /* read the roster */
    HEARTBEAT_RENEW = 4,       /* beat now */
    HEARTBEAT_RECONNECT = 8, /* another session saw another server or past: look again on a new connection */
};

/* `on_news` runs on the beat's thread after each read of the log or the roster. */
struct heartbeat *heartbeat_new(struct coherence *coherence, struct db_server *server,
                                const struct instance *self, const struct price_lists *lists,
                                void (*on_news)(void *context), void *context);
void heartbeat_start(struct heartbeat *heartbeat);

/* Ends the lease, then leaves the roster. */
void heartbeat_stop(struct heartbeat *heartbeat);
void heartbeat_free(struct heartbeat *heartbeat);

/* Any thread. Whether the instance stands back because the others reach another MySQL server. */
bool heartbeat_has_conflict(const struct heartbeat *heartbeat);

/* Any thread. Why the server that MySQL's address leads to is not used; NULL if it is, or does not answer. */
const char *heartbeat_failure_cause(const struct heartbeat *heartbeat);

/* Any thread. */
void heartbeat_request(struct heartbeat *heartbeat, enum heartbeat_request request);
