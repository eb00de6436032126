#include "base/text.h"
#include "cli/product.h"
#include "import/datetime.h"

#include <string.h>

struct set_flags {
    char *currency, *zone, *if_version;
    char **sales;
    gboolean regular, no_sales;
    struct write_flags write;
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
    g_autofree char *zone_fault = datetime_find_zone(flags->zone, &zone);
    if (zone_fault) {
        terminal_fail(EXIT_CODE_USAGE, "%s", zone_fault);
        return false;
    }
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
    struct exchange patch = put;
    patch.method = "PATCH";
    patch.path = "/prices";
    patch.body = body->str;
    enum exit_code exit_code = remote_call(command->remote, patch, price);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    g_autoptr(cJSON) answer = *price;
    *price = cJSON_DetachItemFromObject(cJSON_GetArrayItem(field_of(answer, "changes"), 0), "new");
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
    struct exchange put = {.method = "PUT",
                           .path = path,
                           .body = body->str,
                           .reason = flags->write.reason,
                           .force = flags->write.force,
                           .writes = true,
                           .has_idempotency_key = true};
    enum exit_code exit_code = flags->if_version ? put_if_version(command, put, flags->if_version, &price)
                                                 : remote_call(command->remote, put, &price);
    if (field_number(price, "status") == 409 && exit_code == EXIT_CODE_CONFLICT)
        terminal_note(
            "Add --regular to change the price outside the sale, or --no-sales to end the sale too.");
    if (exit_code == EXIT_CODE_OK) {
        struct table *table = product_table_new();
        product_show(command, table, price);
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
        FLAG_REASON(chosen.write),
        FLAG_FORCE(chosen.write),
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
