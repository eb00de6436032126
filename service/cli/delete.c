#include "cli/product.h"

static enum exit_code delete_price(const struct command *command, void *context) {
    const struct write_flags *flags = context;
    const char *id = command->operands[0];
    g_autofree char *path = product_path(id, "");
    if (!path)
        return EXIT_CODE_REFUSED;
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(command->remote,
                                           (struct exchange){.method = "DELETE",
                                                             .path = path,
                                                             .reason = flags->reason,
                                                             .force = flags->force,
                                                             .writes = true,
                                                             .has_idempotency_key = true},
                                           &answer);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    if (command->json) {
        g_autoptr(cJSON) report = cJSON_CreateObject();
        cJSON_AddStringToObject(report, "product_id", id);
        cJSON_AddStringToObject(report, "list", command->list);
        cJSON_AddTrueToObject(report, "deleted");
        answer_print(stdout, report);
    } else {
        terminal_note("%s now has no price in the list %s.", id, command->list);
    }
    return EXIT_CODE_OK;
}

int delete_main(int argc, char **argv) {
    struct write_flags chosen = {0};
    const GOptionEntry flags[] = {FLAG_REASON(chosen), FLAG_FORCE(chosen), {0}};
    const struct usage usage = {.operands = "ID",
                                .description = "Removes a product's price and sales. Its history stays.",
                                .least = 1,
                                .most = 1,
                                .flags = flags,
                                .run = delete_price};
    return command_run(&usage, &chosen, argc, argv);
}
