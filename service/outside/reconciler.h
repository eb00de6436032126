/* The thread that stands for election, and that logs the backlog's outside edits as writes would be. */
#pragma once

/* Takes a `struct watch *`, and returns once that is stopping. */
void *reconciler_run(void *context);
