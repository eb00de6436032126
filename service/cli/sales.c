#include "price/sales.h"
#include "base/text.h"
#include "cli/command.h"

#include <inttypes.h>

static void add_bound(struct table *table, const cJSON *sale, const char *field) {
    const char *time = field_text(sale, field);
    table_add(table, "%s", *time ? time : "-");
}

static void show_sale(void *table, const cJSON *sale) {
    if (!table) {
        answer_print(stdout, sale);
        return;
    }
    table_add(table, "%s", field_text(sale, "name"));
    table_add(table, "%" PRIu64, field_number(sale, "products"));
    add_bound(table, sale, "starts_at");
    add_bound(table, sale, "ends_at");
}

static enum exit_code list_sales(const struct command *command) {
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code =
        remote_call(command->remote, (struct exchange){.method = "GET", .path = "/sales"}, &answer);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    struct table *table = command->json ? NULL : table_new("SALE\tPRODUCTS\tSTARTS\tENDS");
    for (const cJSON *sale = cJSON_GetArrayItem(field_of(answer, "sales"), 0); sale; sale = sale->next)
        show_sale(table, sale);
    if (table)
        table_finish(table);
    return EXIT_CODE_OK;
}

static enum exit_code cancel_sale(const struct command *command, const char *name, const char *reason) {
    if (!text_is_name(name, SALE_NAME_MAX))
        return terminal_fail(EXIT_CODE_USAGE,
                             "a sale is named with letters, digits, dots, dashes or underscores");
    g_autofree char *path = g_strconcat("/sales/", name, NULL);
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(
        command->remote,
        (struct exchange){
            .method = "DELETE", .path = path, .reason = reason, .writes = true, .has_idempotency_key = true},
        &answer);
    uint64_t products = field_number(answer, "reverted");
    if (exit_code == EXIT_CODE_OK && command->json)
        answer_print(stdout, answer);
    else if (exit_code == EXIT_CODE_OK)
        printf("Took the sale off %" PRIu64 " product%s.\nTo undo it: priced revert %s\n", products,
               terminal_plural(products), field_text(answer, "batch"));
    return exit_code;
}

static enum exit_code run(const struct command *command, void *flags) {
    char **operands = command->operands;
    if (!operands[0])
        return list_sales(command);
    if (!g_str_equal(operands[0], "cancel") || !operands[1])
        return terminal_fail(EXIT_CODE_USAGE, "give no operand, or `cancel NAME`");
    return cancel_sale(command, operands[1], ((const struct write_flags *)flags)->reason);
}

int sales_main(int argc, char **argv) {
    struct write_flags chosen = {0};
    const GOptionEntry flags[] = {FLAG_REASON(chosen), {0}};
    const struct usage usage = {
        .operands = "[cancel NAME]",
        .description = "Shows a list's named sales that have not ended, or takes one off all its products.",
        .most = 2,
        .timeout_seconds = 3600,
        .flags = flags,
        .run = run};
    return command_run(&usage, &chosen, argc, argv);
}
