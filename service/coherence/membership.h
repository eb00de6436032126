/* Keeps the roster's table: writes this instance's row, reads the others', and marks those whose heartbeats
 * have stopped. For the heartbeat's thread. */
#pragma once

#include "coherence/coherence.h"

struct membership {
    struct coherence *coherence;
    struct db *db;
    struct instance self;
    uint64_t replaced_heartbeats; /* the count that the last heartbeat found in the row; 0 if it had none */
    int64_t empty_since;          /* 0 unless the last read found the table empty */
    uint64_t recorded_signs;      /* of unlisted instances, that MySQL has been told of */
};

/* Commits `row`, unless it is NULL, and then reads the table into the roster. False if MySQL failed, or if
 * the table does not show the row. */
bool membership_sync(struct membership *membership, const struct instance *row);

/* Marks rows whose leases have run out as lapsed, and now and then deletes those that no longer matter. */
void membership_mark_lapsed(struct membership *membership);
