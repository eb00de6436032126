#include "coherence/epoch_guard.h"

#include "base/clock.h"
#include "base/log.h"

#include <string.h>

enum {
    STILL_MS = 2 * HEARTBEAT_MS + 200, /* a roster that stands still for this long has nobody behind it */
    CONFLICT_MS = 2 * STILL_MS,
    JUST_CREATED_S = 2,
    LONGEST_RESTORE_S = 86400,
};

static bool same_process(const struct identity *a, const struct identity *b) {
    return strcmp(a->process, b->process) == 0;
}

static bool same_owner(const struct identity *a, const struct identity *b) {
    return strcmp(a->owner, b->owner) == 0;
}

static bool accept(struct epoch_guard *guard, const struct identity *found) {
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
    return true;
}

/* A rebuild and a restore both give a table a new creation time, but only a restore changes its rows. The
 * beat checks the log's rows anyway, so this checks the states. */
static bool judge_new_tables(struct epoch_guard *guard, struct db *db, const struct coherence *coherence,
                             struct identity *found) {
    const struct identity *known = &guard->known;
    bool seen_before = same_process(found, known);
    if (!guard->saw_restore &&
        (seen_before ? found->states_at != known->states_at : found->states_at > found->counter_at)) {
        bool current = false;
        if (!guard->log_restored && identity_check_states(db, &current) != DB_OK)
            return false;
        guard->saw_restore = !current;
    }
    if (guard->saw_restore)
        return identity_assume_restore(db) == DB_OK;
    if (!found->owned_by_counter &&
        (identity_keep_epoch(db, known->owner, floors_position(coherence->floors)) != DB_OK ||
         identity_read(db, coherence->id, found) != DB_OK))
        return false;
    return !found->owned_by_counter || accept(guard, found);
}

/* Where several servers take writes to the same rows, an epoch that belongs to another one is no sign of a
 * failover. If instances still beat there, taking the epoch would only make them take it back. So this one
 * stays off the roster, and goes ahead once the roster has stood still. */
static bool await_still_roster(struct epoch_guard *guard, struct db *db, const struct identity *found) {
    int64_t now = clock_ms();
    /* Instances that have waited together go ahead together, and must not take each other's beats for news.
     */
    if (guard->waiting_since && now < guard->cleared_until && same_owner(found, &guard->watched))
        return true;
    if (!guard->waiting_since || found->other_beats != guard->watched.other_beats ||
        !same_owner(found, &guard->watched))
        guard->still_since = now;
    if (!guard->waiting_since)
        guard->waiting_since = now;
    guard->watched = *found;
    if (now - guard->still_since >= STILL_MS) {
        guard->cleared_until = now + LEASE_MS;
        return true;
    }
    if (now - guard->waiting_since >= CONFLICT_MS && !atomic_exchange(&guard->conflict, true))
        LOG(LOG_ERROR, "other instances use this database through another MySQL server", "remedy",
            "lead every instance to the same server");
    db_disconnect(db); /* The address may lead to their server next time. */
    return false;
}

bool epoch_guard_check(struct epoch_guard *guard, struct db *db, const struct coherence *coherence,
                       uint64_t beat) {
    const struct identity *known = &guard->known;
    struct identity found;
    guard->checked_at = 0;
    if (db_check_primary(db) != DB_OK || identity_read(db, coherence->id, &found) != DB_OK)
        return false;
    if (found.owned_by_newest)
        return accept(guard, &found);

    /* With an unbroken lease this instance has applied every acknowledged write, so it can tell whether even
     * a new counter has lost one. A dump also takes back the instance's own beats. */
    bool stayed = same_process(&found, known);
    bool unbroken = stayed && !coherence->heartbeat_failing && clock_ms() < coherence->log_read_at + LEASE_MS;
    guard->saw_restore = stayed && (guard->saw_restore || (unbroken && found.own_beat < beat));
    if (found.owned_by_counter || (unbroken && same_owner(&found, known)))
        return judge_new_tables(guard, db, coherence, &found);

    if (stayed && found.counter_at == known->counter_at && !same_owner(&found, known))
        db_note_shared(db); /* Nothing happened to this server, yet another has taken the epoch. */
    /* A running instance may be about to find that the counter was only rebuilt. */
    bool others_know_more =
        !*known->process && found.other_beats > 0 && found.now <= found.counter_at + JUST_CREATED_S;
    return !(db_is_shared(db) || others_know_more) || await_still_roster(guard, db, &found);
}

bool epoch_guard_check_if_due(struct epoch_guard *guard, struct db *db, const struct coherence *coherence,
                              uint64_t beat) {
    bool recent = guard->checked_at && !coherence->heartbeat_failing &&
                  clock_ms() - guard->checked_at < HEARTBEAT_MS / 2;
    return recent || epoch_guard_check(guard, db, coherence, beat);
}
