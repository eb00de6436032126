// Collects the runs of each side, and writes build/bench/results.md after every section. Its headings and
// tables are those of docs/performance.md.
#pragma once

#include "bench/bench.h"

// Zero stands for "not measured".
struct run {
    double count; // of requests
    double rate;  // per second
    double mean_ms, p99_ms;
    double probe_p99_ms;
    double server_busy, load_busy; // percent of each core; a ratio means little when the load is the limit
};

struct report *report_new(const struct bench *bench);
// A section with a title writes its own lines under it. The runs of one without go into the table of rates.
void report_begin_section(struct report *report, const char *title);
void report_end_section(struct report *report);
void report_print(const struct report *report);

void report_run(struct report *report, const char *side, struct run run);
// Each field's median over the side's runs in this section.
struct run report_median(const struct report *report, const char *side);
// A line of Markdown in this section, for what is not a run.
void report_line(struct report *report, const char *line);

// A row of the table of ratios.
void report_ratio(struct report *report, const char *label, double ratio);
// The usual ratio: one side's median rate over another's.
void report_faster(struct report *report, const char *side, const char *baseline);

double median(double *values, size_t count);          // sorts them
double percentile(GArray *doubles, unsigned percent); // likewise; 0 if there are none
const char *thousands(double number);                 // "1,000,000"
