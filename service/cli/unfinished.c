/* Batches: remembering an unfinished one, and undoing one. */
#include "cli/batch_name.h"

#include "base/random.h"
#include "base/text.h"
#include "cli/command.h"

#include <inttypes.h>
#include <unistd.h>

#define NAME_START "import-%.12s-"

enum { NAME_LONGEST = 96 };

/* With NULL, the folder. */
static char *marker_path(const char *batch) {
    return g_build_filename(g_get_user_state_dir(), "priced", "unfinished", batch, NULL);
}

char *batch_find_unfinished(const char *digest) {
    g_autofree char *path = marker_path(NULL);
    g_autofree char *start = g_strdup_printf(NAME_START, digest);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_prefix(name, start) && text_is_name(name, NAME_LONGEST))
            return g_strdup(name);
    return NULL;
}

char *batch_new_name(const char *digest) {
    return g_strdup_printf(NAME_START "%08" PRIx32, digest, (uint32_t)random_id());
}

void batch_begin(const char *batch) {
    g_autofree char *folder = marker_path(NULL);
    g_autofree char *path = marker_path(batch);
    if (g_mkdir_with_parents(folder, 0700) != 0 || !g_file_set_contents(path, "", 0, NULL))
        terminal_note("Cannot write in %s. If this import is interrupted, run it again with --batch %s",
                      folder, batch);
}

void batch_forget(const char *batch) {
    g_autofree char *path = marker_path(batch);
    unlink(path);
}

static void show_revert(const cJSON *answer) {
    uint64_t reverted = answer_number(answer, "reverted");
    uint64_t skipped_count = answer_number(answer, "skipped_count");
    printf("Reverted %" PRIu64 " price%s; %" PRIu64 " already reverted, %" PRIu64 " skipped.\n", reverted,
           terminal_plural(reverted), answer_number(answer, "already_reverted"), skipped_count);
    struct table *table = table_new("CHANGED SINCE\tLIST");
    const cJSON *skipped = answer_field(answer, "skipped");
    const cJSON *product;
    cJSON_ArrayForEach(product, skipped) {
        table_add(table, "%s", answer_text(product, "product_id"));
        table_add(table, "%s", answer_text(product, "list"));
        skipped_count--;
    }
    table_finish(table);
    if (skipped_count > 0)
        printf("and %" PRIu64 " more\n", skipped_count);
}

static enum exit_code revert(const struct command *command, G_GNUC_UNUSED void *flags) {
    const char *batch = command->operands[0];
    if (!text_is_name(batch, NAME_LONGEST))
        return terminal_fail(EXIT_CODE_USAGE,
                             "a batch is named with letters, digits, dots, dashes or underscores");
    g_autofree char *path = g_strdup_printf("/batches/%s/revert", batch);
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(
        command->remote,
        (struct exchange){.method = "POST", .path = path, .body = "", .writes = true, .any_list = true},
        &answer);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    batch_forget(batch);
    if (command->json)
        answer_print(stdout, answer);
    else
        show_revert(answer);
    return answer_number(answer, "skipped_count") ? EXIT_CODE_CONFLICT : EXIT_CODE_OK;
}

int revert_main(int argc, char **argv) {
    const struct usage usage = {
        .operands = "BATCH",
        .description =
            "Puts back the prices from before an import or a bulk write. Products that have changed\n"
            "since are left alone and listed, with exit code 5. `priced history` shows batches.",
        .least = 1,
        .most = 1,
        .timeout_seconds = 3600,
        .run = revert};
    return command_run(&usage, NULL, argc, argv);
}
