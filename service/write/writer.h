/* The write path: lock, commit, wait for the instances, delete again, answer. It lives on the core loop. */
#pragma once

#include "coherence/pubsub.h"
#include "write/write.h"

struct writer *writer_new(const struct write_path *path, struct steps *steps, struct pubsub *pubsub);
void writer_free(struct writer *writer);
bool writer_is_idle(const struct writer *writer);

/* Any thread. The caller sets the fields down to `done`, which runs within about 15 s. */
void writer_submit(struct writer *writer, struct write *write);

void writer_wake(struct writer *writer, struct key key);
void writer_note_progress(struct writer *writer);
