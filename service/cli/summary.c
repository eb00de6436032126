#include "cli/summary.h"

#include "cli/answer.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <math.h>

static void add_to_table(void *item, void *table) {
    const struct move *move = item;
    g_autofree char *before = preview_describe(&move->before);
    g_autofree char *after = preview_describe(&move->after);
    table_add(table, "%s", move->id);
    if (!move->after.currency)
        table_add(table, "deleted");
    else if (isnan(move->ratio))
        table_add(table, "%s", move->before.currency ? "currency" : "new");
    else if (isinf(move->ratio))
        table_add(table, "was free");
    else
        table_add(table, "%+.1f%%", (move->ratio - 1) * 100);
    table_add(table, "%s", before);
    table_add(table, "%s", after);
}

static void print_preview(const struct import *import) {
    struct table *table = table_new("PRODUCT\tMOVE\tOLD\tNEW");
    g_sequence_foreach(import->preview->moves, add_to_table, table);
    table_finish(table);
    if (import_changes(import) > import->preview->limit)
        printf("and %" PRIu64 " more; --show N lists them\n",
               import_changes(import) - import->preview->limit);
}

static void print_count(uint64_t count, const char *what) {
    if (count)
        printf(", %" PRIu64 " %s", count, what);
}

static void print_counts(const struct import *import) {
    const struct import_tally *tally = &import->tally;
    const struct input *input = &import->input;
    printf("%s: %" PRIu64 " created, %" PRIu64 " updated, %" PRIu64 " unchanged",
           import->preview ? "Dry run, nothing written" : "Imported", tally->created, tally->updated,
           tally->unchanged);
    if (import->options->delete_missing)
        printf(", %" PRIu64 " deleted", tally->deleted);
    print_count(import->kept, "missing but kept");
    printf("; %" PRIu64 " row%s skipped for having no price", input->without_price,
           terminal_plural(input->without_price));
    print_count(input->without_id, "for having no id");
    print_count(input->bad + import->refused, "for faults");
    print_count(import->conflicts, "for version conflicts");
    print_count(import->not_in_list, "by --update-only");
    print_count(input->filtered, "left out by --where");
    puts(".");
}

static void print_start(const struct outlook_start *start, GTimeZone *zone) {
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(start->at / 1000);
    g_autoptr(GDateTime) local = zone ? g_date_time_to_timezone(utc, zone) : NULL;
    g_autofree char *time = g_date_time_format(local ? local : utc, "%F %T %:z");
    printf("Starting %s: %" PRIu64 " regular price%s, %" PRIu64 " sale%s.\n", time, start->prices,
           terminal_plural(start->prices), start->sales, terminal_plural(start->sales));
}

static void print_outlook(const struct outlook *outlook, GTimeZone *zone) {
    if (outlook->sales_starting_now || outlook->sales_without_end)
        printf("New sales: %" PRIu64 " starting now, %" PRIu64 " never ending.\n",
               outlook->sales_starting_now, outlook->sales_without_end);
    uint64_t others = outlook->scheduled + outlook->sales_starting_later;
    for (size_t i = 0; i < outlook->start_count; i++) {
        print_start(&outlook->starts[i], zone);
        others -= outlook->starts[i].prices + outlook->starts[i].sales;
    }
    if (others)
        printf("Starting later still: %" PRIu64 ".\n", others);
    if (outlook->sales_never_charged)
        printf("Sales that will never be charged, since they are not below the regular price: %" PRIu64 ".\n",
               outlook->sales_never_charged);
}

void summary_print(const struct import *import, const char *batch, bool json) {
    if (json) {
        g_autoptr(cJSON) summary = import_summary(import, batch);
        answer_print(stdout, summary);
    }
    if (json || import->result != IMPORT_OK)
        return;
    if (import->preview)
        print_preview(import);
    print_counts(import);
    print_outlook(&import->outlook, import->options->calendar.zone);
    if (import->similar_ids)
        printf("New ids that differ from one in the list only by case or outer spaces: %" PRIu64 ".\n",
               import->similar_ids);
    if (batch)
        printf("To undo it: priced revert %s\n", batch);
}
