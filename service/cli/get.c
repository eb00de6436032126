#include "base/text.h"
#include "cli/product.h"

struct get_flags {
    gboolean sales;
    char *at, *zone;
};

static bool append_query(GString *query, const struct get_flags *flags) {
    g_autoptr(GTimeZone) zone = NULL;
    int64_t at = 0;
    if (!flag_read_zone(flags->zone, &zone) || (flags->at && !flag_read_time("--at", flags->at, zone, &at)))
        return false;
    g_string_append(query, flags->sales ? "?sales=true" : "");
    if (flags->at)
        text_append_time(g_string_append(query, flags->sales ? "&at=" : "?at="), at);
    return true;
}

static enum exit_code get(const struct command *command, void *flags) {
    g_autoptr(GString) query = g_string_new(NULL);
    if (!append_query(query, flags))
        return EXIT_CODE_USAGE;
    struct table *table = product_table_new();
    enum exit_code exit_code = EXIT_CODE_OK;
    for (char **id = command->operands;
         *id && (exit_code == EXIT_CODE_OK || exit_code == EXIT_CODE_NOT_FOUND); id++) {
        g_autofree char *path = product_path(*id, query->str);
        g_autoptr(cJSON) price = NULL;
        enum exit_code found =
            path ? remote_call(command->remote, (struct exchange){.method = "GET", .path = path}, &price)
                 : EXIT_CODE_REFUSED;
        if (found == EXIT_CODE_OK)
            product_show(command, table, price);
        else
            exit_code = found;
        if (found == EXIT_CODE_NOT_FOUND && command->operands[1])
            terminal_note("  Missing: %s", *id);
    }
    table_finish(table);
    return exit_code;
}

int get_main(int argc, char **argv) {
    struct get_flags chosen = {0};
    const GOptionEntry flags[] = {
        FLAG_SWITCH("sales", &chosen.sales, "Show the sales and scheduled prices; needs a token"),
        FLAG_TEXT("at", &chosen.at, "TIME", "What it cost then, or will by today's plan; needs a token"),
        FLAG_TIMEZONE(&chosen.zone),
        {0}};
    const struct usage usage = {.operands = "ID...",
                                .description = "Shows what each product costs now, or at another time.",
                                .least = 1,
                                .most = G_MAXUINT,
                                .flags = flags,
                                .run = get};
    return command_run(&usage, &chosen, argc, argv);
}
