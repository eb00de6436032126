/* Keeps the pinned products loaded, whether or not anybody asks for them. It lives on the core loop. */
#pragma once

#include "read/read.h"

struct pin_loader *pin_loader_new(const struct read_path *path, struct db_pool *queries);

/* Starts nothing more. True once nothing is under way. */
bool pin_loader_stop(struct pin_loader *loader);
void pin_loader_free(struct pin_loader *loader);
