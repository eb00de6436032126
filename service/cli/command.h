/* What the subcommands share: their command line, their connection and their exit code. */
#pragma once

#include "cli/remote.h"

/* Rows of a subcommand's flags. A text arrives as the bytes that were typed, whatever the locale. */
#define FLAG_TEXT(name, target, placeholder, help) \
    { name, 0, 0, G_OPTION_ARG_FILENAME, target, help, placeholder }
#define FLAG_TEXTS(name, target, placeholder, help) \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, target, help, placeholder }
#define FLAG_COUNT(name, target, help) \
    { name, 0, 0, G_OPTION_ARG_INT, target, help, "N" }
#define FLAG_SWITCH(name, target, help) \
    { name, 0, 0, G_OPTION_ARG_NONE, target, help, NULL }

/* What a write may say about itself, and the flags that set it. */
struct write_flags {
    char *reason;
    gboolean force;
};

#define FLAG_REASON(flags) \
    FLAG_TEXT("reason", &(flags).reason, "TEXT", "Why; kept with the change in the history")
#define FLAG_FORCE(flags) \
    FLAG_SWITCH("force", &(flags).force, "Pass the service's guards; the history says so")

struct command {
    struct remote *remote;
    char **operands; /* ends with NULL */
    const char *list;
    bool names_list; /* --list was given */
    bool json;
};

struct usage {
    const char *operands, *description;
    unsigned least, most;      /* how many operands */
    const GOptionEntry *flags; /* or NULL; their texts are freed when the command ends */
    int timeout_seconds;       /* the default of --timeout, if a minute is too short */
    enum exit_code (*run)(const struct command *command, void *flags);
};

/* Reads the command line, and calls `usage->run` with `flags`. Prints the help and exits on --help. */
int command_run(const struct usage *usage, void *flags, int argc, char **argv);

int get_main(int argc, char **argv);
int set_main(int argc, char **argv);
int delete_main(int argc, char **argv);
int history_main(int argc, char **argv);
int import_main(int argc, char **argv);
int export_main(int argc, char **argv);
int batches_main(int argc, char **argv);
int sales_main(int argc, char **argv);
int revert_main(int argc, char **argv);
int warm_main(int argc, char **argv);
int status_main(int argc, char **argv);
