/* Reads every price into memory, as far as the budget goes, at start and whenever all of memory has been
 * voided. It lives on the core loop, and uses one session of the query pool at a time. */
#pragma once

#include "read/read.h"

struct preloader *preloader_new(const struct read_path *path, struct db_pool *queries);

/* Starts nothing more. True once nothing is under way. */
bool preloader_stop(struct preloader *preloader);
void preloader_free(struct preloader *preloader);
