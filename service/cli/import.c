/* priced import: runs the importer on a local file, and prints what it finds. */
#include "base/random.h"
#include "cli/command.h"
#include "cli/summary.h"
#include "cli/unfinished.h"
#include "cli/upload.h"

#include <errno.h>
#include <inttypes.h>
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

static enum exit_code write_batch(const struct command *command, struct import *import) {
    const char *named = import->options->batch;
    g_autofree char *batch = named ? g_strdup(named) : unfinished_find(import->batch_prefix);
    bool continues = batch != NULL;
    if (!continues)
        batch = import_new_batch_name(import);
    if (continues || import_changes(import))
        terminal_note("%s batch %s", continues && !named ? "Finishing the interrupted" : "Writing", batch);
    if (!continues && import_changes(import))
        unfinished_add(batch);

    enum exit_code exit_code = upload_write(command->remote, import, batch);
    bool unfinished = exit_code == EXIT_CODE_UNFINISHED;
    if (exit_code == EXIT_CODE_OK || (!continues && !unfinished))
        unfinished_remove(batch);
    summary_print(import, continues || import->wrote || unfinished ? batch : NULL, command->json);
    if (unfinished)
        terminal_fail(exit_code,
                      "the import is not complete. Run it again to finish it, or undo what was written: "
                      "priced revert %s",
                      batch);
    return exit_code;
}

/* The check only reads. A dry run of these prices shows whether the service would take the real ones. */
static enum exit_code try_writing(const struct command *command, const char *prices) {
    g_autofree char *body = g_strdup_printf("{\"prices\":[%s]}", prices);
    g_autoptr(cJSON) answer = NULL;
    return remote_call(command->remote,
                       (struct exchange){.method = "PATCH", .path = "/prices?dry_run=true", .body = body},
                       &answer);
}

/* Named sales and scheduled prices are refused during an upgrade, which must not show only half way. */
static enum exit_code try_new_format(const struct command *command, const struct price_list *list) {
    g_autofree char *price = g_strdup_printf("{\"product_id\":\"none-%016" PRIx64 "\",\"regular_price\":1,"
                                             "\"currency\":\"%s\",\"sale\":{\"name\":\"none\",\"price\":1}}",
                                             random_id(), list->currency ? list->currency->code : "EUR");
    return try_writing(command, price);
}

static enum exit_code check_and_write(const struct command *command, struct import *import) {
    enum exit_code exit_code = upload_check(command->remote, import);
    if (exit_code == EXIT_CODE_OK && import->needs_new_format) {
        exit_code = try_new_format(command, &import->options->list);
        import->result = exit_code == EXIT_CODE_OK ? IMPORT_OK : IMPORT_FAILED;
    }
    if (exit_code == EXIT_CODE_OK && !import->options->dry_run)
        return write_batch(command, import);
    if (import->result == IMPORT_REFUSED && import->input.report->faults)
        print_fault_count(import->input.report);
    else if (import->result == IMPORT_GUARDED || import->result == IMPORT_CONFLICT)
        terminal_note("Nothing was imported.");
    summary_print(import, NULL, command->json);
    return exit_code;
}

/* What an import needs of a list. */
static struct price_list read_list(const cJSON *json) {
    const char *code = field_text(json, "currency");
    double max_move = cJSON_GetNumberValue(field_of(json, "max_move"));
    struct price_list list = {.currency = currency_find(code, strlen(code)),
                              .max_move = max_move > 1 ? (money)(max_move * MONEY_ONE + 0.5) : 0};
    g_strlcpy(list.name, field_text(json, "name"), sizeof list.name);
    return list;
}

/* Asks the service for the list's rules, and for the names of the other lists that the token is for. */
static enum exit_code look_up_list(const struct command *command, struct import_options *options,
                                   GPtrArray *others, struct import_report *report) {
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(
        command->remote, (struct exchange){.method = "GET", .path = "/lists", .omit_list = true}, &answer);
    if (exit_code == EXIT_CODE_OK)
        exit_code = try_writing(command, "");
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    struct price_list chosen = {0};
    for (const cJSON *list = cJSON_GetArrayItem(field_of(answer, "lists"), 0); list; list = list->next) {
        if (strcmp(field_text(list, "name"), command->list) == 0)
            chosen = read_list(list);
        else
            g_ptr_array_add(others, g_strdup(field_text(list, "name")));
    }
    g_ptr_array_add(others, NULL);
    if (!chosen.currency && !price_list_is_default(&chosen))
        return terminal_fail(EXIT_CODE_REFUSED, "there is no list \"%s\"; `priced lists` shows them",
                             command->list);
    return import_options_set_list(options, &chosen, report) ? EXIT_CODE_OK : EXIT_CODE_REFUSED;
}

static enum exit_code import_file(const struct command *command, void *flags) {
    struct import_options *options = flags;
    struct import_report report = {.add = print_finding};
    if (!import_options_parse(options, &report))
        return EXIT_CODE_USAGE;
    g_autoptr(GPtrArray) other_lists = g_ptr_array_new_with_free_func(g_free);
    enum exit_code exit_code = look_up_list(command, options, other_lists, &report);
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
    if (!command->names_list)
        import.other_lists = (const char *const *)other_lists->pdata;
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
            "`priced revert` undoes. It stops if a price would become zero, move far or change its\n"
            "currency. If an import is interrupted, run it again.",
        .least = 1,
        .most = 1,
        .flags = (const GOptionEntry *)(void *)flags->data,
        .run = import_file};
    int exit_code = command_run(&usage, &options, argc, argv);
    import_options_clear(&options);
    return exit_code;
}
