/* Reads the change log into the floors, and the lists when they have changed. If the log contradicts what
 * this instance or Redis has seen of it, MySQL has lost writes, and this starts a new epoch. For the
 * heartbeat's thread. */
#pragma once

#include "coherence/epoch_guard.h"

/* Set the first three, and leave the rest zero. */
struct log_reader {
    struct coherence *coherence;
    struct db *db;
    struct epoch_guard *guard;
    struct position verified_witness;
    uint64_t last_head, previous_head; /* that the last two reads reached */
    bool settled;
};

/* What Redis has shown of the log. It is gathered before the log is read, so an intact log includes it. */
struct redis_evidence {
    struct position witness;
    uint64_t stamp;
};

/* False unless the floors have reached the head of the log. */
bool log_reader_catch_up(struct log_reader *reader, struct redis_evidence evidence);

/* To be called right after a heartbeat, which has read the roster between the last two reads of the log.
 * Releases the prices that the earlier read found. Once every lease from before the current epoch has run
 * out, records that in MySQL. */
void log_reader_settle_epoch(struct log_reader *reader);
