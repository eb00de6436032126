#include "coherence/membership.h"

#include "base/clock.h"
#include "base/log.h"

enum { HEARTBEATS_PER_CLEAN_UP = 20, UNLISTED_SPARE_MS = 60000 };

static bool shows_heartbeat(const GArray *instances, const struct instance *self) {
    for (unsigned i = 0; i < instances->len; i++) {
        const struct instance *row = &g_array_index(instances, struct instance, i);
        if (row->id == self->id)
            return row->heartbeats >= self->heartbeats;
    }
    return false;
}

/* MySQL remembers a sign of an unlisted instance for everybody. That locks the counter, which every write
 * needs, so the time is moved on by more than it has to be. */
static void track_unlisted(struct membership *membership, int64_t left_ms) {
    struct roster *roster = membership->coherence->roster;
    uint64_t signs = roster_signs_of_unlisted(roster);
    int64_t needed_ms = signs == membership->recorded_signs ? 0 : membership->self.fallback_ms;
    if (left_ms < needed_ms &&
        instances_note_unlisted(membership->db, needed_ms + UNLISTED_SPARE_MS) != DB_OK)
        return;
    membership->recorded_signs = signs;
    roster_set_unlisted(roster, MAX(left_ms, needed_ms) > 0, signs);
}

/* An empty table may be one that a restore has just created. The dump holds this instance's row, and would
 * stop at a duplicate, with the prices not yet restored. So an empty table is joined only if it stays so. */
bool membership_sync(struct membership *membership, const struct instance *row) {
    struct coherence *coherence = membership->coherence;
    g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(struct instance));
    int64_t started_at_us = clock_us();
    int64_t empty_since = membership->empty_since;
    bool even_if_empty =
        !coherence->log_read_at || (empty_since && started_at_us / 1000 - empty_since >= HEARTBEAT_MS);
    membership->empty_since = 0;
    if (instances_exchange(membership->db, row, even_if_empty, instances) != DB_OK)
        return false;
    if (instances->len == 0)
        membership->empty_since = empty_since ? empty_since : clock_ms();
    roster_observe(coherence->roster, instances, started_at_us);
    coherence->writes_blocked = roster_has(coherence->roster, ROSTER_BLOCKING_WRITES);
    coherence->older_instance = roster_has(coherence->roster, ROSTER_OLDER);
    if (!row || !shows_heartbeat(instances, row))
        return !row;
    membership->replaced_heartbeats = db_last_insert_id(membership->db);
    track_unlisted(membership, g_array_index(instances, struct instance, 0).unlisted_ms);
    return true;
}

void membership_mark_lapsed(struct membership *membership) {
    struct roster *roster = membership->coherence->roster;
    const struct instance *self = &membership->self;
    g_autoptr(GArray) expired = roster_list(roster, ROSTER_EXPIRED);
    for (unsigned i = 0; i < expired->len; i++) {
        const struct instance *instance = &g_array_index(expired, struct instance, i);
        if (instance->id != self->id && instances_lapse(membership->db, instance, self) == DB_OK)
            LOG(LOG_INFO, "an instance stopped beating", "instance", instance->name);
    }
    bool deleted = false;
    g_autoptr(GArray) gone = roster_list(roster, ROSTER_GONE);
    for (unsigned i = 0; i < gone->len; i++)
        deleted |= instances_remove(membership->db, &g_array_index(gone, struct instance, i)) == DB_OK;
    bool clean_up_due = self->heartbeats % HEARTBEATS_PER_CLEAN_UP == 1;
    if (roster_has(roster, clean_up_due ? ROSTER_LAPSED : ROSTER_BLOCKING_WRITES))
        deleted |= instances_lapse(membership->db, NULL, self) == DB_OK;
    if (deleted)
        membership_sync(membership, NULL);
}
