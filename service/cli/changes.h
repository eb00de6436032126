/* Shows the changes of a product or of a batch. */
#pragma once

#include "cli/command.h"

/* Prints `limit` of the changes at `path`, or all if that is 0, and counts them in `shown`. */
enum exit_code changes_show(const struct command *command, const char *path, uint64_t limit, bool of_batch,
                            uint64_t *shown);
