#include "cli/batch.h"
#include "cli/command.h"
#include "cli/unfinished.h"

#include <inttypes.h>

struct revert_flags {
    struct write_flags write;
    gboolean mistake;
};

static void show_revert(const cJSON *answer) {
    uint64_t reverted = field_number(answer, "reverted");
    uint64_t skipped_count = field_number(answer, "skipped_count");
    printf("Reverted %" PRIu64 " price%s; %" PRIu64 " already reverted, %" PRIu64 " skipped.\n", reverted,
           terminal_plural(reverted), field_number(answer, "already_reverted"), skipped_count);
    struct table *table = table_new("CHANGED SINCE\tLIST");
    const cJSON *skipped = field_of(answer, "skipped");
    const cJSON *product;
    cJSON_ArrayForEach(product, skipped) {
        table_add(table, "%s", field_text(product, "product_id"));
        table_add(table, "%s", field_text(product, "list"));
        skipped_count--;
    }
    table_finish(table);
    if (skipped_count > 0)
        printf("and %" PRIu64 " more\n", skipped_count);
    if (field_number(answer, "skipped_count"))
        terminal_note("--force reverts these too, and so undoes their later changes.");
}

static enum exit_code revert(const struct command *command, void *context) {
    const struct revert_flags *flags = context;
    const char *batch = command->operands[0];
    g_autofree char *path = batch_path(batch, flags->mistake ? "/revert?mistake=true" : "/revert");
    if (!path)
        return EXIT_CODE_USAGE;
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(command->remote,
                                           (struct exchange){.method = "POST",
                                                             .path = path,
                                                             .body = "",
                                                             .reason = flags->write.reason,
                                                             .force = flags->write.force,
                                                             .writes = true,
                                                             .omit_list = true},
                                           &answer);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    unfinished_remove(batch);
    if (command->json)
        answer_print(stdout, answer);
    else
        show_revert(answer);
    return field_number(answer, "skipped_count") ? EXIT_CODE_CONFLICT : EXIT_CODE_OK;
}

int revert_main(int argc, char **argv) {
    struct revert_flags chosen = {0};
    const GOptionEntry flags[] = {
        FLAG_REASON(chosen.write),
        FLAG_SWITCH("force", &chosen.write.force, "Also revert products that have changed since"),
        FLAG_SWITCH("mistake", &chosen.mistake, "The batch's prices do not count towards the prior price"),
        {0}};
    const struct usage usage = {
        .operands = "BATCH",
        .description =
            "Puts back the prices from before an import or a bulk write. Products that have changed\n"
            "since are left alone and listed, with exit code 5. `priced batches` shows the names.",
        .least = 1,
        .most = 1,
        .timeout_seconds = 3600,
        .flags = flags,
        .run = revert};
    return command_run(&usage, &chosen, argc, argv);
}
