// Times every client subcommand, on a small and a large catalogue.
#include "bench/command.h"
#include "bench/load.h"

enum { GET, SET, HISTORY, DELETE, STATUS, WARM, IMPORT, REVERT, EXPORT, COMMANDS };

// Writes go to products past the end of the catalogue. A whole export is slow, so it runs once.
static void time_commands(const struct bench *bench, const struct catalogue *catalogue, double *ms) {
    size_t mark = scope_mark();
    struct instance *priced = serve(bench, catalogue, NULL);
    await_metric(priced, "priced_sweeps_total", 1); // It shares the core, and outlasts the preload.
    const char *spare = catalogue_id(catalogue, catalogue->products + 2000); // no other section writes it
    const char *file = command_price_file(catalogue->products + 2001, 1000, 1);
    size_t rounds = (size_t)bench->rounds;
    double *seconds = scope_alloc(COMMANDS * rounds * sizeof *seconds);
    for (size_t round = 0; round < rounds; round++) {
        double *slot = seconds + round;
        struct timed get = command_run(priced, LIST("get", "1"));
        expect_contains(get.out, "1001.00");
        slot[GET * rounds] = get.seconds;
        slot[SET * rounds] = command_run(priced, LIST("set", spare, "10")).seconds;
        slot[HISTORY * rounds] = command_run(priced, LIST("history", spare)).seconds;
        slot[DELETE * rounds] = command_run(priced, LIST("delete", spare)).seconds;
        slot[STATUS * rounds] = command_run(priced, LIST("status")).seconds;
        slot[WARM * rounds] = command_run(priced, LIST("warm", "1", "2", "3")).seconds;
        slot[IMPORT * rounds] = command_run(priced, LIST("import", file)).seconds;
        const char *history =
            fmt("%s/history", price_path(catalogue_id(catalogue, catalogue->products + 2001)));
        const char *batch = reply_text(expect_status(api(priced, "GET", history), 200), "/changes/0/batch");
        slot[REVERT * rounds] = command_run(priced, LIST("revert", batch)).seconds;
    }
    for (size_t command = 0; command < EXPORT; command++)
        ms[command] = 1000 * median(seconds + command * rounds, rounds);
    struct timed export = command_run(priced, LIST("export"));
    expect_contains(export.out, fmt("\n%d,", catalogue->products));
    ms[EXPORT] = 1000 * export.seconds;
    scope_release(mark);
}

void bench_commands(struct bench *bench) {
    static const char *const names[COMMANDS] = {
        [GET] = "get",
        [SET] = "set",
        [HISTORY] = "history",
        [DELETE] = "delete",
        [STATUS] = "status",
        [WARM] = "warm, 3 ids",
        [IMPORT] = "import, 1,000 rows",
        [REVERT] = "revert, 1,000 rows",
        [EXPORT] = "export, everything",
    };
    double small[COMMANDS];
    double large[COMMANDS];
    time_commands(bench, catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS), small);
    time_commands(bench, catalogue_large(bench, NUMERIC_IDS), large);
    report_line(bench->report, fmt("| Median ms, from start to exit | %s products | %s products |",
                                   thousands(SMALL_CATALOGUE), thousands(bench->products)));
    report_line(bench->report, "|---|--:|--:|");
    for (int i = 0; i < COMMANDS; i++)
        report_line(bench->report, fmt("| %s | %.1f | %.1f |", names[i], small[i], large[i]));
}
