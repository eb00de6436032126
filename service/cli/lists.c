#include "cli/lists.h"

#include "base/text.h"
#include "cli/command.h"
#include "price/key.h"

#include <inttypes.h>
#include <string.h>

#define FIELD_HEADINGS "CURRENCY\tPRIVATE\tFALLBACK\tMAX MOVE\tPRIOR PRICE DAYS\tCACHE SECONDS"

enum { CURRENCY, PRIVATE, FALLBACK, MAX_MOVE, PRIOR_PRICE_DAYS, CACHE_SECONDS, FIELD_COUNT };

static const char *const fields[FIELD_COUNT] = {"currency", "private",          "fallback",
                                                "max_move", "prior_price_days", "cache_seconds"};

struct list_flags {
    char *values[FIELD_COUNT]; /* the service checks them */
    gboolean make_private, make_public;
    char *reason;
};

static void add_fields(struct table *table, const cJSON *list) {
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const cJSON *value = field_of(list, fields[i]);
        if (cJSON_IsNumber(value))
            table_add(table, "%.15g", value->valuedouble);
        else if (cJSON_IsBool(value))
            table_add(table, "%s", cJSON_IsTrue(value) ? "yes" : "no");
        else
            table_add(table, "%s", cJSON_IsString(value) ? value->valuestring : "-");
    }
}

/* Shows `list` and those that follow it in its array. */
static void show_lists(const struct command *command, const cJSON *list) {
    struct table *table = table_new("LIST\t" FIELD_HEADINGS);
    for (; list; list = list->next) {
        if (command->json) {
            answer_print(stdout, list);
        } else {
            table_add(table, "%s", field_text(list, "name"));
            add_fields(table, list);
        }
    }
    table_finish(table);
}

static enum exit_code show_change(void *table, const cJSON *change) {
    if (!table) {
        answer_print(stdout, change);
        return EXIT_CODE_OK;
    }
    const char *actor = field_text(change, "actor");
    table_add(table, "%s", field_text(change, "changed_at"));
    table_add(table, "%s", *actor ? actor : field_text(change, "source"));
    table_add(table, "%s",
              cJSON_IsNull(field_of(change, "new"))   ? "deleted"
              : cJSON_IsNull(field_of(change, "old")) ? "added"
                                                      : "changed");
    add_fields(table, field_of(change, "new"));
    table_add(table, "%s", field_text(change, "reason"));
    return EXIT_CODE_OK;
}

static enum exit_code show_history(const struct command *command, const char *list_path) {
    g_autofree char *path = g_strconcat(list_path, "/history", NULL);
    struct table *table = command->json ? NULL : table_new("WHEN\tWHO\tWHAT\t" FIELD_HEADINGS "\tREASON");
    enum exit_code exit_code = remote_each_item(command->remote, path, "changes", 0, show_change, table);
    g_clear_pointer(&table, table_finish);
    return exit_code;
}

static char *make_body(const struct list_flags *flags) {
    g_autoptr(cJSON) body = cJSON_CreateObject();
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (flags->values[i])
            cJSON_AddStringToObject(body, fields[i], flags->values[i]);
    if (flags->make_private || flags->make_public)
        cJSON_AddBoolToObject(body, fields[PRIVATE], flags->make_private);
    return cJSON_PrintUnformatted(body);
}

static enum exit_code run(const struct command *command, void *context) {
    const struct list_flags *flags = context;
    const char *action = command->operands[0] ? command->operands[0] : "show";
    const char *name = command->operands[0] ? command->operands[1] : NULL;
    bool sets = g_str_equal(action, "set");
    bool deletes = g_str_equal(action, "delete");
    g_autofree char *body = make_body(flags);
    if (command->names_list ||
        !(g_str_equal(action, "show") || (name && (sets || deletes || g_str_equal(action, "history")))))
        return terminal_fail(EXIT_CODE_USAGE,
                             "usage: priced lists [show|set|delete|history NAME]; see --help");
    if ((!sets && !g_str_equal(body, "{}")) || (flags->make_private && flags->make_public))
        return terminal_fail(EXIT_CODE_USAGE,
                             "a list's fields go with `set`, and --private not with --public");
    if (name && !text_is_name(name, LIST_NAME_MAX))
        return terminal_fail(EXIT_CODE_USAGE,
                             "a list's name has 1 to %d letters, digits, dots, dashes or underscores",
                             LIST_NAME_MAX);
    g_autofree char *path = g_strjoin("/", "/lists", name, NULL);
    if (g_str_equal(action, "history"))
        return show_history(command, path);

    struct exchange request = {.method = "GET", .path = path};
    if (sets || deletes)
        request = (struct exchange){.method = sets ? "PUT" : "DELETE",
                                    .path = path,
                                    .body = sets ? body : NULL,
                                    .reason = flags->reason,
                                    .writes = true,
                                    .has_idempotency_key = true};
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(command->remote, request, &answer);
    if (exit_code == EXIT_CODE_OK && deletes)
        terminal_note("There is no list %s now.", name);
    else if (exit_code == EXIT_CODE_OK)
        show_lists(command, name ? answer : cJSON_GetArrayItem(field_of(answer, "lists"), 0));
    return exit_code;
}

int lists_main(int argc, char **argv) {
    struct list_flags chosen = {0};
    const GOptionEntry flags[] = {
        FLAG_TEXT("currency", &chosen.values[CURRENCY], "CODE", "Its currency; a new list needs one"),
        FLAG_SWITCH("private", &chosen.make_private, "Its prices need a token"),
        FLAG_SWITCH("public", &chosen.make_public, "They do not"),
        FLAG_TEXT("fallback", &chosen.values[FALLBACK], "LIST",
                  "The list that answers where it has no price"),
        FLAG_TEXT("max-move", &chosen.values[MAX_MOVE], "N", "Refuse a price that moves more than N times"),
        FLAG_TEXT("prior-price-days", &chosen.values[PRIOR_PRICE_DAYS], "N",
                  "Show the lowest price of the N days before"),
        FLAG_TEXT("cache-seconds", &chosen.values[CACHE_SECONDS], "N",
                  "Let a CDN keep its prices for N seconds"),
        FLAG_REASON(chosen),
        {0}};
    const struct usage usage = {
        .operands = "[show|set|delete|history NAME]",
        .description =
            "Shows the price lists. `set` adds or changes one: a field that is left out is kept, and ''\n"
            "or 0 clears it. `set` and `delete` need an admin token.",
        .most = 2,
        .flags = flags,
        .run = run};
    return command_run(&usage, &chosen, argc, argv);
}
