#include "cli/changes.h"
#include "cli/product.h"

static enum exit_code show_history(const struct command *command, void *flags) {
    const int *limit = flags;
    g_autofree char *path = product_path(command->operands[0], "/history");
    if (!path)
        return EXIT_CODE_REFUSED;
    uint64_t shown;
    enum exit_code exit_code = changes_show(command, path, (uint64_t)*limit, false, &shown);
    if (exit_code == EXIT_CODE_OK && shown == 0)
        return terminal_fail(EXIT_CODE_NOT_FOUND, "%s has no history in the list %s", command->operands[0],
                             command->list);
    return exit_code;
}

int history_main(int argc, char **argv) {
    int limit = 0;
    const GOptionEntry flags[] = {FLAG_COUNT("limit", &limit, "Show only the newest N changes"), {0}};
    const struct usage usage = {.operands = "ID",
                                .description = "Shows who changed a product's price and when, newest first.",
                                .least = 1,
                                .most = 1,
                                .flags = flags,
                                .run = show_history};
    return command_run(&usage, &limit, argc, argv);
}
