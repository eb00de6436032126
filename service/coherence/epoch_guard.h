/* Keeps the beat from starting an epoch that is not needed: after a table was only rebuilt, or against
 * instances that are using the same rows through another server. It belongs to the beat's thread. */
#pragma once

#include "coherence/coherence.h"
#include "mysql/client/identity.h"

/* Start from all zeros. */
struct epoch_guard {
    struct identity known; /* when the epoch was last found to be this server's */
    struct identity watched;
    int64_t checked_at, waiting_since, still_since, cleared_until;
    bool saw_restore;
    bool log_restored;    /* and the states, which a dump has next, not yet */
    atomic_bool conflict; /* other instances go on through another server; any thread may read this */
};

/* Brings the session's @server up to date, so that it differs from the epoch's if a new epoch is due. False
 * if the instance may neither beat nor start one now. `beat` is the last that it committed. */
bool epoch_guard_check(struct epoch_guard *guard, struct db *db, const struct coherence *coherence,
                       uint64_t beat);

/* The same, unless it passed a moment ago. */
bool epoch_guard_check_if_due(struct epoch_guard *guard, struct db *db, const struct coherence *coherence,
                              uint64_t beat);
