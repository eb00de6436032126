// The benchmark's settings and its sections. Each section starts the servers that it needs, and they stop
// when it ends.
#pragma once

#include "support/stack.h"

struct bench {
    int seconds;  // of one run
    int rounds;   // in which the sides of a ratio take turns
    int products; // in the large catalogues
    int server_core, load_core;
    struct report *report;
    struct catalogue *large[2]; // by id style; kept between sections, since filling one is slow
};

void bench_hits(struct bench *bench);
void bench_misses(struct bench *bench);
void bench_lookup(struct bench *bench);
void bench_lists(struct bench *bench);
void bench_matrix(struct bench *bench);
void bench_writes(struct bench *bench);
void bench_mixed(struct bench *bench);
void bench_plans(struct bench *bench);
void bench_boundaries(struct bench *bench);
void bench_routes(struct bench *bench);
void bench_commands(struct bench *bench);
void bench_import(struct bench *bench);
void bench_memory(struct bench *bench);
void bench_catalogue(struct bench *bench);
void bench_long_skus(struct bench *bench);
void bench_outages(struct bench *bench);
void bench_redis_down(struct bench *bench);
void bench_overload(struct bench *bench);
