/* The thread that renews this instance's lease, twice a second: it writes its row on the roster, and then
 * reads the change log. In between, it reads the log or the roster on request. */
#pragma once

#include "coherence/coherence.h"

enum heartbeat_request {
    HEARTBEAT_READ_LOG = 1,
    HEARTBEAT_READ_ROSTER = 2,
    HEARTBEAT_RENEW = 4,
    HEARTBEAT_RECONNECT = 8, /* another session saw another server or log, so renew on a new connection */
    HEARTBEAT_STOP = 16,     /* for heartbeat_stop() */
};

/* `on_progress` runs on the heartbeat's thread after each read of the log or the roster. */
struct heartbeat *heartbeat_new(struct coherence *coherence, struct db_server *server,
                                const struct instance *self, void (*on_progress)(void *context),
                                void *context);
void heartbeat_start(struct heartbeat *heartbeat);

/* Ends the lease, then leaves the roster. */
void heartbeat_stop(struct heartbeat *heartbeat);
void heartbeat_free(struct heartbeat *heartbeat);

/* Any thread. Whether the instance stays off the roster because the others reach another MySQL server. */
bool heartbeat_has_conflict(const struct heartbeat *heartbeat);

/* Any thread. */
void heartbeat_request(struct heartbeat *heartbeat, enum heartbeat_request request);
