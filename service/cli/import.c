/* priced import: runs the importer on a local file, and prints what it finds. */
#include "cli/command.h"
#include "cli/unfinished.h"
#include "cli/upload.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum { FAULTS_ON_A_TERMINAL = 50 };

static bool too_many_to_show(const struct import_report *report) {
    return report->faults > FAULTS_ON_A_TERMINAL && isatty(STDERR_FILENO);
}

static void print_finding(struct import_report *report, enum finding finding, unsigned line,
                          const char *message) {
    if (finding == FINDING_FAULT && too_many_to_show(report))
        return;
    const char *program = finding == FINDING_ERROR ? "priced: " : "";
    if (line)
        terminal_note("%sline %u: %s", program, line, message);
    else
        terminal_note("%s%s", program, message);
}

static void print_fault_count(const struct import_report *report) {
    if (too_many_to_show(report))
        terminal_note("These are the first %d. Add 2>faults.txt to get them all.", FAULTS_ON_A_TERMINAL);
    terminal_fail(EXIT_CODE_REFUSED, "the file has %" PRIu64 " fault%s; nothing was imported", report->faults,
                  terminal_plural(report->faults));
}

static void add_to_table(void *item, void *table) {
    const struct move *move = item;
    g_autofree char *before = answer_describe_price(field_of(move->change, "old"));
    g_autofree char *after = answer_describe_price(field_of(move->change, "new"));
    table_add(table, "%s", move->id);
    if (isnan(move->ratio))
        table_add(table, "%s", move->size > 0 ? "currency" : "new");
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
    uint64_t changes = import->tally.created + import->tally.updated;
    if (changes > import->preview->limit)
        printf("and %" PRIu64 " more; --show N lists them\n", changes - import->preview->limit);
}

/* `batch` is NULL if there is nothing to undo. */
static void print_summary(const struct command *command, const struct import *import, const char *batch) {
    if (command->json) {
        g_autoptr(cJSON) summary = import_summary(import, batch);
        answer_print(stdout, summary);
        return;
    }
    if (import->preview)
        print_preview(import);
    const struct import_tally *tally = &import->tally;
    const struct plan *plan = &import->plan;
    printf("%s: %" PRIu64 " created, %" PRIu64 " updated, %" PRIu64 " unchanged; %" PRIu64
           " row%s skipped for having no price",
           import->preview ? "Dry run, nothing written" : "Imported", tally->created, tally->updated,
           tally->unchanged, plan->without_price, terminal_plural(plan->without_price));
    if (plan->filtered)
        printf(", %" PRIu64 " left out by --where", plan->filtered);
    puts(".");
    if (batch)
        printf("To undo it: priced revert %s\n", batch);
}

static enum exit_code write_batch(const struct command *command, struct import *import) {
    const char *named = import->options->batch;
    g_autofree char *batch = named ? g_strdup(named) : unfinished_find(import->batch_prefix);
    bool continues = batch != NULL;
    if (!continues)
        batch = import_new_batch_name(import);
    if (continues || import->tally.unchanged < import->products)
        terminal_note("%s batch %s", continues && !named ? "Finishing the interrupted" : "Writing", batch);
    if (!continues)
        unfinished_add(batch);

    enum exit_code exit_code = upload_write(command->remote, import, batch);
    if (exit_code == EXIT_CODE_OK) {
        unfinished_remove(batch);
        print_summary(command, import, continues || import->wrote ? batch : NULL);
    } else if (import->wrote || (import->parts->len > 1 && exit_code != EXIT_CODE_DENIED)) {
        exit_code = terminal_fail(EXIT_CODE_UNFINISHED,
                                  "the import is not complete. Run it again to finish it, or undo what was "
                                  "written: priced revert %s",
                                  batch);
    }
    return exit_code;
}

static enum exit_code check_and_write(const struct command *command, struct import *import) {
    enum exit_code exit_code = upload_check(command->remote, import);
    if (import->plan.report->faults)
        print_fault_count(import->plan.report);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    if (!import->options->dry_run)
        return write_batch(command, import);
    print_summary(command, import, NULL);
    return EXIT_CODE_OK;
}

/* Asks the service for the list's currency. */
static enum exit_code look_up_list(const struct command *command, struct import_options *options,
                                   struct import_report *report) {
    g_autoptr(cJSON) status = NULL;
    enum exit_code exit_code = remote_call(
        command->remote, (struct exchange){.method = "GET", .path = "/status", .omit_list = true}, &status);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    const cJSON *list = cJSON_GetArrayItem(field_of(status, "lists"), 0);
    while (list && strcmp(field_text(list, "name"), command->list) != 0)
        list = list->next;
    if (!list)
        return terminal_fail(EXIT_CODE_REFUSED, "there is no list \"%s\"; `priced status` shows the lists",
                             command->list);
    bool agrees = import_options_set_list(options, command->list, field_text(list, "currency"), report);
    return agrees ? EXIT_CODE_OK : EXIT_CODE_REFUSED;
}

static enum exit_code import_file(const struct command *command, void *options) {
    struct import_report report = {.add = print_finding};
    if (!import_options_parse(options, &report))
        return EXIT_CODE_USAGE;
    enum exit_code exit_code = look_up_list(command, options, &report);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    const char *path = command->operands[0];
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!file)
        return terminal_fail(EXIT_CODE_REFUSED, "cannot read %s: %s", path, g_strerror(errno));
    struct import import;
    bool readable = import_read(&import, options, file, path, &report);
    if (file != stdin)
        fclose(file);
    exit_code = readable ? check_and_write(command, &import) : EXIT_CODE_REFUSED;
    import_clear(&import);
    return exit_code;
}

int import_main(int argc, char **argv) {
    struct import_options options = IMPORT_DEFAULTS;
    g_autoptr(GArray) flags = g_array_new(TRUE, TRUE, sizeof(GOptionEntry)); /* ends with a zeroed row */
    for (const struct import_option *option = import_option_table; option->name; option++) {
        GOptionEntry flag = {.long_name = option->name,
                             .arg = option->type,
                             .arg_data = (char *)&options + option->offset,
                             .description = option->help,
                             .arg_description = option->placeholder};
        g_array_append_val(flags, flag);
    }
    const struct usage usage = {
        .operands = "FILE",
        .description =
            "Checks a whole CSV file (- is standard input), then writes its prices as one batch that\n"
            "`priced revert` undoes. Products that are not in the file keep their prices. If an\n"
            "import is interrupted, run it again.",
        .least = 1,
        .most = 1,
        .flags = (const GOptionEntry *)(void *)flags->data,
        .run = import_file};
    int exit_code = command_run(&usage, &options, argc, argv);
    import_options_clear(&options);
    return exit_code;
}
