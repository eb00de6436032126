/* The read path on one worker: memory, then Redis, then the rebuilder; and the same for each fallback. */
#pragma once

#include "read/read.h"

/* Free with g_free(). */
struct reader *reader_new(const struct read_path *path, struct steps *steps, struct loop *loop);

/* The caller sets the items' keys and the fields down to `done`; `now` is no earlier than the request.
 * True if the results are in already. Otherwise `done` runs later on the worker, within a few seconds. */
bool reader_read(struct reader *reader, struct read *read, int64_t now);
