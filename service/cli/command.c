#include "cli/command.h"

#include "base/settings.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

#define DEFAULT_URL "http://127.0.0.1:8080"

enum { DEFAULT_RETRIES = 5, DEFAULT_TIMEOUT_SECONDS = 60 };

struct common_flags {
    char *url, *token, *token_file, *ca_file, *list;
    char **operands;
    int retries, timeout_seconds;
    gboolean json;
};

static const char exit_codes[] =
    "Exit codes:\n"
    "  0  done\n"
    "  1  the input was refused; nothing changed\n"
    "  2  the command line is wrong\n"
    "  3  no such price or batch\n"
    "  4  the token is missing, wrong or read-only\n"
    "  5  a conflict: a version that has changed, a running sale, a skipped product\n"
    "  6  the service is unavailable; nothing changed\n"
    "  7  a write may stand, wholly or in part; run the command again\n";

static void free_flags(const GOptionEntry *flags) {
    for (; flags && flags->long_name; flags++) {
        if (flags->arg == G_OPTION_ARG_FILENAME)
            g_free(*(char **)flags->arg_data);
        else if (flags->arg == G_OPTION_ARG_FILENAME_ARRAY)
            g_strfreev(*(char ***)flags->arg_data);
    }
}

static bool counts_are_valid(const GOptionEntry *flags) {
    for (; flags && flags->long_name; flags++) {
        if (flags->arg == G_OPTION_ARG_INT && *(int *)flags->arg_data < 0) {
            terminal_fail(EXIT_CODE_USAGE, "--%s cannot be negative", flags->long_name);
            return false;
        }
    }
    return true;
}

static bool parse(const struct usage *usage, const GOptionEntry *common, int argc, char **argv) {
    g_autofree char *program = g_strconcat("priced ", argv[0], NULL);
    g_set_prgname(program);
    setlocale(LC_CTYPE, "C.UTF-8"); /* for GLib's help; everything else that is printed is UTF-8 too */
    g_autoptr(GOptionContext) options = g_option_context_new(usage->operands);
    g_option_context_set_summary(options, usage->description);
    g_option_context_set_description(options, exit_codes);
    if (usage->flags)
        g_option_context_add_main_entries(options, usage->flags, NULL);
    g_option_context_add_main_entries(options, common, NULL);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(options, &argc, &argv, &error))
        return counts_are_valid(common) && counts_are_valid(usage->flags);
    /* The value of a misspelt flag may be a secret. */
    terminal_fail(EXIT_CODE_USAGE, "%.*s; see %s --help", (int)strcspn(error->message, "="), error->message,
                  program);
    return false;
}

static void default_to_variable(char **flag, const char *name) {
    g_autofree char *variable = settings_variable(name);
    const char *value = g_getenv(variable);
    if (!*flag && value && *value)
        *flag = g_strdup(value);
}

static bool find_token(struct common_flags *common) {
    if (!common->token && !common->token_file) {
        default_to_variable(&common->token, "token");
        default_to_variable(&common->token_file, "token-file");
    }
    if (!common->token_file)
        return true;
    g_autoptr(GError) error = NULL;
    if (common->token)
        terminal_fail(EXIT_CODE_USAGE, "the token is given both directly and in a file; give one");
    else if (!g_file_get_contents(common->token_file, &common->token, NULL, &error))
        terminal_fail(EXIT_CODE_USAGE, "--token-file (PRICED_TOKEN_FILE): %s", error->message);
    else
        return g_strstrip(common->token) != NULL;
    return false;
}

static enum exit_code connect_and_run(const struct usage *usage, void *flags, struct common_flags *common) {
    if (!common->operands)
        common->operands = g_new0(char *, 1);
    unsigned count = g_strv_length(common->operands);
    if (count < usage->least || count > usage->most)
        return terminal_fail(EXIT_CODE_USAGE, "usage: %s [OPTION...]%s%s; see --help", g_get_prgname(),
                             *usage->operands ? " " : "", usage->operands);
    default_to_variable(&common->url, "url");
    default_to_variable(&common->ca_file, "ca-file");
    if (!find_token(common))
        return EXIT_CODE_USAGE;
    struct remote *remote =
        remote_new(&(struct remote_options){.url = common->url ? common->url : DEFAULT_URL,
                                            .token = common->token,
                                            .ca_file = common->ca_file,
                                            .list = common->list,
                                            .retries = common->retries,
                                            .timeout_seconds = common->timeout_seconds});
    if (!remote)
        return EXIT_CODE_USAGE;
    struct command command = {remote, common->operands, common->list ? common->list : "default",
                              common->list != NULL, common->json};
    enum exit_code exit_code = usage->run(&command, flags);
    remote_free(remote);
    if ((fflush(stdout) != 0 || ferror(stdout)) && exit_code == EXIT_CODE_OK)
        return terminal_fail(EXIT_CODE_REFUSED, "cannot write the output: %s", g_strerror(errno));
    return exit_code;
}

int command_run(const struct usage *usage, void *flags, int argc, char **argv) {
    struct common_flags common = {.retries = DEFAULT_RETRIES,
                                  .timeout_seconds = usage->timeout_seconds ? usage->timeout_seconds
                                                                            : DEFAULT_TIMEOUT_SECONDS};
    g_autofree char *timeout_help =
        g_strdup_printf("Seconds to wait for one answer; 0 is no limit [%d]", common.timeout_seconds);
    const GOptionEntry entries[] = {
        FLAG_TEXT("list", &common.list, "NAME", "The price list [default]"),
        FLAG_SWITCH("json", &common.json, "Print JSON, one object a line"),
        FLAG_TEXT("url", &common.url, "URL", "The service [PRICED_URL=" DEFAULT_URL "]"),
        FLAG_TEXT("token", &common.token, "SECRET", "The token; others can see a flag in ps [PRICED_TOKEN]"),
        FLAG_TEXT("token-file", &common.token_file, "FILE", "The same, from a file [PRICED_TOKEN_FILE]"),
        FLAG_TEXT("ca-file", &common.ca_file, "FILE",
                  "Authorities for https, in place of the system's [PRICED_CA_FILE]"),
        FLAG_COUNT("retries", &common.retries, "Further attempts after a 503, a 504 or a lost answer [5]"),
        FLAG_COUNT("timeout", &common.timeout_seconds, timeout_help),
        FLAG_TEXTS(G_OPTION_REMAINING, &common.operands, NULL, NULL),
        {0}};
    enum exit_code exit_code =
        parse(usage, entries, argc, argv) ? connect_and_run(usage, flags, &common) : EXIT_CODE_USAGE;
    free_flags(entries);
    free_flags(usage->flags);
    return (int)exit_code;
}
