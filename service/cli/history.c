#include "cli/product.h"

struct history {
    int limit;
    struct table *table; /* NULL for JSON */
    uint64_t shown;
};

static enum exit_code show_change(void *context, const cJSON *change) {
    struct history *history = context;
    history->shown++;
    if (!history->table) {
        answer_print(stdout, change);
        return EXIT_CODE_OK;
    }
    g_autofree char *before = answer_describe_price(field_of(change, "old"));
    g_autofree char *after = answer_describe_price(field_of(change, "new"));
    const char *const cells[] = {field_text(change, "changed_at"),
                                 before,
                                 after,
                                 field_text(change, "actor"),
                                 field_text(change, "source"),
                                 field_text(change, "batch")};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add(history->table, "%s", cells[i]);
    return EXIT_CODE_OK;
}

static enum exit_code show_history(const struct command *command, void *context) {
    struct history *history = context;
    g_autofree char *path = product_path(command->operands[0], "/history");
    if (!path)
        return EXIT_CODE_REFUSED;
    history->table = command->json ? NULL : table_new("WHEN\tOLD\tNEW\tWHO\tSOURCE\tBATCH");
    enum exit_code exit_code =
        remote_each_item(command->remote, path, "changes", (uint64_t)history->limit, show_change, history);
    if (history->table)
        table_finish(history->table);
    if (exit_code == EXIT_CODE_OK && history->shown == 0)
        return terminal_fail(EXIT_CODE_NOT_FOUND, "%s has no history in the list %s", command->operands[0],
                             command->list);
    return exit_code;
}

int history_main(int argc, char **argv) {
    struct history history = {0};
    const GOptionEntry flags[] = {FLAG_COUNT("limit", &history.limit, "Show only the newest N changes"), {0}};
    const struct usage usage = {.operands = "ID",
                                .description = "Shows who changed a product's price and when, newest first.",
                                .least = 1,
                                .most = 1,
                                .flags = flags,
                                .run = show_history};
    return command_run(&usage, &history, argc, argv);
}
