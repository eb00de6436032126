#include "cli/command.h"

#include <inttypes.h>

static const char *state_of(const cJSON *status, const char *store) {
    return field_is_true(field_of(status, store), "up") ? "up" : "DOWN";
}

static void show_status(const cJSON *status) {
    struct table *table = table_new("MYSQL\tREDIS\tLEASE\tOUTSIDE EDITS\tREVISION\tVERSION");
    table_add(table, "%s", state_of(status, "mysql"));
    table_add(table, "%s", state_of(status, "redis"));
    table_add(table, "%s", field_is_true(status, "leased") ? "held" : "LOST");
    table_add(table, "%s", field_text(field_of(status, "outside"), "mode"));
    table_add(table, "%" PRIu64, field_number(status, "revision"));
    table_add(table, "%s", field_text(status, "version"));
    table_finish(table);
    for (const char *const *store = (const char *const[]){"MySQL", "Redis", NULL}; *store; store++) {
        g_autofree char *field = g_ascii_strdown(*store, -1);
        if (field_of(field_of(status, field), "cause"))
            terminal_note("%s: %s", *store, field_text(field_of(status, field), "cause"));
    }

    putchar('\n');
    table = table_new("INSTANCE\tREVISION");
    const cJSON *instances = field_of(status, "instances");
    const cJSON *item;
    cJSON_ArrayForEach(item, instances) {
        table_add(table, "%s%s", field_text(item, "name"), field_is_true(item, "self") ? " (answering)" : "");
        table_add(table, "%" PRIu64, field_number(item, "revision"));
    }
    table_finish(table);

    putchar('\n');
    table = table_new("LIST\tCURRENCY");
    const cJSON *lists = field_of(status, "lists");
    cJSON_ArrayForEach(item, lists) {
        table_add(table, "%s", field_text(item, "name"));
        table_add(table, "%s", field_text(item, "currency"));
    }
    table_finish(table);
}

static enum exit_code report_status(const struct command *command, G_GNUC_UNUSED void *flags) {
    g_autoptr(cJSON) status = NULL;
    enum exit_code exit_code = remote_call(
        command->remote, (struct exchange){.method = "GET", .path = "/status", .omit_list = true}, &status);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    if (command->json)
        answer_print(stdout, status);
    else
        show_status(status);
    bool healthy =
        field_is_true(field_of(status, "mysql"), "up") && field_is_true(field_of(status, "redis"), "up");
    return healthy ? EXIT_CODE_OK : EXIT_CODE_UNAVAILABLE;
}

int status_main(int argc, char **argv) {
    const struct usage usage = {
        .operands = "",
        .description = "Shows both stores, the instances and the lists. Exits with 6 if a store is down.",
        .run = report_status};
    return command_run(&usage, NULL, argc, argv);
}
