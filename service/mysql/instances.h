/* The roster's table, price_instances. Each running instance has a row, whose `beat` counts its heartbeats.
 */
#pragma once

#include "mysql/client/db.h"

enum { INSTANCE_NAME_SIZE = 129 };

/* The stored format that this release understands. It is raised when an earlier release could not read, or
 * would ignore, something that this one writes. */
enum { STORED_FORMAT = 2 };

/* The columns are described in sql/. A row of schema 1 has 0 in those from `address` on. */
struct instance {
    uint64_t id, heartbeats;
    int64_t lease_ms; /* 0: the row has lapsed */
    uint64_t epoch, applied;
    uint64_t address, redis_address, redis_servers;
    int64_t fallback_ms, history_days;
    unsigned format;
    bool polling;
    char name[INSTANCE_NAME_SIZE];

    /* From prices_revision, so the same in each row of one read. */
    uint64_t unlocked_head;
    int64_t unlisted_ms; /* for how much longer an instance that has no row may be serving */
};

#define NOW_MS "FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)"
#define UNLISTED_MS "GREATEST(unlisted_until_ms - " NOW_MS ", 0)"
#define INSTANCES_QUERY                                                                                   \
    "/* roster */ SELECT i.id, beat, IF(lapsed, 0, lease_ms), i.epoch, applied, address, redis_address, " \
    "redis_servers, fallback_ms, history_days, format, polling, name, unlocked_head, " UNLISTED_MS        \
    " FROM price_instances AS i LEFT JOIN prices_revision AS r ON r.id = 1"

/* Adds a row of INSTANCES_QUERY to a GArray of `struct instance`. */
void instances_add_row(void *array, const struct db_row *row);

/* Commits `self`, unless it is NULL, and then appends the roster to `array`. An empty
 * table stays empty without `even_if_empty`. db_last_insert_id() then gives the count of heartbeats that the
 * row had before. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_exchange(struct db *db, const struct instance *self,
                                                            bool even_if_empty, GArray *array);

/* Counts the instances that have sent a heartbeat lately. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_count_beating(struct db *db, int64_t within_ms,
                                                                 uint64_t *count);

/* Deletes the row unless it has had a heartbeat since. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_remove(struct db *db, const struct instance *instance);

/* Marks the row of `expired` as lapsed, unless that is NULL or has had a heartbeat since. Then deletes the
 * lapsed rows that a restore has brought. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_lapse(struct db *db, const struct instance *expired,
                                                         const struct instance *self);

/* Records that an instance which has no row may be serving for that long from now. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_note_unlisted(struct db *db, int64_t for_ms);

/* On an operator's word that they are gone, forgets the instances that have no row, or have had no heartbeat
 * for `silent_ms`. */
G_GNUC_WARN_UNUSED_RESULT enum db_result instances_forget_silent(struct db *db, int64_t silent_ms);
