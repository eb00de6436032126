#include "cli/product.h"

static enum exit_code get(const struct command *command, void *flags) {
    const gboolean *with_sales = flags;
    struct table *table = product_table_new();
    enum exit_code exit_code = EXIT_CODE_OK;
    for (char **id = command->operands;
         *id && (exit_code == EXIT_CODE_OK || exit_code == EXIT_CODE_NOT_FOUND); id++) {
        g_autofree char *path = product_path(*id, *with_sales ? "?sales=true" : "");
        g_autoptr(cJSON) price = NULL;
        enum exit_code found =
            path ? remote_call(command->remote, (struct exchange){.method = "GET", .path = path}, &price)
                 : EXIT_CODE_REFUSED;
        if (found == EXIT_CODE_OK)
            product_show(command, table, price);
        else
            exit_code = found;
        if (found == EXIT_CODE_NOT_FOUND && command->operands[1])
            terminal_note("  Missing: %s", *id);
    }
    table_finish(table);
    return exit_code;
}

int get_main(int argc, char **argv) {
    gboolean with_sales = FALSE;
    const GOptionEntry flags[] = {
        FLAG_SWITCH("sales", &with_sales, "Show every sale, past and future; needs a token"), {0}};
    const struct usage usage = {.operands = "ID...",
                                .description = "Shows what each product costs now.",
                                .least = 1,
                                .most = G_MAXUINT,
                                .flags = flags,
                                .run = get};
    return command_run(&usage, &with_sales, argc, argv);
}
