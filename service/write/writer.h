/* The write path, in five steps: lock in Redis, commit, announce, wait for the other instances, delete again
 * and unlock. The first and the last may fail, if every instance applies the write. It runs on the core loop.
 */
#pragma once

#include "coherence/pubsub.h"
#include "write/write.h"

struct writer *writer_new(const struct write_path *path, struct steps *steps, struct pubsub *pubsub);
void writer_free(struct writer *writer);
bool writer_is_idle(const struct writer *writer);

/* Any thread. The caller sets the request's fields. `done` runs within about 15 s. */
void writer_submit(struct writer *writer, struct write *write);

/* The Redis lock of `key` may have come free. */
void writer_note_unlock(struct writer *writer, struct key key);

/* An instance may have applied more of the log, or left the roster. */
void writer_note_progress(struct writer *writer);
