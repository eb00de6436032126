// `make bench`. Servers and stores share one core, and the load has another. Commits are durable. The sides
// of a ratio take turns for several rounds, and the ratio is that of their medians.
//
// A wrong answer fails the run. The figures go to build/bench/results.md.
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "bench/report.h"
#include "bench/servers.h"

static const struct section {
    const char *name, *title; // see report_begin_section()
    void (*run)(struct bench *);
} sections[] = {
    {"hits", NULL, bench_hits},
    {"lookup", NULL, bench_lookup},
    {"lists", NULL, bench_lists},
    {"writes", NULL, bench_writes},
    {"mixed", NULL, bench_mixed},
    {"misses", NULL, bench_misses},
    {"plans", NULL, bench_plans},
    {"boundaries", "A whole list at one instant", bench_boundaries},
    {"memory", "Memory", bench_memory},
    {"catalogue", "A whole catalogue", bench_catalogue},
    {"skus", "A whole catalogue of long SKUs", bench_long_skus},
    {"outages", "Restarts", bench_outages},
    {"redis-down", "Writes on three instances while Redis is down", bench_redis_down},
    {"overload", "Overload", bench_overload},
    {"routes", "Each route", bench_routes},
    {"commands", "Each subcommand", bench_commands},
    {"import", "Import", bench_import},
    // Last, since its writes change the catalogues that the sections share.
    {"matrix", "By catalogue and connections", bench_matrix},
};

static void choose_cores(struct bench *bench) {
    cpu_set_t allowed;
    expect(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    if (CPU_COUNT(&allowed) < 2)
        test_fail("the benchmark needs two cores");
    // The first and the last: less likely than neighbours to be two threads of one core.
    bench->server_core = -1;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET((size_t)core, &allowed))
            continue;
        bench->server_core = bench->server_core < 0 ? core : bench->server_core;
        bench->load_core = core;
    }
    pin_to(bench->load_core);
}

static void allow_many_connections(void) {
    struct rlimit files;
    expect(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 16384));
    expect(setrlimit(RLIMIT_NOFILE, &files) == 0);
}

static const char *section_names(void) {
    const char *names = "";
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        names = fmt("%s %s", names, sections[i].name);
    return fmt("%s ", names);
}

static char **parse_arguments(struct bench *bench, int argc, char **argv) {
    char **chosen = NULL;
    const GOptionEntry options[] = {
        {"seconds", 0, 0, G_OPTION_ARG_INT, &bench->seconds, "Length of one run", "N"},
        {"rounds", 0, 0, G_OPTION_ARG_INT, &bench->rounds, "Runs of each side", "N"},
        {"products", 0, 0, G_OPTION_ARG_INT, &bench->products, "Size of the large catalogues", "N"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &chosen, NULL, "SECTION..."},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        test_fail("%s", error->message);
    if (bench->seconds < 1 || bench->rounds < 1 || bench->products < 10000 || bench->products % 10000)
        test_fail("seconds and rounds must be at least 1, and products a multiple of 10,000");
    for (char **name = chosen; name && *name; name++)
        if (!strstr(section_names(), fmt(" %s ", *name)))
            test_fail("there is no section %s; choose from:%s", *name, section_names());
    return scope_own(chosen, (GDestroyNotify)g_strfreev);
}

int main(int argc, char **argv) {
    struct bench bench = {.seconds = 2, .rounds = 5, .products = 1000000};
    char **chosen = parse_arguments(&bench, argc, argv);
    bench.report = report_new(&bench);
    choose_cores(&bench);
    allow_many_connections();

    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (chosen && !g_strv_contains((const char *const *)chosen, sections[i].name))
            continue;
        size_t mark = scope_mark();
        printf("%s\n", sections[i].name);
        report_begin_section(bench.report, sections[i].title);
        sections[i].run(&bench);
        report_end_section(bench.report);
        scope_release(mark);
    }
    report_print(bench.report);
    return 0;
}
