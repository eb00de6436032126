/* GET /changes, on one worker's loop. A request that waits for a change is a long poll. A worker runs one
 * query at a time, for all the polls that ask the same, so polls cannot crowd out MySQL's other work. */
#pragma once

#include "http/common/api.h"

struct feed *feed_new(const struct worker_context *worker, const struct api *api);

/* Once the loop has stopped and the query pool is gone. */
void feed_free(struct feed *feed);
