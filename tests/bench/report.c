#include "bench/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER TEST_BUILD_FOLDER "/bench"

struct recorded {
    const char *side; // interned
    struct run run;
};

struct report {
    GString *method, *ratios, *rates, *sections;
    bool titled;  // the current section
    GArray *runs; // of struct recorded, for the current section
};

static const char *first_match(const char *pattern, const char *text) {
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, 0, 0);
    return fmt("%s", parts[0] && parts[1] ? parts[1] : "unknown");
}

static void release_report(void *thing) {
    struct report *report = thing;
    g_string_free(report->method, true);
    g_string_free(report->ratios, true);
    g_string_free(report->rates, true);
    g_string_free(report->sections, true);
    g_array_unref(report->runs);
}

struct report *report_new(const struct bench *bench) {
    struct report *report = scope_alloc(sizeof *report);
    *report = (struct report){
        .method = g_string_new(NULL),
        .ratios = g_string_new("## Ratios\n\n| Comparison | Ratio |\n|---|--:|\n"),
        .rates = g_string_new("## Rates\n\n| | Per second | Mean ms | p99 ms |\n|---|--:|--:|--:|\n"),
        .sections = g_string_new(NULL),
        .runs = g_array_new(false, false, sizeof(struct recorded)),
    };
    g_string_printf(report->method,
                    "`make bench SECONDS=%d ROUNDS=%d PRODUCTS=%d` on %s, %u cores. Medians; 64 connections "
                    "unless said otherwise.\n",
                    bench->seconds, bench->rounds, bench->products,
                    first_match("model name\\s*: (.*)", file_text("/proc/cpuinfo")), g_get_num_processors());
    return scope_own(report, release_report);
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_numbers);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double percentile(GArray *doubles, unsigned percent) {
    g_array_sort(doubles, compare_numbers);
    return doubles->len ? g_array_index(doubles, double, doubles->len *percent / 100) : 0;
}

const char *thousands(double number) {
    GString *text = g_string_new(fmt("%.0f", number));
    for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return scope_own(g_string_free(text, false), g_free);
}

static double field_median(const struct report *report, const char *side, size_t offset) {
    double *values = scope_alloc(report->runs->len * sizeof *values);
    size_t count = 0;
    for (guint i = 0; i < report->runs->len; i++) {
        const struct recorded *recorded = &g_array_index(report->runs, struct recorded, i);
        if (g_str_equal(recorded->side, side))
            values[count++] = G_STRUCT_MEMBER(double, &recorded->run, offset);
    }
    expect(count > 0);
    return median(values, count);
}

struct run report_median(const struct report *report, const char *side) {
    struct run run = {0};
    for (size_t offset = 0; offset < sizeof run; offset += sizeof(double))
        G_STRUCT_MEMBER(double, &run, offset) = field_median(report, side, offset);
    return run;
}

static const char *cell(double value, int decimals, const char *unit) {
    return value > 0 ? fmt("%.*f%s", decimals, value, unit) : "";
}

void report_run(struct report *report, const char *side, struct run run) {
    struct recorded recorded = {g_intern_string(side), run};
    g_array_append_val(report->runs, recorded);
    printf("  %-58s %9s/s  p99 %9s  server %4s  load %4s\n", side, thousands(run.rate),
           cell(run.p99_ms, 2, " ms"), cell(run.server_busy, 0, "%"), cell(run.load_busy, 0, "%"));
}

void report_line(struct report *report, const char *line) {
    g_string_append_printf(report->sections, "%s\n", line);
    printf("  %s\n", line);
}

void report_ratio(struct report *report, const char *label, double ratio) {
    g_string_append_printf(report->ratios, "| %s | %.2f |\n", label, ratio);
}

void report_faster(struct report *report, const char *side, const char *baseline) {
    double ratio = report_median(report, side).rate / report_median(report, baseline).rate;
    report_ratio(report, fmt("%s ÷ %s", side, baseline), ratio);
}

void report_begin_section(struct report *report, const char *title) {
    report->titled = title != NULL;
    if (title)
        g_string_append_printf(report->sections, "\n## %s\n\n", title);
    g_array_set_size(report->runs, 0);
}

// One row for each side. A baseline that several sections run keeps its first.
static void add_rates(struct report *report) {
    for (guint i = 0; i < report->runs->len; i++) {
        const char *side = g_array_index(report->runs, struct recorded, i).side;
        if (strstr(report->rates->str, fmt("\n| %s |", side)))
            continue;
        struct run run = report_median(report, side);
        g_string_append_printf(report->rates, "| %s | %s | %s | %s |\n", side,
                               run.rate > 0 ? thousands(run.rate) : "", cell(run.mean_ms, 2, ""),
                               cell(run.p99_ms, 2, ""));
    }
}

void report_end_section(struct report *report) {
    if (!report->titled)
        add_rates(report);
    const char *page = fmt("%s\n%s\n%s%s", report->method->str, report->ratios->str, report->rates->str,
                           report->sections->str);
    expect(g_mkdir_with_parents(FOLDER, 0755) == 0);
    expect(g_file_set_contents(FOLDER "/results.md", page, -1, NULL));
}

void report_print(const struct report *report) {
    printf("\n%s\nEvery figure: " FOLDER "/results.md\n", report->ratios->str);
}
