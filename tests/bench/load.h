// One timed run of load against a server, and the checks of its answers.
//
// wrk counts every answer that is not a success, and one is enough to fail the benchmark. Bodies are checked
// by a probe that reads alongside it, since parsing them all would make wrk the limit.
#pragma once

#include "bench/report.h"
#include "bench/servers.h"

struct load {
    const struct instance *server;
    const struct catalogue *catalogue;
    const char *path;   // with "{id}" in it; NULL: the price route
    int products;       // 0: the whole catalogue
    const char *order;  // "uniform" (NULL), "skewed", "once" for no product twice, or "scattered" lookups
    int connections;    // 0: 64
    double write_share; // from 0 to 1
    int lookup_ids;     // above 0: lookups of this many
    const char *source; // what Cache-Status must contain in 99% of the probe's answers
    bool reads_with_token;
};

// Runs it for the benchmark's seconds, and records the run under the side's name.
struct run load_run(const struct bench *bench, const char *side, struct load load);
// For a caller that watches the server itself: reads, unchecked, until load_stop(), which counts the
// failures.
struct process *load_start(struct load load, int longest_seconds);
double load_stop(struct process *wrk);
// Like load_run(), for one-row UPDATEs in autocommit, sent straight to the MySQL of a catalogue for the lab.
void load_bare_updates(const struct bench *bench, const char *side, const struct catalogue *catalogue,
                       int connections);

// A connection to the catalogue's MySQL as the instances make it; the scope closes it.
void *load_connect(const struct catalogue *catalogue);
double seconds_now(void);
