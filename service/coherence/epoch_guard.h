/* An epoch belongs to one MySQL process and one set of tables (mysql/client/identity.h). When either
 * changes, the heartbeat starts a new epoch, which voids every cached price. This prevents a needless one:
 * after a table was only rebuilt, or while other instances use the same rows through another server. */
#pragma once

#include "coherence/coherence.h"
#include "mysql/client/identity.h"

#define EPOCH_GUARD_CONFLICT "other instances use this database through another MySQL server"

/* For the heartbeat's thread. Set the first two, and leave the rest zero. */
struct epoch_guard {
    const struct coherence *coherence;
    struct db *db;
    struct identity known;      /* as of the last check that found the epoch to be this server's */
    int64_t checked_at;         /* when that was; 0 if a later check found otherwise */
    bool saw_restore;           /* since then */
    uint64_t stored_heartbeats; /* the count that this instance last stored in its row */
    bool log_restored;          /* a dump has replaced the log, and will replace the states next */

    /* The wait for the instances of another server to stop. */
    struct identity last_seen;
    int64_t waiting_since, idle_since, cleared_until;
    bool conflict; /* they have not stopped */
};

/* Brings the session's @server up to date, so that it differs from the epoch's if a new epoch is due. False
 * if the instance may neither send a heartbeat nor start an epoch now. */
bool epoch_guard_check(struct epoch_guard *guard);

/* The same, unless it passed a moment ago. */
bool epoch_guard_check_if_due(struct epoch_guard *guard);

/* After each heartbeat that reached the row. A dump may have replaced the row since the last check, and the
 * heartbeat has then overwritten the only sign of that. */
void epoch_guard_note_heartbeat(struct epoch_guard *guard, uint64_t replaced, uint64_t stored);
