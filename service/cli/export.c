#include "cli/command.h"
#include "import/cell.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct export {
    FILE *out;
    bool json, begun;
    struct progress progress;
};

/* Put off until the service has answered, so that a refused export does not look like an empty list. */
static void begin(struct export *export) {
    if (!export->begun && !export->json)
        fputs("product_id,regular_price,currency,sale_price,sale_starts_at,sale_ends_at\n", export->out);
    export->begun = true;
}

/* One row for each sale, or one row. */
static void write_rows(FILE *out, const cJSON *price) {
    const char *id = answer_text(price, "product_id");
    g_autofree char *cell = g_strconcat(cell_id_needs_guard(cell_of(id)) ? "'" : "", id, NULL);
    const cJSON *sale = cJSON_GetArrayItem(answer_field(price, "sales"), 0);
    do {
        if (cell[strcspn(cell, ",;|\" ")])
            csv_fwrite(out, cell, strlen(cell));
        else
            fputs(cell, out);
        fprintf(out, ",%s,%s,%s,%s,%s\n", answer_text(price, "regular_price"), answer_text(price, "currency"),
                answer_text(sale, "price"), answer_text(sale, "starts_at"), answer_text(sale, "ends_at"));
    } while (sale && (sale = sale->next));
}

static enum exit_code cannot_write(const char *path) {
    return terminal_fail(EXIT_CODE_REFUSED, "cannot write %s: %s", path, g_strerror(errno));
}

static enum exit_code write_price(void *context, const cJSON *price) {
    struct export *export = context;
    begin(export);
    if (export->json)
        answer_print(export->out, price);
    else
        write_rows(export->out, price);
    if (export->progress.label)
        progress_add(&export->progress, 1);
    return ferror(export->out) ? cannot_write("the export") : EXIT_CODE_OK;
}

static enum exit_code export_to(const struct command *command, FILE *out) {
    struct export export = {
        .out = out, .json = command->json, .progress.label = isatty(fileno(out)) ? NULL : "Exporting"};
    enum exit_code exit_code = remote_walk(command->remote, "/prices", "prices", 0, write_price, &export);
    progress_clear();
    if (exit_code == EXIT_CODE_OK)
        begin(&export);
    return exit_code;
}

/* Writes beside the file and renames, so that a failure leaves the previous export as it was. */
static enum exit_code export_to_file(const struct command *command, const char *path) {
    struct stat previous = {.st_mode = S_IFREG | 0666};
    if (lstat(path, &previous) == 0 && !S_ISREG(previous.st_mode))
        return terminal_fail(EXIT_CODE_REFUSED, "%s is not a regular file; redirect the output to it", path);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp_full(draft, O_WRONLY, (int)(previous.st_mode & 0666));
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!out)
        return cannot_write(path);
    enum exit_code exit_code = export_to(command, out);
    if (exit_code == EXIT_CODE_OK && (fflush(out) != 0 || fsync(descriptor) != 0 || rename(draft, path) != 0))
        exit_code = cannot_write(path);
    fclose(out);
    if (exit_code != EXIT_CODE_OK)
        unlink(draft);
    return exit_code;
}

static enum exit_code export_list(const struct command *command, G_GNUC_UNUSED void *flags) {
    const char *path = command->operands[0];
    return path && strcmp(path, "-") != 0 ? export_to_file(command, path) : export_to(command, stdout);
}

int export_main(int argc, char **argv) {
    const struct usage usage = {
        .operands = "[FILE]",
        .description =
            "Writes a price list, with its sales, as CSV that `priced import` reads back unchanged.\n"
            "Without FILE it writes to standard output.",
        .most = 1,
        .run = export_list};
    return command_run(&usage, NULL, argc, argv);
}
