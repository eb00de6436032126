/* get, set, delete and history: the subcommands about single products. */
#include "base/text.h"
#include "cli/command.h"
#include "import/datetime.h"
#include "price/key.h"

#include <inttypes.h>
#include <string.h>

/* NULL, after saying why, for an id that cannot be one. */
static char *product_path(const char *id, const char *rest) {
    const char *fault = product_id_fault(id, strlen(id));
    if (fault) {
        terminal_fail(EXIT_CODE_REFUSED, "a product id %s", fault);
        return NULL;
    }
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);
    return g_strconcat("/products/", escaped, "/price", rest, NULL);
}

static struct table *price_table(void) {
    return table_new("PRODUCT\tPRICE\tCURRENCY\tREGULAR\tVERSION\tUPDATED\tSALES");
}

static void show_price(const struct command *command, struct table *table, const cJSON *price) {
    if (command->json) {
        answer_print(stdout, price);
        return;
    }
    static const char *const fields[] = {"product_id", "price", "currency", "regular_price"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_add(table, "%s", answer_text(price, fields[i]));
    table_add(table, "%" PRIu64, answer_number(price, "version"));
    table_add(table, "%s", answer_text(price, "updated_at"));
    g_autofree char *sales = answer_describe_sales(price);
    const char *ends_at = answer_text(price, "sale_ends_at");
    if (!*sales && *ends_at)
        table_add(table, "%s until %s", answer_text(price, "price"), ends_at);
    else
        table_add(table, "%s", sales);
}

static enum exit_code get(const struct command *command, void *flags) {
    const gboolean *with_sales = flags;
    struct table *table = price_table();
    enum exit_code exit_code = EXIT_CODE_OK;
    for (char **id = command->operands;
         *id && (exit_code == EXIT_CODE_OK || exit_code == EXIT_CODE_NOT_FOUND); id++) {
        g_autofree char *path = product_path(*id, *with_sales ? "?sales=true" : "");
        g_autoptr(cJSON) price = NULL;
        enum exit_code found =
            path ? remote_call(command->remote, (struct exchange){.method = "GET", .path = path}, &price)
                 : EXIT_CODE_REFUSED;
        if (found == EXIT_CODE_OK)
            show_price(command, table, price);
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

struct set_flags {
    char *currency, *zone, *if_version;
    char **sales;
    gboolean regular, no_sales;
};

/* NULL, or what is wrong with "PRICE/START/END". */
static const char *read_sale(const char *text, GTimeZone *zone, struct sale *sale) {
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    if (!parts[0] || money_parse(parts[0], strlen(parts[0]), &sale->price) != MONEY_OK)
        return "must start with an amount such as 79.90";
    return datetime_parse_period(parts[1] ? parts[1] : "", &(struct calendar){.zone = zone}, sale);
}

static bool append_sales(GString *body, const struct set_flags *flags) {
    g_autoptr(GTimeZone) zone = NULL;
    if (!command_read_zone(flags->zone, &zone))
        return false;
    struct sales sales = {0};
    for (char **text = flags->sales; text && *text; text++) {
        const char *fault = sales.count == SALES_MAX ? "is one more than a product can have"
                                                     : read_sale(*text, zone, &sales.items[sales.count++]);
        if (fault) {
            terminal_fail(EXIT_CODE_USAGE, "--sale \"%s\" %s", *text, fault);
            return false;
        }
    }
    sales_append_json(body, &sales, MONEY_DECIMALS);
    g_string_append_c(body, ',');
    return true;
}

static void append_member(GString *body, const char *name, const char *value) {
    if (!value)
        return;
    g_string_append_printf(body, "\"%s\":", name);
    text_append_json(body, value);
    g_string_append_c(body, ',');
}

/* Only a bulk write takes a version, so this sends `put` as a bulk write of one. */
static enum exit_code put_if_version(const struct command *command, struct exchange put, const char *text,
                                     cJSON **price) {
    guint64 version;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &version, NULL))
        return terminal_fail(EXIT_CODE_USAGE, "--if-version takes a version as `priced get` shows it, or 0");
    g_autoptr(GString) body = g_string_new("{\"prices\":[{");
    append_member(body, "product_id", command->operands[0]);
    g_string_append_printf(body, "\"if_version\":%" G_GUINT64_FORMAT ",%s]}", version, put.body + 1);
    struct exchange patch = {
        .method = "PATCH", .path = "/prices", .body = body->str, .writes = true, .once = true};
    enum exit_code exit_code = remote_call(command->remote, patch, price);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    g_autoptr(cJSON) answer = *price;
    *price = cJSON_DetachItemFromObject(cJSON_GetArrayItem(answer_field(answer, "changes"), 0), "new");
    return *price ? EXIT_CODE_OK
                  : remote_call(command->remote, (struct exchange){.method = "GET", .path = put.path}, price);
}

static enum exit_code set(const struct command *command, void *context) {
    const struct set_flags *flags = context;
    const char *amount = command->operands[1];
    bool sets_sales = flags->sales || flags->no_sales;
    if (!amount && !sets_sales)
        return terminal_fail(EXIT_CODE_USAGE, "give a price, --sale or --no-sales");
    if (flags->sales && flags->no_sales)
        return terminal_fail(EXIT_CODE_USAGE, "give --sale or --no-sales, not both");

    g_autoptr(GString) body = g_string_new("{");
    append_member(body, flags->regular || sets_sales ? "regular_price" : "price", amount);
    append_member(body, "currency", flags->currency);
    if (sets_sales && !append_sales(body, flags))
        return EXIT_CODE_USAGE;
    body->str[body->len - 1] = '}';

    g_autofree char *path = product_path(command->operands[0], "");
    if (!path)
        return EXIT_CODE_REFUSED;
    g_autoptr(cJSON) price = NULL;
    struct exchange put = {.method = "PUT", .path = path, .body = body->str, .writes = true, .once = true};
    enum exit_code exit_code = flags->if_version ? put_if_version(command, put, flags->if_version, &price)
                                                 : remote_call(command->remote, put, &price);
    if (answer_number(price, "status") == 409 && exit_code == EXIT_CODE_CONFLICT)
        terminal_note(
            "Add --regular to change the price outside the sale, or --no-sales to end the sale too.");
    if (exit_code == EXIT_CODE_OK) {
        struct table *table = price_table();
        show_price(command, table, price);
        table_finish(table);
    }
    return exit_code;
}

int set_main(int argc, char **argv) {
    struct set_flags chosen = {0};
    const GOptionEntry flags[] = {
        FLAG_TEXT("currency", &chosen.currency, "CODE", "The currency [the product's own, else the list's]"),
        FLAG_TEXTS("sale", &chosen.sales, "PRICE[/START/END]",
                   "A sale; either bound may be empty. Repeat it for more. They replace the product's sales"),
        FLAG_SWITCH("no-sales", &chosen.no_sales, "Remove the product's sales"),
        FLAG_SWITCH("regular", &chosen.regular, "Change the regular price even though a sale is running"),
        FLAG_TEXT("timezone", &chosen.zone, "ZONE",
                  "The zone of times without an offset, such as Europe/Berlin"),
        FLAG_TEXT("if-version", &chosen.if_version, "N", "Only if this is still the version; 0: only if new"),
        {0}};
    const struct usage usage = {
        .operands = "ID [PRICE]",
        .description = "Sets a product's regular price, its sales, or both.\n\n"
                       "  priced set 42 99.00 --currency EUR\n"
                       "  priced set 42 --sale 79/2027-11-26/2027-11-29 --timezone Europe/Berlin",
        .least = 1,
        .most = 2,
        .flags = flags,
        .run = set};
    return command_run(&usage, &chosen, argc, argv);
}

static enum exit_code delete_price(const struct command *command, G_GNUC_UNUSED void *flags) {
    const char *id = command->operands[0];
    g_autofree char *path = product_path(id, "");
    if (!path)
        return EXIT_CODE_REFUSED;
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(
        command->remote, (struct exchange){.method = "DELETE", .path = path, .writes = true, .once = true},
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
    const struct usage usage = {.operands = "ID",
                                .description = "Removes a product's price and sales. Its history stays.",
                                .least = 1,
                                .most = 1,
                                .run = delete_price};
    return command_run(&usage, NULL, argc, argv);
}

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
    g_autofree char *before = answer_describe_price(answer_field(change, "old"));
    g_autofree char *after = answer_describe_price(answer_field(change, "new"));
    const char *const cells[] = {answer_text(change, "changed_at"),
                                 before,
                                 after,
                                 answer_text(change, "actor"),
                                 answer_text(change, "source"),
                                 answer_text(change, "batch")};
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
        remote_walk(command->remote, path, "changes", (uint64_t)history->limit, show_change, history);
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
