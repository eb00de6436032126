// Runs and times priced's client subcommands.
#pragma once

#include "bench/bench.h"

struct timed {
    double seconds, peak_mb;
    const char *out;
};

// The command must succeed.
struct timed command_run(const struct instance *priced, const char *const *arguments);
// The path of a CSV file as a shop would export it, with a column that the importer does not need.
const char *command_price_file(int first, int count, int generation);
