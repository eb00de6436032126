// make chaos: rounds of traffic against three instances, some calm and most under random faults. Each round's
// history is checked when it ends. Usage: chaos SEED SECONDS READS WRITES; it runs until all are reached.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "chaos/faults.h"
#include "support/lists.h"

enum { CALM_EVERY = 4, CALM_MS = 4000, STORM_MS = 8000 };

// A machine that stalls for this long is a fault too: queues overflow and Redis times out.
enum { STALL_US = 900000 };

#define HISTORY_PATH TEST_BUILD_FOLDER "/chaos-history.tsv"

struct totals {
    struct tally calm, stormy;
    size_t excused, boundaries;
};

static GArray **arrays_new(unsigned element_size) {
    GArray **arrays = scope_alloc(PRODUCTS * sizeof(GArray *));
    for (int i = 0; i < PRODUCTS; i++)
        arrays[i] = scope_own(g_array_new(false, false, element_size), (GDestroyNotify)g_array_unref);
    return arrays;
}

// "sale/start/end/name;scheduled/start|lows", where a part may be missing.
static void parse_plan(char *text, struct change *change) {
    text[strcspn(text, "|")] = '\0';
    expect(!strchr(text, ','));
    char *scheduled = strchr(text, ';');
    if (g_ascii_isdigit(*text)) {
        change->sale = cents_of(text);
        change->sale_starts_at = strtoll(strchr(text, '/') + 1, &text, 10);
        change->sale_ends_at = strtoll(text + 1, NULL, 10);
    }
    if (scheduled) {
        change->scheduled = cents_of(scheduled + 1);
        change->scheduled_at = strtoll(strchr(scheduled, '/') + 1, NULL, 10);
    }
}

static GArray **read_logs(struct world *world, struct totals *totals) {
    GArray **logs = arrays_new(sizeof(struct change));
    char *rest = (char *)db_query(
        world->db,
        "SELECT SUBSTRING_INDEX(product_id, '-', -1), revision, COALESCE(FLOOR(new_price * 100), 0), CASE "
        "WHEN source = 'schedule' THEN 0 "
        "WHEN batch LIKE 'cancel-%%' THEN %d + SUBSTRING_INDEX(SUBSTRING(batch, 9), '-', 1) "
        "WHEN source = 'api' THEN COALESCE(FLOOR(new_price), 0) "
        "WHEN source = 'revert' THEN %d + SUBSTRING_INDEX(SUBSTRING(batch, 6), '.', 1) ELSE %d END, "
        "changed_at_ms, source = 'schedule', new_sales "
        "FROM price_changes WHERE price_list = 'default' AND product_id LIKE '%u-%%' ORDER BY revision",
        CANCEL, UNDO, UNDO, world->round);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        GArray *log = logs[strtoul(line, &line, 10)];
        struct change change = {.version = strtoull(line, &line, 10)};
        change.price = (uint32_t)strtoul(line, &line, 10);
        change.write = (uint32_t)strtoul(line, &line, 10);
        change.at = strtoll(line, &line, 10);
        change.is_boundary = strtoul(line, &line, 10);
        parse_plan(g_strchug(line), &change);
        g_array_append_val(log, change);
        totals->boundaries += change.is_boundary;
    }
    return logs;
}

static void expect_sound_tables(struct db *db) {
    expect_text(
        db_query(db,
                 "SELECT batch FROM price_changes WHERE source = 'api' AND batch NOT LIKE 'cancel-%%' GROUP "
                 "BY batch HAVING COUNT(*) <> SUBSTRING_INDEX(batch, '.', -1)"),
        ""); // a bulk write is all or nothing
    expect_text(db_query(db,
                         "SELECT product_id FROM price_states AS states LEFT JOIN prices USING (price_list, "
                         "product_id) WHERE NOT states.price <=> prices.price"),
                "");
}

static void print_event(FILE *out, const struct event *event) {
    static const char *const kinds[] = {"read", "last read", "acknowledged", "refused", "unknown"};
    fprintf(out, "%" PRId64 "\t%" PRId64 "\t%u\t%s\t%u\t%" PRIu64 "\t%u\t%u\n", event->began, event->ended,
            event->instance, kinds[event->kind], event->write, event->version, event->price, event->prior);
}

static void report(const struct world *world, const GArray *history, const GArray *log,
                   const struct verdict *verdict) {
    FILE *out = fopen(HISTORY_PATH, "w");
    expect(out != NULL);
    fputs("began\tended\tinstance\tkind\twrite\tversion\tprice\tprior\n# The violation:\n", out);
    print_event(out, &verdict->culprit);
    fprintf(out, "# The faults:\n%s# The log (version, price, write, time, sale, schedule):\n",
            world->diary->str);
    for (unsigned i = 0; i < log->len; i++) {
        const struct change *change = &g_array_index(log, struct change, i);
        fprintf(out, "# %" PRIu64 " %u %u %" PRId64 " %u/%" PRId64 "/%" PRId64 " %u/%" PRId64 "\n",
                change->version, change->price, change->write, change->at, change->sale,
                change->sale_starts_at, change->sale_ends_at, change->scheduled, change->scheduled_at);
    }
    for (unsigned i = 0; i < history->len; i++)
        print_event(out, &g_array_index(history, struct event, i));
    fclose(out);
}

static size_t reads_of(const struct tally *tally) {
    return tally->gets + tally->lookup_items;
}

static size_t writes_of(const struct tally *tally) {
    return tally->puts + tally->deletes + tally->patches + tally->reverts + tally->cancels;
}

static size_t failures_of(const struct tally *tally) {
    return tally->failed_reads + tally->refused_writes + tally->unknown_writes;
}

static void run_round(struct world *world, bool calm, struct totals *totals) {
    size_t mark = scope_mark();
    g_string_truncate(world->diary, 0);
    if (calm)
        faults_add_latency(world);
    struct clients *clients = world->clients = clients_start(world->instances, world->round, world->random);
    sleep_ms(calm ? CALM_MS : 500);
    for (int64_t until = now_ms() + STORM_MS; !calm && now_ms() < until;)
        faults_run_episode(world);
    clients_stop(clients);
    eventually(db_number(world->db, "SELECT COUNT(*) FROM price_plans") == 0);
    faults_await_calm(world);
    clients_read_last(clients);

    GArray **histories = arrays_new(sizeof(struct event));
    GArray **logs = read_logs(world, totals);
    size_t failures = failures_of(&totals->calm);
    totals->calm.slowest_us = 0;
    clients_collect(clients, histories, calm ? &totals->calm : &totals->stormy);
    failures = failures_of(&totals->calm) - failures;
    if (calm && totals->calm.slowest_us >= STALL_US) {
        printf("round %u: the machine stalled, so it is judged like a round with faults\n", world->round);
        calm = false;
    }
    for (int i = 0; i < PRODUCTS; i++) {
        struct verdict verdict = checker_judge(histories[i], logs[i], calm);
        totals->excused += verdict.excused;
        if (verdict.violation == VIOLATION_NONE)
            continue;
        report(world, histories[i], logs[i], &verdict);
        test_fail("product %u-%d: %s; see %s", world->round, i, checker_describe(verdict.violation),
                  HISTORY_PATH);
    }
    expect_sound_tables(world->db);
    if (calm && failures > 0)
        test_fail("%zu requests failed in a round without faults", failures);
    scope_release(mark);
}

static void print_tally(const char *title, const struct tally *tally) {
    printf("%s\n  prices read: %zu (%zu GETs, %zu items of %zu lookups); %zu reads failed\n"
           "  writes acknowledged: %zu PUT, %zu DELETE, %zu PATCH, %zu revert, %zu cancelled sales; "
           "%zu refused, %zu unknown\n",
           title, reads_of(tally), tally->gets, tally->lookup_items, tally->lookups, tally->failed_reads,
           tally->puts, tally->deletes, tally->patches, tally->reverts, tally->cancels, tally->refused_writes,
           tally->unknown_writes);
}

int main(int argc, char **argv) {
    if (argc != 5)
        test_fail("usage: chaos SEED SECONDS READS WRITES");
    guint32 seed = (guint32)strtoul(argv[1], NULL, 10);
    int64_t least_ms = 1000 * strtol(argv[2], NULL, 10);
    size_t least_reads = strtoul(argv[3], NULL, 10);
    size_t least_writes = strtoul(argv[4], NULL, 10);
    printf("seed %u\n", seed);

    // One instance does not preload, so that it depends on Redis and on misses.
    struct stack s =
        stack_start_on(db_private(NULL), cache_start(NULL), INSTANCES - 1, LIST(WITH_ADMIN, WITH_PRELOAD));
    s.c = instance_start(s.db, s.cache, LIST(WITH_ADMIN));
    list_set(s.a, "default", "'prior_price_days':30");
    list_set(s.a, FALLING_BACK, "'currency':'CNY','fallback':'default'");
    g_autoptr(GString) diary = g_string_new(NULL);
    g_autoptr(GRand) random = g_rand_new();
    struct world world = {.db = s.db,
                          .cache = s.cache,
                          .spare_cache = cache_start(NULL),
                          .instances = {s.a, s.b, s.c},
                          .random = random,
                          .diary = diary};
    struct totals totals = {0};
    int64_t began = now_ms();
    for (size_t reads = 0, writes = 0;
         world.round < 2 || now_ms() - began < least_ms || reads < least_reads || writes < least_writes;) {
        bool calm = ++world.round % CALM_EVERY == 2;
        // Reseeded, so that a round's faults do not depend on how many episodes fitted into earlier ones.
        g_rand_set_seed_array(random, (guint32[]){seed, world.round}, 2);
        run_round(&world, calm, &totals);
        reads = reads_of(&totals.calm) + reads_of(&totals.stormy);
        writes = writes_of(&totals.calm) + writes_of(&totals.stormy);
        printf("round %u (%s) holds: %zu reads, %zu writes and %u faults after %" PRId64 " s\n", world.round,
               calm ? "calm" : "faults", reads, writes, world.faults, (now_ms() - began) / 1000);
    }
    scope_release(0); // the instances must stop cleanly, with no sanitizer's report

    print_tally("Under faults: no stale read, no acknowledged write lost, no refused write applied.",
                &totals.stormy);
    print_tally("Without faults: the same, and linearizable.", &totals.calm);
    printf("  reads left out of the order because a request took 250 ms: %zu\n", totals.excused);
    printf("Every amount and prior price followed its plan, and %zu boundaries were logged once each.\n",
           totals.boundaries);
    return 0;
}
