#include "cli/cli.h"
#include "serve/serve.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

static const struct service_command {
    const char *name, *summary;
    int (*run)(const struct settings *settings, GError **error);
} service_commands[] = {
    {"serve", "Run the service", serve_run},
    {"migrate", "Bring the schema up to date, and exit", serve_migrate},
    {"epoch", "Void every cached price and skip ahead in versions, as after a restore", serve_start_epoch},
    {0},
};

static void print_usage(FILE *out) {
    (void)fputs("Usage: priced COMMAND [--help]\n\nOn a server:\n", out);
    for (const struct service_command *command = service_commands; command->name; command++)
        (void)fprintf(out, "  %-9s %s\n", command->name, command->summary);
    (void)fputs("\nAs a client of the service at PRICED_URL:\n", out);
    for (const struct cli_command *command = cli_commands; command->name; command++)
        (void)fprintf(out, "  %-9s %s\n", command->name, command->summary);
}

static int run_service_command(const struct service_command *command, int argc, char **argv) {
    (void)signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    struct settings settings;
    int status = EXIT_USAGE;
    if (settings_read(&settings, command->summary, argc, argv, &error))
        status = command->run(&settings, &error);
    if (error)
        (void)fprintf(stderr, "priced: %s\n", error->message);
    settings_clear(&settings);
    return status;
}

int main(int argc, char **argv) {
    if (sodium_init() < 0)
        return EXIT_FAILURE;
    g_set_prgname("priced");
    const char *name = argc > 1 ? argv[1] : "";
    for (const struct service_command *command = service_commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return run_service_command(command, argc - 1, argv + 1);
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command->run(argc - 1, argv + 1);
    if (strcmp(name, "--version") == 0) {
        puts("priced " PRICED_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, name);
    print_usage(wants_help ? stdout : stderr);
    return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
}
