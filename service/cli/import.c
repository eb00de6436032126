/* priced import: read the file, check it here, check it with the service, and only then write. */
#include "base/text.h"
#include "cli/batch_name.h"
#include "cli/command.h"
#include "cli/upload.h"

#include <inttypes.h>

enum { DEFAULT_SHOWN = 50, BATCH_LONGEST = 64 };

struct import {
    char *currency, *encoding, *decimal_mark, *zone, *date_order, *batch;
    gboolean dry_run;
    int shown;
    struct plan_options options;
};

static bool refuse_flag(const char *message) {
    terminal_fail(EXIT_CODE_USAGE, "%s", message);
    return false;
}

static bool is_one_of(const char *text, const char *word, const char *other) {
    return text && (cell_is(cell_of(text), word) || cell_is(cell_of(text), other));
}

static bool read_flags(struct import *import) {
    struct plan_options *options = &import->options;
    /* Converting would also validate the columns that are not used. */
    options->encoding = is_one_of(import->encoding, "UTF-8", "UTF8") ? NULL : import->encoding;
    options->currency_source = "--currency";
    options->currency = import->currency ? currency_find(import->currency, strlen(import->currency)) : NULL;
    if (import->currency && !options->currency)
        return refuse_flag("--currency takes an ISO 4217 code such as EUR");

    if (is_one_of(import->decimal_mark, "point", "."))
        options->decimal_mark = '.';
    else if (is_one_of(import->decimal_mark, "comma", ","))
        options->decimal_mark = ',';
    else if (import->decimal_mark)
        return refuse_flag("--decimal-mark takes point or comma");

    if (is_one_of(import->date_order, "dmy", "day"))
        options->calendar.order = DATE_DAY_FIRST;
    else if (is_one_of(import->date_order, "mdy", "month"))
        options->calendar.order = DATE_MONTH_FIRST;
    else if (import->date_order)
        return refuse_flag("--date-order takes dmy or mdy");

    if (import->batch && !text_is_name(import->batch, BATCH_LONGEST))
        return refuse_flag("--batch takes up to 64 letters, digits, dots, dashes or underscores");
    return command_read_zone(import->zone, &options->calendar.zone);
}

/* A named list has one currency. That of `default` only stands in for a missing one. */
static enum exit_code learn_currency(const struct command *command, struct plan_options *options) {
    g_autoptr(cJSON) status = NULL;
    enum exit_code exit_code = remote_call(
        command->remote, (struct exchange){.method = "GET", .path = "/status", .any_list = true}, &status);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    const cJSON *list = cJSON_GetArrayItem(answer_field(status, "lists"), 0);
    while (list && strcmp(answer_text(list, "name"), command->list) != 0)
        list = list->next;
    if (!list)
        return terminal_fail(EXIT_CODE_REFUSED, "there is no list \"%s\"; `priced status` shows the lists",
                             command->list);
    const char *code = answer_text(list, "currency");
    options->likely = currency_find(code, strlen(code));
    if (strcmp(command->list, "default") != 0) {
        if (options->currency && options->currency != options->likely)
            return terminal_fail(EXIT_CODE_REFUSED, "--currency says %s, but the list %s is in %s",
                                 options->currency->code, command->list, code);
        options->currency = options->likely;
        options->currency_source = "the list";
    }
    options->column_options.currency = options->currency;
    return EXIT_CODE_OK;
}

static enum exit_code note_price(void *found, G_GNUC_UNUSED const cJSON *price) {
    *(bool *)found = true;
    return EXIT_CODE_OK;
}

/* The service can only object because of a price that it has, or one that it lacks and the file relies on.
 * So the first import into a list needs no dry run. */
static enum exit_code check(struct upload *upload, struct preview *preview) {
    if (preview || !upload->self_reliant)
        return upload_check(upload, preview);
    bool has_prices = false;
    enum exit_code exit_code = remote_walk(upload->remote, "/prices", "prices", 1, note_price, &has_prices);
    return exit_code == EXIT_CODE_OK && has_prices ? upload_check(upload, NULL) : exit_code;
}

/* `batch` is NULL if there is nothing to undo, and `preview` unless this is a dry run. */
static void report(const struct command *command, const struct upload *upload, const char *batch,
                   const struct preview *preview) {
    const struct tally *tally = &upload->tally;
    const struct plan *plan = upload->plan;
    if (command->json) {
        g_autoptr(cJSON) summary = cJSON_CreateObject();
        cJSON_AddItemToObject(summary, "batch", batch ? cJSON_CreateString(batch) : cJSON_CreateNull());
        cJSON_AddBoolToObject(summary, "dry_run", preview != NULL);
        cJSON_AddNumberToObject(summary, "created", (double)tally->created);
        cJSON_AddNumberToObject(summary, "updated", (double)tally->updated);
        cJSON_AddNumberToObject(summary, "unchanged", (double)tally->unchanged);
        cJSON_AddNumberToObject(summary, "skipped", (double)plan->without_price);
        cJSON_AddNumberToObject(summary, "filtered", (double)plan->filtered);
        if (preview)
            cJSON_AddItemToObject(summary, "changes", preview_to_json(preview));
        answer_print(stdout, summary);
        return;
    }
    printf("%s: %" PRIu64 " created, %" PRIu64 " updated, %" PRIu64 " unchanged; %" PRIu64
           " row%s skipped for having no price",
           preview ? "Dry run, nothing written" : "Imported", tally->created, tally->updated,
           tally->unchanged, plan->without_price, terminal_plural(plan->without_price));
    if (plan->filtered)
        printf(", %" PRIu64 " left out by --where", plan->filtered);
    puts(".");
    if (batch)
        printf("To undo it: priced revert %s\n", batch);
}

static enum exit_code write_batch(const struct command *command, const struct import *import,
                                  struct upload *upload) {
    g_autofree char *batch = import->batch ? g_strdup(import->batch) : batch_find_unfinished(upload->digest);
    bool continues = batch != NULL;
    if (!continues)
        batch = batch_new_name(upload->digest);
    if (continues || upload->tally.unchanged < upload->products)
        terminal_note("%s batch %s", continues && !import->batch ? "Finishing the interrupted" : "Writing",
                      batch);
    if (!continues)
        batch_begin(batch);

    enum exit_code exit_code = upload_write(upload, batch);
    if (exit_code == EXIT_CODE_OK) {
        batch_forget(batch);
        report(command, upload, continues || upload->wrote ? batch : NULL, NULL);
    } else if (upload->wrote || (upload->parts->len > 1 && exit_code != EXIT_CODE_DENIED)) {
        exit_code = terminal_fail(EXIT_CODE_UNFINISHED,
                                  "the import is not complete. Run it again to finish it, or undo what was "
                                  "written: priced revert %s",
                                  batch);
    }
    return exit_code;
}

static enum exit_code send_plan(const struct command *command, const struct import *import,
                                struct plan *plan) {
    struct upload upload;
    upload_init(&upload, command->remote, plan, command->list);
    struct preview *preview = import->dry_run ? preview_new((size_t)import->shown) : NULL;
    enum exit_code exit_code = plan->faults ? EXIT_CODE_REFUSED : check(&upload, preview);
    if (plan->faults) {
        plan_report_faults(plan);
        exit_code = EXIT_CODE_REFUSED;
    } else if (upload.products == 0 && plan->without_price + plan->filtered > 0) {
        exit_code = terminal_fail(EXIT_CODE_REFUSED, "no row%s has a price; nothing was imported",
                                  plan->filtered ? " that --where picks" : "");
    } else if (exit_code == EXIT_CODE_OK && !preview) {
        exit_code = write_batch(command, import, &upload);
    } else if (exit_code == EXIT_CODE_OK) {
        uint64_t changes = upload.tally.created + upload.tally.updated;
        if (!command->json)
            preview_print(preview);
        if (!command->json && changes > (uint64_t)import->shown)
            printf("and %" PRIu64 " more; --show N lists them\n", changes - (uint64_t)import->shown);
        report(command, &upload, NULL, preview);
    }
    if (preview)
        preview_free(preview);
    upload_clear(&upload);
    return exit_code;
}

static enum exit_code import_file(const struct command *command, void *flags) {
    struct import *import = flags;
    import->options.path = command->operands[0];
    import->options.list = command->list;
    if (!read_flags(import))
        return EXIT_CODE_USAGE;
    G_GNUC_UNUSED g_autoptr(GTimeZone) zone = import->options.calendar.zone;
    enum exit_code exit_code = learn_currency(command, &import->options);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    struct plan plan;
    exit_code = plan_read(&plan, &import->options) ? send_plan(command, import, &plan) : EXIT_CODE_REFUSED;
    plan_clear(&plan);
    return exit_code;
}

int import_main(int argc, char **argv) {
    struct import import = {.shown = DEFAULT_SHOWN};
    char **names = import.options.column_options.names;
    const GOptionEntry flags[] = {
        FLAG_SWITCH("dry-run", &import.dry_run, "Write nothing; show what would change, largest moves first"),
        FLAG_COUNT("show", &import.shown, "How many changes a dry run lists [50]"),
        FLAG_TEXT("currency", &import.currency, "CODE", "The currency of every row"),
        FLAG_TEXT("id-column", &names[ROLE_ID], "NAME", "The column of product ids"),
        FLAG_TEXT("price-column", &names[ROLE_PRICE], "NAME", "The column of regular prices"),
        FLAG_TEXT("currency-column", &names[ROLE_CURRENCY], "NAME", "The column of currencies"),
        FLAG_TEXT("sale-price-column", &names[ROLE_SALE_PRICE], "NAME", "The column of sale prices"),
        FLAG_TEXT("sale-start-column", &names[ROLE_SALE_START], "NAME", "The column of sale starts"),
        FLAG_TEXT("sale-end-column", &names[ROLE_SALE_END], "NAME", "The column of sale ends"),
        FLAG_TEXT("compare-at-column", &names[ROLE_FORMER_PRICE], "NAME",
                  "The column of struck-through prices"),
        FLAG_SWITCH("ignore-sales", &import.options.column_options.ignore_sales,
                    "Read no sale columns; products keep their sales"),
        FLAG_TEXTS("where", &import.options.conditions, "COLUMN=VALUE",
                   "Take only these rows; may be repeated"),
        FLAG_TEXT("decimal-mark", &import.decimal_mark, "point|comma", "Settles numbers such as 1,299"),
        FLAG_TEXT("timezone", &import.zone, "ZONE", "The zone of sale dates without an offset"),
        FLAG_TEXT("date-order", &import.date_order, "dmy|mdy", "Settles dates such as 01/02/2027"),
        FLAG_TEXT("encoding", &import.encoding, "NAME", "The file's encoding, as iconv names it [UTF-8]"),
        FLAG_TEXT("batch", &import.batch, "NAME", "Name the batch, or add to one"),
        {0}};
    const struct usage usage = {
        .operands = "FILE",
        .description =
            "Checks a whole CSV file (- is standard input), then writes its prices as one batch that\n"
            "`priced revert` undoes. Products that are not in the file keep their prices. If an\n"
            "import is interrupted, run it again.",
        .least = 1,
        .most = 1,
        .flags = flags,
        .run = import_file};
    return command_run(&usage, &import, argc, argv);
}
