/* A batch's rows in the change log, read as the edits that would revert it. */
#pragma once

#include "mysql/chunk.h"
#include "mysql/client/db.h"

/* A walk through a batch's rows, oldest first. Set `name` and `lists`, and leave the rest zero. */
struct batch_walk {
    const char *name;
    const char *const *lists; /* up to a NULL, or NULL for all */
    uint64_t last;            /* the revision at which the walk ends; 0 until the batch has been found */
    uint64_t position;
    bool pruned; /* some of its rows are gone */
};

/* Sets `last` and `pruned`. */
G_GNUC_WARN_UNUSED_RESULT enum db_result batches_find(struct db *db, struct batch_walk *walk);

/* Reads the next rows, and gives an EDIT_RESTORE for each that is its product's last in the batch. It puts
 * back the price from before the unbroken run of the batch's changes that ends there. Sets `pruned` too. */
G_GNUC_WARN_UNUSED_RESULT enum db_result batches_read_chunk(struct db *db, struct batch_walk *walk,
                                                            struct edit_chunk *chunk);

/* Records that the prices which the batch has set up to `last` do not count towards a prior price. */
G_GNUC_WARN_UNUSED_RESULT enum db_result batches_note_mistake(struct db *db, const struct batch_walk *walk);

/* To be called before the log's rows below `revision` are deleted. Also forgets the batches that have no rows
 * left. */
G_GNUC_WARN_UNUSED_RESULT enum db_result batches_note_pruning(struct db *db, uint64_t revision);
