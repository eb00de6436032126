#include "base/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

enum kind { COUNTER, GAUGE, MILLISECONDS, HISTOGRAM };

static const struct description {
    enum kind kind;
    const char *name, *labels, *help;
} descriptions[] = {
#define X(id, kind, name, labels, help) {kind, name, labels, help},
    METRICS(X)
#undef X
};

static const int64_t bucket_limits_us[] = {50,    100,   250,    500,    1000,   2500,    5000,    10000,
                                           25000, 50000, 100000, 250000, 500000, 1000000, 2500000, 5000000};

enum { BUCKETS = G_N_ELEMENTS(bucket_limits_us) + 1, SHARDS = 512, CACHE_LINE = 64 };

/* Threads add to different shards, so that counting a hit moves no cache line between cores. There are
 * more than the settings allow threads. The first is for metric_set(). */
static struct shard {
    _Alignas(CACHE_LINE) _Atomic int64_t values[METRIC_COUNT];
    _Atomic int64_t buckets[METRIC_COUNT][BUCKETS];
} shards[SHARDS];

static atomic_uint threads;

static size_t shards_in_use(void) {
    return MIN(threads + 1, SHARDS);
}

static struct shard *own_shard(void) {
    static _Thread_local struct shard *own;
    if (!own)
        own = &shards[1 + threads++ % (SHARDS - 1)];
    return own;
}

void metric_add(enum metric metric, int64_t amount) {
    atomic_fetch_add_explicit(&own_shard()->values[metric], amount, memory_order_relaxed);
}

void metric_set(enum metric metric, int64_t value) {
    shards[0].values[metric] = value;
}

void metric_observe(enum metric histogram, int64_t microseconds) {
    size_t bucket = 0;
    while (bucket < BUCKETS - 1 && microseconds > bucket_limits_us[bucket])
        bucket++;
    atomic_fetch_add_explicit(&own_shard()->buckets[histogram][bucket], 1, memory_order_relaxed);
    metric_add(histogram, microseconds);
}

int64_t metric_value(enum metric metric) {
    int64_t sum = 0;
    for (size_t i = 0, used = shards_in_use(); i < used; i++)
        sum += shards[i].values[metric];
    return sum;
}

static void append_series(GString *out, const struct description *metric, const char *suffix) {
    g_string_append_printf(out, *metric->labels ? "priced_%s%s{%s} " : "priced_%s%s%s ", metric->name, suffix,
                           metric->labels);
}

static void append_histogram(GString *out, enum metric metric) {
    const struct description *about = &descriptions[metric];
    int64_t count = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        for (size_t i = 0, used = shards_in_use(); i < used; i++)
            count += shards[i].buckets[metric][bucket];
        char limit[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (bucket < BUCKETS - 1)
            g_ascii_formatd(limit, sizeof limit, "%g", (double)bucket_limits_us[bucket] / 1e6);
        g_string_append_printf(out, "priced_%s_bucket{%s%sle=\"%s\"} %" PRId64 "\n", about->name,
                               about->labels, *about->labels ? "," : "", limit, count);
    }
    append_series(out, about, "_sum");
    g_string_append_printf(out, "%.6f\n", (double)metric_value(metric) / 1e6);
    append_series(out, about, "_count");
    g_string_append_printf(out, "%" PRId64 "\n", count);
}

void metrics_append(GString *out) {
    static const char *const type_names[] = {"counter", "gauge", "gauge", "histogram"};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct description *about = &descriptions[metric];
        if (*about->help)
            g_string_append_printf(out, "# HELP priced_%s %s\n# TYPE priced_%s %s\n", about->name,
                                   about->help, about->name, type_names[about->kind]);
        if (about->kind == HISTOGRAM) {
            append_histogram(out, metric);
            continue;
        }
        append_series(out, about, "");
        if (about->kind == MILLISECONDS)
            g_string_append_printf(out, "%.3f\n", (double)metric_value(metric) / 1e3);
        else
            g_string_append_printf(out, "%" PRId64 "\n", metric_value(metric));
    }
}
