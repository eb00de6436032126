/* The subcommands that talk to the stores themselves. Each returns false with `error` set. */
#pragma once

#include "base/settings.h"

bool serve_run(const struct settings *settings, GError **error);
bool serve_migrate(const struct settings *settings, GError **error);
bool serve_start_epoch(const struct settings *settings, GError **error);
