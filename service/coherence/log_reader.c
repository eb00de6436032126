#include "coherence/log_reader.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/lists.h"

enum { ATTEMPTS = 5 };

/* Why a new epoch is due, or NULL. */
static const char *find_contradiction(const struct changelog_tail *tail, struct position cursor,
                                      uint64_t stamp) {
    if (!tail->same_server)
        return "MySQL was restarted, replaced or restored";
    if (!tail->whole)
        return "the change log lacks rows that it had";
    if (stamp > tail->head.revision)
        return "Redis holds an entry from beyond the head of the log";
    if (cursor.epoch != 0 && cursor.epoch != tail->head.epoch && tail->epoch_start <= cursor.revision)
        return "the epoch starts at a revision that has been used";
    if (cursor.epoch != 0 && tail->first.revision == cursor.revision && tail->first.nonce != cursor.nonce)
        return "the last change applied is not the one in the log";
    return NULL;
}

/* Sets `*contradiction` if the log lacks the witnessed change. False if MySQL failed. */
static bool check_witness(struct log_reader *reader, struct position witness, const char **contradiction) {
    bool contradicts = false;
    if (witness.nonce == 0 || witness.revision > REVISION_LIMIT ||
        (witness.revision == reader->verified_witness.revision &&
         witness.nonce == reader->verified_witness.nonce))
        return true;
    if (changelog_contradicts(reader->db, witness, &contradicts) != DB_OK)
        return false;
    if (contradicts)
        *contradiction = "Redis witnessed a change that is not in the log";
    else
        reader->verified_witness = witness;
    return true;
}

/* False if MySQL failed. */
static bool update_lists(struct log_reader *reader, const struct changelog_tail *tail) {
    const struct price_lists *lists = reader->coherence->lists.current; /* Only this thread replaces it. */
    if (lists->nonce == tail->lists_nonce && lists->epoch == tail->head.epoch)
        return true;
    if (lists_load(reader->db, &lists) != DB_OK)
        return false;
    snapshot_set(&reader->coherence->lists, lists);
    return true;
}

/* A contradiction ends the lease at once. It may only mean that the session is older than the tables, or that
 * the epoch is in use elsewhere. So the guard checks first, and an epoch starts if the next read agrees. */
bool log_reader_catch_up(struct log_reader *reader, struct redis_evidence evidence) {
    struct coherence *coherence = reader->coherence;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct position cursor = floors_position(coherence->floors);
        __attribute__((cleanup(changelog_tail_clear))) struct changelog_tail tail;
        enum db_result result = changelog_read(reader->db, cursor, &tail);
        const char *contradiction = find_contradiction(&tail, cursor, evidence.stamp);
        if (result != DB_OK || (!contradiction && !check_witness(reader, evidence.witness, &contradiction)))
            return false;
        if (!contradiction) {
            if (!update_lists(reader, &tail))
                return false;
            floors_apply_tail(coherence->floors, &tail, coherence->log_read_at);
            reader->previous_head = reader->last_head;
            reader->last_head = tail.head.revision;
            reader->settled = tail.settled;
            return true;
        }
        coherence->lease_ends_at = 0;
        if (attempt % 2 == 0) {
            if (!epoch_guard_check(reader->guard))
                return false;
            continue;
        }
        LOG(LOG_WARN, "starting a new epoch", "because", contradiction);
        uint64_t witnessed = evidence.witness.revision > REVISION_LIMIT ? 0 : evidence.witness.revision;
        uint64_t highest_seen = MAX(cursor.revision, MAX(evidence.stamp, witnessed));
        if (changelog_start_epoch(reader->db, tail.head.epoch, highest_seen) != DB_OK)
            return false;
    }
    return false;
}

void log_reader_settle_epoch(struct log_reader *reader) {
    struct floors *floors = reader->coherence->floors;
    floors_release(floors, reader->coherence->roster, reader->previous_head);
    uint64_t epoch = floors_position(floors).epoch;
    int64_t now = clock_ms();
    if (!reader->settled && now - floors_epoch_seen_at(floors, epoch, now) > LEASE_MS)
        reader->settled = changelog_settle(reader->db, epoch) == DB_OK;
}
