#include "coherence/epoch_guard.h"

#include "base/clock.h"
#include "base/log.h"

#include <string.h>

enum {
    IDLE_MS = 2 * HEARTBEAT_MS + 200, /* a roster that is unchanged for this long has no running instance */
    CONFLICT_MS = 2 * IDLE_MS,
    JUST_CREATED_S = 2,
    LONGEST_RESTORE_S = 86400,
};

static bool same_process(const struct identity *a, const struct identity *b) {
    return strcmp(a->process, b->process) == 0;
}

static bool same_owner(const struct identity *a, const struct identity *b) {
    return strcmp(a->owner, b->owner) == 0;
}

/* Records that the epoch belongs to the server and the tables in `found`. A new log that came with a new
 * epoch was restored, not rebuilt, so the next new states will be the dump's too. */
static void accept(struct epoch_guard *guard, const struct identity *found) {
    if (guard->conflict)
        LOG(LOG_INFO, "the instances reach the same MySQL server again");
    const struct identity *known = &guard->known;
    bool same_states = same_process(found, known) && found->states_at == known->states_at;
    bool new_log = found->newest_at > MAX(found->counter_at, found->states_at) &&
                   found->now <= found->newest_at + LONGEST_RESTORE_S;
    guard->log_restored = same_states && new_log && (guard->log_restored || found->epoch != known->epoch);
    guard->known = *found;
    guard->checked_at = clock_ms();
    guard->waiting_since = 0;
    guard->saw_restore = false;
    guard->conflict = false;
}

/* A rebuild (ALTER, OPTIMIZE) and a restore both give a table a new creation time, but only a restore changes
 * its rows. The heartbeat checks the log's rows anyway, so this checks the states. After a rebuild the epoch
 * is moved to the new tables. False if MySQL failed. */
static bool check_new_tables(struct epoch_guard *guard, struct identity *found) {
    const struct identity *known = &guard->known;
    bool new_states = same_process(found, known) ? found->states_at != known->states_at
                                                 : found->states_at > found->counter_at;
    if (new_states && !guard->saw_restore) {
        bool current = false;
        if (!guard->log_restored && identity_check_states(guard->db, &current) != DB_OK)
            return false;
        guard->saw_restore = !current;
    }
    if (guard->saw_restore)
        return identity_assume_restore(guard->db) == DB_OK;
    if (!found->owned_by_counter &&
        (identity_keep_epoch(guard->db, known->owner, floors_position(guard->coherence->floors)) != DB_OK ||
         identity_read(guard->db, guard->coherence->id, found) != DB_OK))
        return false;
    if (found->owned_by_counter)
        accept(guard, found);
    return true;
}

/* Where several servers take writes to the same rows, an epoch that belongs to another one is no sign of a
 * failover. If instances still run there, taking the epoch would only make them take it back. So this one
 * stays off the roster until their heartbeats have stopped. */
static bool others_have_stopped(struct epoch_guard *guard, const struct identity *found) {
    int64_t now = clock_ms();
    bool same_wait = guard->waiting_since && same_owner(found, &guard->last_seen);
    /* Instances that have waited together go ahead together, so each ignores the others' first heartbeats. */
    if (same_wait && now < guard->cleared_until)
        return true;
    if (!same_wait || found->other_heartbeats != guard->last_seen.other_heartbeats)
        guard->idle_since = now;
    if (!guard->waiting_since)
        guard->waiting_since = now;
    guard->last_seen = *found;
    if (now - guard->idle_since >= IDLE_MS) {
        guard->cleared_until = now + LEASE_MS;
        return true;
    }
    if (now - guard->waiting_since >= CONFLICT_MS && !guard->conflict) {
        guard->conflict = true;
        LOG(LOG_ERROR, EPOCH_GUARD_CONFLICT, "remedy", "lead every instance to the same server");
    }
    db_disconnect(guard->db); /* The address may lead to their server next time. */
    return false;
}

static bool lease_is_unbroken(const struct coherence *coherence) {
    return !coherence->heartbeat_failing && clock_ms() < coherence->log_read_at + LEASE_MS;
}

/* A count of heartbeats that has gone back shows that the roster has come from a dump. So does a missing row,
 * unless others may have removed it because the lease ran out. */
static bool roster_went_back(const struct epoch_guard *guard, uint64_t found) {
    return found < guard->stored_heartbeats && (found > 0 || lease_is_unbroken(guard->coherence));
}

void epoch_guard_note_heartbeat(struct epoch_guard *guard, uint64_t replaced, uint64_t stored) {
    if (roster_went_back(guard, replaced)) {
        guard->saw_restore = true;
        guard->checked_at = 0;
    }
    guard->stored_heartbeats = stored;
}

bool epoch_guard_check(struct epoch_guard *guard) {
    const struct coherence *coherence = guard->coherence;
    const struct identity *known = &guard->known;
    struct identity found;
    guard->checked_at = 0;
    if (db_check_primary(guard->db) != DB_OK || identity_read(guard->db, coherence->id, &found) != DB_OK)
        return false;

    /* Case 1: the epoch belongs to this server and to all its present tables. */
    if (found.owned_by_newest) {
        accept(guard, &found);
        return true;
    }

    /* Case 2: the same server, with a new table. With an unbroken lease this instance has applied every
     * acknowledged write, so it can tell whether even a new counter has lost one. */
    bool same_server = same_process(&found, known);
    bool lease_unbroken = same_server && lease_is_unbroken(coherence);
    guard->saw_restore = same_server && (guard->saw_restore || roster_went_back(guard, found.own_heartbeats));
    if (found.owned_by_counter || (lease_unbroken && same_owner(&found, known)))
        return check_new_tables(guard, &found);

    /* Case 3: the epoch is not this server's, so a new one is due unless other instances are using it. */
    if (same_server && found.counter_at == known->counter_at && !same_owner(&found, known))
        db_note_multi_primary(
            guard->db); /* Nothing happened to this server, yet another has taken the epoch. */
    /* This instance is starting, and a running one may be about to find that the counter was only rebuilt. */
    bool others_know_more =
        !*known->process && found.other_heartbeats > 0 && found.now <= found.counter_at + JUST_CREATED_S;
    if (db_is_multi_primary(guard->db) || others_know_more)
        return others_have_stopped(guard, &found);
    return true;
}

bool epoch_guard_check_if_due(struct epoch_guard *guard) {
    bool recent = guard->checked_at && !guard->coherence->heartbeat_failing &&
                  clock_ms() - guard->checked_at < HEARTBEAT_MS / 2;
    return recent || epoch_guard_check(guard);
}
