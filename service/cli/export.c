#include "cli/command.h"
#include "import/export_rows.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct export {
    FILE *out;
    bool json, versions, has_header;
    struct progress progress;
};

/* The header waits for the first answer, so that a refused export does not look like an empty list. */
static void write_header(struct export *export) {
    if (!export->has_header && !export->json)
        export_write_header(export->out, export->versions);
    export->has_header = true;
}

static enum exit_code cannot_write(const char *path) {
    return terminal_fail(EXIT_CODE_REFUSED, "cannot write %s: %s", path, g_strerror(errno));
}

static enum exit_code write_price(void *context, const cJSON *price) {
    struct export *export = context;
    write_header(export);
    if (export->json)
        answer_print(export->out, price);
    else
        export_write_rows(export->out, export->versions, price);
    if (export->progress.label)
        progress_add(&export->progress, 1);
    return ferror(export->out) ? cannot_write("the export") : EXIT_CODE_OK;
}

static enum exit_code export_to(const struct command *command, FILE *out, bool versions) {
    struct export export = {.out = out,
                            .json = command->json,
                            .versions = versions,
                            .progress.label = isatty(fileno(out)) ? NULL : "Exporting"};
    enum exit_code exit_code =
        remote_each_item(command->remote, "/prices", "prices", 0, write_price, &export);
    progress_clear();
    if (exit_code == EXIT_CODE_OK)
        write_header(&export);
    return exit_code;
}

/* Writes beside the file and renames, so that a failure leaves the previous export as it was. */
static enum exit_code export_to_file(const struct command *command, const char *path, bool versions) {
    struct stat previous = {.st_mode = S_IFREG | 0666};
    if (lstat(path, &previous) == 0 && !S_ISREG(previous.st_mode))
        return terminal_fail(EXIT_CODE_REFUSED, "%s is not a regular file; redirect the output to it", path);
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary, O_WRONLY, (int)(previous.st_mode & 0666));
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!out)
        return cannot_write(path);
    enum exit_code exit_code = export_to(command, out, versions);
    if (exit_code == EXIT_CODE_OK &&
        (fflush(out) != 0 || fsync(descriptor) != 0 || rename(temporary, path) != 0))
        exit_code = cannot_write(path);
    fclose(out);
    if (exit_code != EXIT_CODE_OK)
        unlink(temporary);
    return exit_code;
}

static enum exit_code export_list(const struct command *command, void *flags) {
    bool versions = *(const gboolean *)flags;
    const char *path = command->operands[0];
    return path && strcmp(path, "-") != 0 ? export_to_file(command, path, versions)
                                          : export_to(command, stdout, versions);
}

int export_main(int argc, char **argv) {
    gboolean versions = FALSE;
    const GOptionEntry flags[] = {
        FLAG_SWITCH("versions", &versions,
                    "Add each version, so that importing the file overwrites no newer price"),
        {0}};
    const struct usage usage = {
        .operands = "[FILE]",
        .description =
            "Writes a price list, with its sales and scheduled prices, as CSV that `priced import` reads\n"
            "back unchanged. Without FILE it writes to standard output.",
        .most = 1,
        .flags = flags,
        .run = export_list};
    return command_run(&usage, &versions, argc, argv);
}
