#include "cli/batch.h"
#include "cli/changes.h"

#include <inttypes.h>

enum { DEFAULT_BATCHES = 20 };

static enum exit_code show_batch(void *table, const cJSON *batch) {
    if (!table) {
        answer_print(stdout, batch);
        return EXIT_CODE_OK;
    }
    g_autoptr(GString) lists = g_string_new(NULL);
    for (const cJSON *list = cJSON_GetArrayItem(field_of(batch, "lists"), 0); list; list = list->next)
        g_string_append_printf(lists, "%s%s", lists->len ? "," : "",
                               cJSON_IsString(list) ? list->valuestring : "");
    table_add(table, "%s", field_text(batch, "started_at"));
    table_add(table, "%s", field_text(batch, "batch"));
    table_add(table, "%" PRIu64, field_number(batch, "changes"));
    table_add(table, "%s", lists->str);
    table_add(table, "%s", field_text(batch, "actor"));
    table_add(table, "%s", field_text(batch, "reason"));
    return EXIT_CODE_OK;
}

static enum exit_code list_batches(const struct command *command, uint64_t limit) {
    struct table *table = command->json ? NULL : table_new("STARTED\tBATCH\tCHANGES\tLISTS\tWHO\tREASON");
    enum exit_code exit_code =
        remote_each_item(command->remote, "/batches", "batches", limit, show_batch, table);
    if (table)
        table_finish(table);
    return exit_code;
}

static enum exit_code show(const struct command *command, void *flags) {
    int limit = *(const int *)flags;
    if (!command->operands[0])
        return list_batches(command, limit == G_MAXINT ? DEFAULT_BATCHES : (uint64_t)limit);
    g_autofree char *path = batch_path(command->operands[0], "/changes");
    uint64_t shown;
    return path ? changes_show(command, path, (uint64_t)limit, true, &shown) : EXIT_CODE_USAGE;
}

int batches_main(int argc, char **argv) {
    int limit = G_MAXINT;
    const GOptionEntry flags[] = {
        FLAG_COUNT("limit", &limit, "Show only N; 0 is all [20 batches, or all of a batch's changes]"), {0}};
    const struct usage usage = {
        .operands = "[BATCH]",
        .description = "Shows the imports, bulk writes and reverts, newest first, or the changes of one.",
        .most = 1,
        .flags = flags,
        .run = show};
    return command_run(&usage, &limit, argc, argv);
}
