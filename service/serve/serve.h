/* The subcommands that talk to the stores themselves. Each returns its exit code, and sets `error` unless
 * that is 0. */
#pragma once

#include "base/settings.h"

/* The command line or a setting is wrong, so that starting again cannot help. EXIT_FAILURE is for faults
 * that a later start may not meet, such as a store that is out of reach. */
enum { EXIT_USAGE = 2 };

int serve_run(const struct settings *settings, GError **error);
int serve_migrate(const struct settings *settings, GError **error);
int serve_start_epoch(const struct settings *settings, GError **error);
