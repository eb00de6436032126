#include "base/text.h"
#include "cli/product.h"
#include "import/product_edit.h"

#include <string.h>

struct set_flags {
    char *currency, *zone, *if_version, *starts_at, *sale_name;
    char **sales;
    gboolean regular, no_sales, no_scheduled;
    struct write_flags write;
};

/* NULL, or what is wrong with the flags as a whole. */
static const char *find_misuse(const struct set_flags *flags, const char *amount) {
    if (flags->starts_at && !amount)
        return "--starts-at needs the price that starts then; a sale's start goes into --sale";
    if (!amount && !flags->sales && !flags->no_sales && !flags->no_scheduled)
        return "give a price, --sale, --no-sales or --no-scheduled";
    if (flags->sales && flags->no_sales)
        return "give --sale or --no-sales, not both";
    if (flags->sale_name && !flags->no_sales && (!flags->sales || flags->sales[1]))
        return "--sale-name goes with one --sale, or with --no-sales";
    if (flags->sale_name && !text_is_name(flags->sale_name, SALE_NAME_MAX))
        return "--sale-name takes up to 64 letters, digits, dots, dashes or underscores";
    return NULL;
}

/* NULL, or what is wrong with "PRICE/START/END". */
static const char *read_sale(const char *text, GTimeZone *zone, struct sale *sale) {
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    *sale = (struct sale){.starts_at = SALE_NO_START, .ends_at = SALE_NO_END};
    if (!parts[0] || money_parse(parts[0], strlen(parts[0]), &sale->price) != MONEY_OK)
        return "must start with an amount such as 79.90";
    return datetime_parse_period(parts[1] ? parts[1] : "", &(struct calendar){.zone = zone}, &sale->starts_at,
                                 &sale->ends_at);
}

static bool append_sales(GString *body, const struct set_flags *flags, GTimeZone *zone) {
    struct sales sales = {0};
    for (char **text = flags->sales; text && *text; text++) {
        const char *fault = sales.count == SALES_MAX ? "is one more than a product can have"
                                                     : read_sale(*text, zone, &sales.items[sales.count++]);
        if (fault) {
            terminal_fail(EXIT_CODE_USAGE, "--sale \"%s\" %s", *text, fault);
            return false;
        }
    }
    if (flags->sale_name && flags->no_sales)
        sales.items[sales.count++] = sale_ending(flags->sale_name);
    else if (flags->sale_name)
        g_strlcpy(sales.items[0].name, flags->sale_name, sizeof sales.items[0].name);
    sales_append_json(g_string_append_c(body, ','), &sales, MONEY_DECIMALS);
    return true;
}

static void append_member(GString *body, const char *name, const char *value) {
    if (!value)
        return;
    g_string_append_printf(body, ",\"%s\":", name);
    text_append_json(body, value);
}

static bool append_scheduled(GString *body, const char *amount, const char *time, GTimeZone *zone) {
    int64_t starts_at;
    if (!flag_read_time("--starts-at", time, zone, &starts_at))
        return false;
    text_append_time(g_string_append(body, ",\"scheduled\":[{\"starts_at\":\""), starts_at);
    append_member(g_string_append_c(body, '"'), "regular_price", amount);
    TEXT_APPEND(body, "}]");
    return true;
}

static unsigned what_to_keep(const struct set_flags *flags) {
    unsigned keep = flags->starts_at && !flags->no_scheduled ? KEEP_SCHEDULED : 0;
    if (flags->sale_name)
        return keep | KEEP_NAMED_SALES | KEEP_UNNAMED_SALES;
    return keep | (flags->sales ? KEEP_NAMED_SALES : 0);
}

static bool write_body(GString *body, const struct set_flags *flags, const char *amount) {
    g_autoptr(GTimeZone) zone = NULL;
    bool sets_sales = flags->sales || flags->no_sales;
    if (!flag_read_zone(flags->zone, &zone) || (sets_sales && !append_sales(body, flags, zone)) ||
        (flags->starts_at && !append_scheduled(body, amount, flags->starts_at, zone)))
        return false;
    if (!flags->starts_at) {
        append_member(body, flags->regular || sets_sales ? "regular_price" : "price", amount);
        g_string_append(body, flags->no_scheduled ? ",\"scheduled\":[]" : "");
    }
    append_member(body, "currency", flags->currency);
    keep_append_json(body, what_to_keep(flags));
    g_string_append_c(body, '}')->str[0] = '{'; /* in place of the first comma */
    return true;
}

static void print_warnings(const cJSON *answer) {
    for (const cJSON *text = cJSON_GetArrayItem(field_of(answer, "warnings"), 0); text; text = text->next)
        terminal_note("Warning: %s", cJSON_IsString(text) ? text->valuestring : "");
    if (field_number(answer, "sales_never_charged"))
        terminal_note("Warning: a sale will never be charged, since it is not below the regular price.");
}

/* Only a bulk write takes a version, so this sends `put` as a bulk write of one. */
static enum exit_code put_if_version(const struct command *command, struct exchange put, const char *text,
                                     cJSON **price) {
    guint64 version;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &version, NULL))
        return terminal_fail(EXIT_CODE_USAGE, "--if-version takes a version as `priced get` shows it, or 0");
    g_autoptr(GString) body = g_string_new(NULL);
    g_string_printf(body, "{\"prices\":[{\"if_version\":%" G_GUINT64_FORMAT, version);
    append_member(body, "product_id", command->operands[0]);
    g_string_append_printf(body, ",%s]}", put.body + 1);
    struct exchange patch = put;
    patch.method = "PATCH";
    patch.path = "/prices";
    patch.body = body->str;
    enum exit_code exit_code = remote_call(command->remote, patch, price);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;
    g_autoptr(cJSON) answer = *price;
    print_warnings(answer);
    *price = cJSON_DetachItemFromObject(cJSON_GetArrayItem(field_of(answer, "changes"), 0), "new");
    return *price ? EXIT_CODE_OK
                  : remote_call(command->remote, (struct exchange){.method = "GET", .path = put.path}, price);
}

static enum exit_code set(const struct command *command, void *context) {
    const struct set_flags *flags = context;
    const char *amount = command->operands[1];
    const char *misuse = find_misuse(flags, amount);
    if (misuse)
        return terminal_fail(EXIT_CODE_USAGE, "%s", misuse);
    g_autoptr(GString) body = g_string_new(NULL);
    if (!write_body(body, flags, amount))
        return EXIT_CODE_USAGE;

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
        print_warnings(price);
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
                   "A sale; either bound may be empty. Repeat it for more. They replace the unnamed sales"),
        FLAG_SWITCH("no-sales", &chosen.no_sales, "Remove the product's sales"),
        FLAG_TEXT("sale-name", &chosen.sale_name, "NAME", "Set or remove only the sale of this name"),
        FLAG_TEXT("starts-at", &chosen.starts_at, "TIME", "Schedule PRICE for this time"),
        FLAG_SWITCH("no-scheduled", &chosen.no_scheduled, "Remove the prices that were scheduled before"),
        FLAG_SWITCH("regular", &chosen.regular, "Change the regular price even though a sale is running"),
        FLAG_TIMEZONE(&chosen.zone),
        FLAG_TEXT("if-version", &chosen.if_version, "N", "Only if this is still the version; 0: only if new"),
        FLAG_REASON(chosen.write),
        FLAG_FORCE(chosen.write),
        {0}};
    const struct usage usage = {
        .operands = "ID [PRICE]",
        .description = "Sets a product's regular price, now or for later, and its sales.\n\n"
                       "  priced set 42 99.00 --currency EUR\n"
                       "  priced set 42 109.00 --starts-at 2027-03-01 --timezone Europe/Berlin\n"
                       "  priced set 42 --sale 79/2027-11-26/2027-11-29 --timezone Europe/Berlin",
        .least = 1,
        .most = 2,
        .flags = flags,
        .run = set};
    return command_run(&usage, &chosen, argc, argv);
}
